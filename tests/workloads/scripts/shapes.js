// Known stacks. usage: node shapes.js SECONDS SHAPE... Each shape runs for that long.
"use strict";

const fs = require("fs");
const { Worker, isMainThread, workerData } = require("worker_threads");

const milliseconds = isMainThread ? 1000 * Number(process.argv[2]) : workerData;
let sink = 0;

function leaf() {
  let value = sink;

  for (const stop = Date.now() + milliseconds; Date.now() < stop;) {
    for (let i = 0; i < 5000; i++)
      value = (value * 31 + (value >>> 7) + i) & 0xffffff;
  }
  sink = value;
}

function repeat(work) {
  for (const stop = Date.now() + milliseconds; Date.now() < stop;) {
    for (let i = 0; i < 20; i++)
      work();
  }
}

class Widget {
  constructor() { this.build(); }
  build() { leaf(); }
}

function method() { new Widget(); }

function closure() {
  const inferred = () => leaf();

  [1].forEach(() => inferred());
}

function* producer() { yield leaf(); }
function* relay() { yield* producer(); }
function generator() { [...relay()]; }

async function resumed() {
  await null;
  leaf();
}

function in_thread() { leaf(); }

function thread() {
  return new Promise(resolve => new Worker(__filename, { workerData: milliseconds }).on("exit", resolve));
}

function fromC() { leaf(); }
function through_c() { require(`${process.env.SHAPES_FOLDER}/calls_c.node`).inC(fromC); }
function recurse(depth) { depth ? recurse(depth - 1) : leaf(); }
function recursion() { recurse(29); }
function größe_计算_𠀀() { leaf(); }
function unicode() { größe_计算_𠀀(); }

function heavy(value) {
  for (let i = 0; i < 8000; i++) value = (value * 31 + i) & 0xffffff; // the heavy line
  return value;
}

function light(value) {
  for (let i = 0; i < 8000; i++) value = (value * 31 + i) & 0xffffff; // the light line
  return value;
}

function three_to_one() { sink = heavy(heavy(light(heavy(sink)))); }
function split() { repeat(three_to_one); }

// Each is called only by the one whose name is a letter shorter.
function calls(n) { return a(n) + b(n + 1); }
function a(n) { return n & 1 ? ab(n >> 1) : aa(n >> 1) + 1; }
function b(n) { return n & 1 ? bb(n >> 1) + 1 : ba(n >> 1); }
function aa(n) { return aaa(n) + aab(n); }
function ab(n) { return aba(n, 1, 2, 3); }
function ba(n) { return `${n}`.length; }
function bb(n) { return [n].map(bba)[0]; }
function aaa(n) { return new Array(1 + (n & 7)).length; }
function aab(n) { return n ^ 5; }
function aba(n) { return n + 3; }
function bba(n) { return n + 7; }

function storm() {
  repeat(() => {
    for (let n = 0; n < 200; n++)
      sink = (sink + calls(n)) & 0xffffff;
  });
}

function regexp() {
  const text = "ab".repeat(20000);

  repeat(() => /^(?:a|b)*c/.test(text));
}

// Each pair has its own number in its names, is compiled, and is then collected.
function churn() {
  for (let number = 100000, stop = Date.now() + milliseconds; Date.now() < stop; number++) {
    const made = new Function(`
      function g${number}(value) {
        for (let i = 0; i < 300; i++) value = (value * 31 + i) & 0xffffff;
        return value;
      }
      return function f${number}(value) { return g${number}(value) + 1; }`)();

    for (const end = Date.now() + (number % 8 ? 3 : 80); Date.now() < end;)
      sink = made(sink);
    if (number % 4 === 0)
      global.gc?.();
  }
}

function nap() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds); }

function hang() {
  fs.writeSync(1, "ready\n");
  nap();
}

function pause() {
  fs.writeSync(1, "ready\n");
  fs.readSync(0, Buffer.alloc(1));
}

const shapes = { method, closure, generator, resumed, thread, through_c, recursion, unicode, split,
  storm, regexp, churn, hang, pause };

function main() {
  for (const name of process.argv.slice(3))
    shapes[name]();
}

if (isMainThread)
  main();
else
  in_thread();

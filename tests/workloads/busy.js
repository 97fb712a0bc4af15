"use strict";

function scramble(rounds) {
    let value = 1;
    for (let i = 0; i < rounds; i++) {
        value = (Math.imul(value, 1664525) + 1) | 0;
    }
    return value;
}

function descend(depth, rounds) {
    return depth ? descend(depth - 1, rounds) + 1 : scramble(rounds);
}

const end = Date.now() + 1000 * Number(process.argv[2] || 1);
let total = 0;
while (Date.now() < end) {
    total += descend(5, 2000000);
}
console.log(process.pid, total);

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

// CPU time, so that a busy machine does not change the number of samples.
const microseconds = 1e6 * Number(process.argv[2] || 1);
let total = 0;
while (process.cpuUsage().user < microseconds) {
    total += descend(5, 2000000);
}
console.log(process.pid, total);

// An HTTP server and its clients. usage: node server.js SECONDS. It prints when each round ends.
// "node server.js serve" has no clients. It prints an address, and ends with its input.
"use strict";

const http = require("http");

const orders = Array.from({ length: 600 }, (_, number) =>
  ({ number, customer: `customer ${number % 37}`, price: number * 7 % 101 }));

function groupByCustomer(chosen) {
  const groups = new Map();

  for (const order of chosen)
    groups.set(order.customer, [...groups.get(order.customer) ?? [], order]);
  return groups;
}

function render(lowest) {
  const chosen = orders.filter(order => order.price >= lowest).sort((a, b) => a.price - b.price);

  return JSON.stringify([...groupByCustomer(chosen)].map(([customer, own]) =>
    [customer.replace(/\s/g, "_"), own.reduce((sum, order) => sum + order.price, 0).toFixed(2)]));
}

function answer(request, response) {
  response.end(render(Number(new URL(request.url, "http://localhost").searchParams.get("lowest"))));
}

const agent = new http.Agent({ keepAlive: true });

function ask(port, lowest) {
  return new Promise(resolve => http.get({ host: "127.0.0.1", port, agent, path: `/?lowest=${lowest}` },
    response => response.resume().on("end", resolve)));
}

const server = http.createServer({ keepAliveTimeout: 0 }, answer).listen(0, "127.0.0.1", async () => {
  if (process.argv[2] === "serve") {
    console.log(`http://127.0.0.1:${server.address().port}/?lowest=10`);
    process.stdin.resume().on("end", () => process.exit(0));
    return;
  }
  for (const stop = Date.now() + 1000 * Number(process.argv[2]); Date.now() < stop;) {
    await Promise.all(Array.from({ length: 20 }, (_, lowest) => ask(server.address().port, lowest)));
    console.log(Number(process.hrtime.bigint()) / 1e9);
  }
  agent.destroy();
  server.close();
});

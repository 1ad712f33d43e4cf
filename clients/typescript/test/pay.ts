// Makes several payments at a time, and prints each one's number as it runs.

import { Client } from "../src/index.ts";

const client = new Client({ retryForMs: 120_000 });
const numbers = Array(Number(process.argv[2])).keys();

async function pay() {
  for (const number of numbers) {
    await client.run({ action: "pay", actor: { id: "u1" }, subject: { id: `p${number}` } }, (execution) => {
      console.log(String(number));
      execution.amount = "2300.10";
    });
  }
}

await Promise.all(Array.from({ length: 8 }, pay));

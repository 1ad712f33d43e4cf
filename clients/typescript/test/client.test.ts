// Needs a server in TRILHA_URL, and its owner's token in TRILHA_TOKEN. go test ./e2e provides them.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { type TestContext, test } from "node:test";
import { inspect } from "node:util";
import { Client, type Event, exact, type Filters, OutcomeNotRecordedError, TrilhaError } from "../src/index.ts";

const client = new Client();
const drop = 0;

const newEvent = (): Event => ({ action: `test.${crypto.randomUUID()}`, actor: { id: "u1" } });

const recordsOf = ({ action }: Event, more: Filters = {}) =>
  Array.fromAsync(client.search({ action, order: "asc", limit: 2, ...more }), (entry) => entry.record);

/** Returns a client of a server that gives these answers in turn, and the bodies that it gets. */
async function scripted(t: TestContext, statuses: number[], retryForMs = 60_000) {
  const bodies: string[] = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const status = statuses[bodies.push(body) - 1];
    if (!status) {
      return request.socket.destroy();
    }
    response.writeHead(status, { "Retry-After": status === 429 ? "1" : "0", Location: "/elsewhere" });
    return response.end(`{"receipts":[${body.split("\n")[0]}]}`);
  }).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { client: new Client({ url, token: "t", retryForMs }), bodies };
}

test("numbers stay exact", async () => {
  const metadata = { big: 2n ** 53n + 1n, fee: exact("2300.10"), rate: 0.1, text: "ação\n" };
  const event = { ...newEvent(), occurred_at: new Date("2026-01-12"), metadata };
  await client.record(event);
  const [record] = await recordsOf(event);
  assert.equal(record?.occurred_at, "2026-01-12T00:00:00Z");
  assert.equal(JSON.stringify(record?.metadata), '{"big":9007199254740993,"fee":2300.10,"rate":0.1,"text":"ação\\n"}');
  assert.equal(event.event_id, undefined);
  assert.throws(() => exact("2.300,10"), TypeError);
});

test("one bad event fails all, and is named", async () => {
  const event = newEvent();
  const faults: object[] = [
    { execution: { amount: 2300.1 } },
    { occurred_at: new Date("soon") },
    { metadata: Number.NaN },
    { metadata: new Map([["a", 1]]) },
    { rationale: "\ud800" },
  ];
  for (const fault of faults) {
    const want = { name: "EventRefusedError", position: 1, maybeRecorded: false };
    await assert.rejects(client.recordAll([event, { ...event, ...fault }]), want);
  }
  assert.deepEqual(await recordsOf(event), []);
});

test("search follows pages", async () => {
  const event = newEvent();
  const ids = (list: { event_id: string }[]) => list.map((item) => item.event_id);
  const sent = ids(await client.recordAll([0, 1, 2, 3, 4].map((n) => ({ ...event, metadata: { n } }))));
  assert.deepEqual(ids(await recordsOf(event)), sent);
  assert.deepEqual(ids(await recordsOf(event, { where: ["metadata.n>0", "metadata.n<3"] })), sent.slice(1, 3));
});

test("an empty filter does not match everything", async () => {
  for (const person of [undefined, "", []]) {
    await assert.rejects(client.search({ person } as Filters).next(), /person is empty/);
  }
});

test("a wrong token is no fault of the event", async () => {
  await assert.rejects(new Client({ token: "wrong" }).record(newEvent()), { name: "TrilhaError", status: 401 });
});

test("settings are checked", () => {
  for (const url of ["http://trilha.example.com", "http://127.0.0.1.example.com", "https://me:pw@a.example", "h:1"]) {
    assert.throws(() => new Client({ url }), TypeError);
  }
  assert.throws(() => new Client({ token: "Bearer t" }), TypeError);
});

test("every try has the same id", async (t) => {
  const { client, bodies } = await scripted(t, [drop, 503, 429, 200]);
  const began = performance.now();
  const receipt = await client.record({ ...newEvent(), event_id: "" });
  assert.ok(performance.now() - began >= 1000);
  assert.deepEqual(bodies, Array(4).fill(bodies[0]));
  assert.equal(receipt.event_id.length, 36);
});

test("doubt outlives a later refusal", async (t) => {
  for (const statuses of [[401], [307], [500], [drop, 401]]) {
    const { client, bodies } = await scripted(t, statuses);
    const error = await client.record(newEvent()).catch((error: unknown) => error);
    assert.ok(error instanceof TrilhaError);
    assert.equal(error.maybeRecorded, statuses[0] === 500 || statuses[0] === drop);
    assert.equal(bodies.length, statuses.length);
    assert.deepEqual(error.eventIds, [JSON.parse(bodies[0] ?? "").event_id]);
  }
});

test("too few receipts are not believed", async (t) => {
  const { client } = await scripted(t, [200]);
  await assert.rejects(client.recordAll([newEvent(), newEvent()]), /not as Trilha does/);
});

test("the start is recorded before the act", async () => {
  const event = { ...newEvent(), input: "pay it", execution: { amount: "5.00" } };
  const during = await client.run(event, (execution) => {
    execution.external_id = "E1";
    return recordsOf(event);
  });
  const [start, end] = await recordsOf(event);
  assert.deepEqual(during, [start]);
  assert.equal(start?.execution?.status, "started");
  assert.equal(start?.correlation_id, end?.correlation_id);
  assert.partialDeepStrictEqual(end?.execution, { status: "ok", amount: "5.00", external_id: "E1" });
  assert.equal(end?.input, undefined);
});

test("failures are recorded and thrown", async () => {
  const failures = { error: new Error("no funds"), unknown: new DOMException("late", "TimeoutError") };
  for (const [status, failure] of Object.entries(failures)) {
    const event = newEvent();
    const fail = () => {
      throw failure;
    };
    await assert.rejects(client.run(event, fail), failure);
    assert.partialDeepStrictEqual((await recordsOf(event))[1]?.execution, { status, error: String(failure) });
  }
});

test("no record, no run", async (t) => {
  const { client } = await scripted(t, [503], 0);
  const act = t.mock.fn();
  await assert.rejects(client.run(newEvent(), act), { name: "UnavailableError" });
  assert.equal(act.mock.callCount(), 0);
});

test("a lost outcome can be recorded later", async (t) => {
  const event = { ...newEvent(), actor: { id: "ana@example.com" } };
  const failing = await scripted(t, [200, 500]);
  const error = await failing.client.run(event, () => "paid").catch((error: unknown) => error);
  assert.ok(error instanceof OutcomeNotRecordedError);
  assert.deepEqual(error.result, { status: "fulfilled", value: "paid" });
  assert.doesNotMatch(inspect(error), /ana@/);
  await client.record(error.outcome);
  assert.equal((await recordsOf(event))[0]?.execution?.status, "ok");
});

import { EventRefusedError, OutcomeNotRecordedError, type TrilhaError } from "./errors.ts";
import type { Entry, Event, Execution, Receipt } from "./events.ts";
import { stringify } from "./json.ts";
import { type Options, Transport } from "./transport.ts";

type Filter = string | number | boolean | Date;

/** The API's filters, such as actor, action and since. A list repeats a filter. */
export type Filters = Readonly<Record<string, Filter | readonly Filter[]>>;

/** Calls one trail of one server. It buffers nothing. */
export class Client {
  readonly #transport: Transport;

  constructor(options: Options = {}) {
    this.#transport = new Transport(options);
  }

  /** Resolves once the event is durable. It gets an id before the first try, so retries record it only once. */
  async record(event: Event): Promise<Receipt> {
    const [receipt] = await this.recordAll([event]);
    return receipt as Receipt;
  }

  /** Records up to 5,000 events and 32 MiB, in order, all or none. */
  async recordAll(events: readonly Event[]): Promise<Receipt[]> {
    if (events.length === 0) {
      return [];
    }
    const eventIds = events.map((event) => event.event_id || crypto.randomUUID());
    const lines = events.map((event, i) => encode({ ...event, event_id: eventIds[i] }, i)).join("\n");
    const isForThese = ({ receipts }: { receipts?: Receipt[] }) =>
      receipts?.length === eventIds.length && eventIds.every((id, i) => receipts[i]?.event_id === id);
    try {
      return (await this.#transport.call<{ receipts: Receipt[] }>("/v1/events", lines, isForThese)).receipts;
    } catch (error) {
      throw Object.assign(error as TrilhaError, { eventIds });
    }
  }

  /**
   * Records the event as started, calls act only if that succeeded, and then records the outcome.
   *
   * act may fill in the execution that it is given. Unless it sets the status, that is ok or error, or unknown after
   * a TimeoutError or an AbortError, since the work may have been done all the same.
   */
  async run<T>(event: Event, act: (execution: Execution) => T | Promise<T>): Promise<T> {
    const execution: Execution = { ...event.execution, status: "started" };
    const correlation_id = event.correlation_id || crypto.randomUUID();
    await this.record({ ...event, correlation_id, execution });

    // What the model saw and who approved are in the first record, once.
    const { action, source, actor, on_behalf_of, agent, subject, about, request_id, session_id, trace_id } = event;
    const parties = { action, source, actor, on_behalf_of, agent, subject, about };
    const flow = { correlation_id, request_id, session_id, trace_id };
    const began = performance.now();
    const [result] = await Promise.allSettled([Promise.try(act, execution)]);
    conclude(execution, result);
    execution.duration_ms ??= Math.round((performance.now() - began) * 1000) / 1000;
    const outcome: Event = { ...parties, ...flow, event_id: crypto.randomUUID(), execution };
    if (event.occurred_at) {
      outcome.occurred_at = new Date(); // By the caller's clock too, so that it sorts after the start.
    }
    try {
      await this.record(outcome);
    } catch (cause) {
      throw new OutcomeNotRecordedError(outcome, result, cause as Error);
    }
    if (result.status === "rejected") {
      throw result.reason;
    }
    return result.value;
  }

  /** Yields every entry that matches, fetching pages as they are needed. The filter limit is a page's size. */
  async *search(filters: Filters = {}): AsyncGenerator<Entry, void> {
    const query = new URLSearchParams();
    for (const [name, given] of Object.entries(filters)) {
      const values = [given].flat();
      // An empty filter is sent, and refused: left out, it would match everything.
      for (const value of values.length > 0 ? values : [""]) {
        query.append(name, value instanceof Date ? value.toISOString() : String(value ?? ""));
      }
    }
    for (;;) {
      const page = await this.#transport.call<Page>("/v1/events", query, ({ events }) => Array.isArray(events));
      yield* page.events;
      if (!page.next_cursor) {
        return;
      }
      query.set("cursor", page.next_cursor);
    }
  }
}

interface Page {
  events: Entry[];
  next_cursor: string | null;
}

function conclude(execution: Execution, result: PromiseSettledResult<unknown>): void {
  let status: Execution["status"] = "ok";
  if (result.status === "rejected") {
    status = ["TimeoutError", "AbortError"].includes(result.reason?.name) ? "unknown" : "error";
    // A long or badly encoded message must not keep the outcome from being recorded.
    execution.error ??= String(result.reason).slice(0, 8000).toWellFormed();
  }
  if ((execution.status ?? "started") === "started") {
    execution.status = status;
  }
}

function encode(event: Event, position: number): string {
  try {
    return stringify(event);
  } catch {
    // The encoder's own messages may quote keys.
    const advice = "check it for NaN, Infinity, an invalid Date, a Map, a Set, a Promise or a cycle";
    throw new EventRefusedError(`event ${position}: it cannot be written as JSON; ${advice}`, position);
  }
}

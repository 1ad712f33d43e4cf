import type { Event } from "./events.ts";

/** A failed call, such as one with a revoked token. Its message never repeats an event's content. */
export class TrilhaError extends Error {
  override name = "TrilhaError";
  /** The HTTP status, if there was an answer. */
  status?: number;
  /** A JSON Pointer into the refused event, or the name of a filter. */
  field?: string;
  /** The ids under which the events were sent. */
  eventIds: readonly string[] = [];
  /** An answer was lost, so the trail has all the events or none. Sending them again with eventIds settles it. */
  maybeRecorded = false;
}

/** One event is at fault, and would be refused again. */
export class EventRefusedError extends TrilhaError {
  override name = "EventRefusedError";
  /** Its place among the call's events. */
  position: number;

  constructor(message: string, position: number) {
    super(message);
    this.position = position;
  }
}

/** An outage outlasted the retries. */
export class UnavailableError extends TrilhaError {
  override name = "UnavailableError";
  /** How long the server asked to wait. */
  retryAfterMs = 0;
}

/**
 * The act ran, but its outcome is not known to be in the trail. Do not run it again: record `outcome` later.
 * It is not a TrilhaError, so that it is never taken for an act that did not run.
 */
export class OutcomeNotRecordedError extends Error {
  override name = "OutcomeNotRecordedError";
  readonly #outcome: Event;
  readonly #result: PromiseSettledResult<unknown>;

  constructor(outcome: Event, result: PromiseSettledResult<unknown>, cause: Error) {
    super(`the act ran, but recording its outcome failed: ${cause.message}`, { cause });
    this.#outcome = outcome;
    this.#result = result;
  }

  // Getters, so that logging the error does not print what may be personal.
  get outcome(): Event {
    return this.#outcome;
  }

  /** What the act returned or threw. */
  get result(): PromiseSettledResult<unknown> {
    return this.#result;
  }
}

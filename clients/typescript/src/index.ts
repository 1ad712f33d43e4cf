/** The TypeScript client of Trilha, an audit trail for decisions made by people and AI agents. */

export { Client, type Filters } from "./client.ts";
export { EventRefusedError, OutcomeNotRecordedError, TrilhaError, UnavailableError } from "./errors.ts";
export type * from "./events.ts";
export { type ExactNumber, exact } from "./json.ts";
export type { Options } from "./transport.ts";

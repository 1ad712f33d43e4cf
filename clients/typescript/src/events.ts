import type { ExactNumber } from "./json.ts";

/** A decimal string such as "2300.00", never a number. */
export type Money = string;

/** A Date, or RFC 3339 with an offset. */
export type Time = Date | string;

/** A person or program, with the authority that it had at the time. */
export interface Party {
  type?: "user" | "agent" | "service" | "reviewer";
  id?: string;
  role?: string;
  permissions?: readonly string[];
  auth?: string;
}

export interface Actor extends Party {
  id: string;
}

export interface Reviewer extends Party {
  at?: Time;
}

export interface Agent {
  name?: string;
  version?: string;
}

export interface Ref {
  type?: string;
  id?: string;
}

export interface Execution {
  status?: "started" | "ok" | "error" | "denied" | "cancelled" | "unknown";
  external_id?: string;
  amount?: Money;
  currency?: string;
  error?: string;
  query?: string;
  job_id?: string;
  metric_version?: string;
  tables?: readonly string[];
  rows?: number | bigint | ExactNumber;
  result_hash?: string;
  bytes_billed?: number | bigint | ExactNumber;
  duration_ms?: number | ExactNumber;
}

export interface Changes {
  before?: unknown;
  after?: unknown;
}

export interface Grant {
  role?: string;
  permissions?: readonly string[];
  limit?: Money;
  currency?: string;
  valid_from?: Time;
  valid_until?: Time;
}

/** One act, or one step of an act. A field of type unknown takes any JSON. */
export interface Event {
  event_id?: string;
  action: string;
  occurred_at?: Time;
  actor: Actor;
  on_behalf_of?: Party;
  reviewer?: Reviewer;
  agent?: Agent;
  subject?: Ref;
  about?: readonly Ref[];
  seen?: readonly string[];
  correlation_id?: string;
  request_id?: string;
  session_id?: string;
  trace_id?: string;
  corrects?: string;
  source?: string;
  ip?: string;
  purpose?: string;
  legal_basis?: string;
  input?: unknown;
  input_ref?: string;
  personal?: unknown;
  model?: string;
  prompt_version?: string;
  policy_version?: string;
  versions?: Readonly<Record<string, string>>;
  proposal?: unknown;
  rationale?: string;
  citations?: unknown;
  shown_to_human?: unknown;
  context?: unknown;
  decision?: "approved" | "rejected" | "auto";
  execution?: Execution;
  changes?: Changes;
  grant?: Grant;
  metadata?: unknown;
}

/** Says that an event is durable and searchable. */
export interface Receipt {
  event_id: string;
  index: number;
  hash: string;
  recorded_at: string;
  duplicate: boolean;
}

/** A masked event with its seal. */
export interface Entry {
  index: number;
  hash: string;
  seal: { index: number; prev_hash: string; record_hash: string; recorded_at: string; retain_until: string; v: number };
  /** A number that JavaScript would round or spell otherwise is an ExactNumber. */
  record: Event & { event_id: string; recorded_by: string; mentions?: string[] };
}

import { EventRefusedError, TrilhaError, UnavailableError } from "./errors.ts";
import { parse } from "./json.ts";

export interface Options {
  /** TRILHA_URL by default. */
  url?: string;
  /** TRILHA_TOKEN by default. */
  token?: string;
  /** How long a call goes on trying once it has met an outage: 30,000 by default. */
  retryForMs?: number;
  /** How long one try may take: 20,000 by default. */
  timeoutMs?: number;
  /** Lets the token and the events go unencrypted beyond this machine, for a network that encrypts by other means. */
  allowPlainHttp?: boolean;
}

/** JSON Lines to POST, or the query of a GET. */
type Payload = string | URLSearchParams;

interface Problem {
  detail?: string;
  event?: number;
  field?: string;
}

const outageStatuses = [408, 429, 502, 503, 504];

/** HTTP, with retries. */
export class Transport {
  readonly #url: string;
  readonly #token: string;
  readonly #retryForMs: number;
  readonly #timeoutMs: number;

  // Its errors quote neither setting, in case a secret was put in the wrong one.
  constructor(options: Options) {
    this.#url = (options.url ?? process.env.TRILHA_URL ?? "").replace(/\/+$/, "");
    this.#token = (options.token ?? process.env.TRILHA_TOKEN ?? "").trim();
    this.#retryForMs = options.retryForMs ?? 30_000;
    this.#timeoutMs = options.timeoutMs ?? 20_000;
    const url = URL.parse(this.#url);
    if (!url || !/^https?:$/.test(url.protocol) || /[?#@]/.test(this.#url)) {
      throw new TypeError("TRILHA_URL is not a server's address; write it like https://trilha.example.com:7420");
    }
    const isLoopback = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
    if (url.protocol === "http:" && !isLoopback && !options.allowPlainHttp) {
      throw new TypeError("refusing to send a token over plain HTTP; set TRILHA_URL to the server's https:// address");
    }
    if (!/^[!-~]+$/.test(this.#token)) {
      throw new TypeError('TRILHA_TOKEN is missing, or has characters that no token has; copy it without "Bearer"');
    }
  }

  /** Returns JSON that isAnswer accepts. The request must be safe to repeat. */
  async call<T>(path: string, payload: Payload, isAnswer: (answer: Partial<T>) => boolean): Promise<T> {
    let last: number | undefined;
    let maybeRecorded = false;
    for (let backoff = 50; ; backoff = Math.min(2 * backoff, 2000)) {
      const result = await this.#try(path, payload, isAnswer);
      if (!(result instanceof TrilhaError)) {
        return result;
      }
      // A refusal speaks only for its own try, so doubt is never taken back.
      maybeRecorded ||= typeof payload === "string" && result.maybeRecorded;
      result.maybeRecorded = maybeRecorded;
      last ??= performance.now() + this.#retryForMs;
      const wait = result instanceof UnavailableError ? result.retryAfterMs + (backoff * (1 + Math.random())) / 2 : -1;
      if (wait < 0 || performance.now() + wait > last) {
        throw result;
      }
      await new Promise((resolve) => setTimeout(resolve, wait));
    }
  }

  async #try<T>(path: string, payload: Payload, isAnswer: (answer: Partial<T>) => boolean): Promise<T | TrilhaError> {
    const isPost = typeof payload === "string";
    let response: Response;
    let text: string;
    try {
      response = await fetch(this.#url + path + (isPost ? "" : `?${payload}`), {
        ...(isPost && { method: "POST", body: payload }),
        headers: { Authorization: `Bearer ${this.#token}`, ...(isPost && { "Content-Type": "application/x-ndjson" }) },
        redirect: "manual",
        signal: AbortSignal.timeout(this.#timeoutMs),
      });
      text = await response.text();
    } catch (cause) {
      return this.#broken(cause as Error);
    }
    let answer: Partial<T> & Problem = {};
    try {
      answer = (parse(text) ?? {}) as typeof answer;
    } catch {
      // A proxy's own page, which the status describes.
    }
    return response.status === 200 && isAnswer(answer) ? (answer as T) : this.#refusal(response, answer);
  }

  #refusal({ status, headers }: Response, problem: Problem): TrilhaError {
    const detail =
      problem.detail ?? `${this.#url} answered ${status}, but not as Trilha does; check TRILHA_URL and any proxy`;
    let error = new TrilhaError(detail);
    if (outageStatuses.includes(status)) {
      const retryAfterMs = Math.max(1000 * Number(headers.get("Retry-After")) || 0, 0);
      error = Object.assign(new UnavailableError(detail), { retryAfterMs });
    } else if (problem.event !== undefined && status < 500) {
      error = new EventRefusedError(detail, problem.event);
    }
    return Object.assign(error, { status, field: problem.field, maybeRecorded: status < 300 || status >= 500 });
  }

  #broken(cause: Error): TrilhaError {
    const code = (cause.cause as { code?: string } | undefined)?.code ?? cause.name;
    if (/CERT|UNABLE_TO_VERIFY/.test(code)) {
      const advice = "if a private authority issued it, name that one in NODE_EXTRA_CA_CERTS";
      return new TrilhaError(`the certificate of ${this.#url} is not trusted (${code}); ${advice}`, { cause });
    }
    const message = `the connection to ${this.#url} failed (${code}); check TRILHA_URL and the server`;
    return Object.assign(new UnavailableError(message, { cause }), { maybeRecorded: code !== "ECONNREFUSED" });
  }
}

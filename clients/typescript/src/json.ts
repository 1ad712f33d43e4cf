/** A JSON number kept digit for digit. JSON.stringify writes it as it is. */
export interface ExactNumber {
  readonly rawJSON: string;
}

// TypeScript's library does not have all of JSON's source text access.
const json = JSON as typeof JSON & { rawJSON(text: string): ExactNumber };

/** Returns a JSON number that a JavaScript number could not hold, such as exact("2300.10"). */
export function exact(digits: string): ExactNumber {
  if (!/^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/.test(digits)) {
    throw new TypeError("exact takes a JSON number, such as 2300.10");
  }
  return json.rawJSON(digits);
}

/** Throws where JSON.stringify would quietly write null or {} in a value's place. */
export function stringify(value: unknown): string {
  return JSON.stringify(value, function (this: Record<string, unknown>, key, member: unknown) {
    const given = this[key];
    if (
      (typeof member === "number" && !Number.isFinite(member)) ||
      (given instanceof Date && member === null) ||
      [Map, Set, Promise].some((type) => member instanceof type)
    ) {
      throw new TypeError("not JSON");
    }
    return typeof member === "bigint" ? exact(String(member)) : member;
  });
}

/** Gives an ExactNumber for each number that JavaScript would round or spell otherwise. */
export function parse(text: string): unknown {
  return JSON.parse(text, (_, value: unknown, context?: { source?: string }) =>
    typeof value === "number" && context?.source && context.source !== String(value) ? exact(context.source) : value,
  );
}

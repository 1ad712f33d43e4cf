// Runs a folder of vectors, this one by default, through the Node.js verifier.
//
//   node check.mjs [FOLDER]
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as format from "./format.mjs";
import { verify } from "./verify.mjs";

const folder = process.argv[2] ?? import.meta.dirname;
const read = (name) => readFileSync(join(folder, name));
const key = format.parseKey(read("trail.pub"));

let agreed = 0;
function agree(name, got, want) {
  try {
    assert.deepEqual(got, want);
    agreed++;
  } catch {
    console.error(`${name}: got ${JSON.stringify(got)}, want ${JSON.stringify(want)}`);
    process.exitCode = 1;
  }
}

// A verifier never needs this. It shows that the page says enough to write it.
function canonical({ raw, string, items, members }) {
  if (items) return `[${items.map(canonical)}]`;
  if (!members) return string === undefined ? raw : JSON.stringify(string);
  return `{${[...members.keys()].sort().map((name) => `${JSON.stringify(name)}:${canonical(members.get(name))}`)}}`;
}

for (const vector of JSON.parse(read("canonical.json"))) {
  agree(vector.name, format.attempt(() => canonical(format.parseJSON(Buffer.from(vector.input)))) ?? null, vector.canonical);
}

const seals = JSON.parse(read("seals.json"));
const leaves = [];
for (const [index, vector] of seals.entries.entries()) {
  const seal = format.parseSeal(Buffer.from(vector.seal));
  const link = leaves.at(-1) ?? format.sha256(key.origin);
  leaves.push(format.entryHash(vector.seal));
  agree(
    `entry ${index}`,
    [index, link, format.sha256(vector.record), leaves.at(-1), format.treeRoot(leaves)],
    [seal.index, seal.prevHash, seal.recordHash, vector.hash, vector.root],
  );
}
for (const vector of seals.commitments) {
  agree(vector.original, format.commitment(vector.salt, vector.original), vector.commitment);
}
for (const vector of seals.forms) {
  const seal = format.parseSeal(Buffer.from(vector.seal));
  agree(vector.name, seal === format.LATER_FORMAT ? "later" : seal ? "valid" : "malformed", vector.form);
}

for (const { name, key: ownKey, about, earlier, selection, now, ...want } of JSON.parse(read("bundles.json"))) {
  const report = verify(join(folder, "bundles", name), { key: ownKey ? format.parseKey(Buffer.from(ownKey)) : key, selection, now, earlier: earlier && read(earlier) });
  const { verdict, first_bad_index } = report;
  agree(`${name} (${about})`, want.removed ? report : { verdict, first_bad_index }, { first_bad_index: undefined, ...want });
}

console.log(`${agreed} vectors agree`);

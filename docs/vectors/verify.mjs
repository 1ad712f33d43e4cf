// A second verifier for bundles in folders. Its numbered steps are those of ../proof.md.
//
//   node verify.mjs BUNDLE --key FILE [--checkpoint EARLIER] [--selection]
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import { parseArgs } from "node:util";
import * as format from "./format.mjs";

const EXIT = { unreadable: 2, altered: 1, incomplete: 1, genuine: 0, intact: 0 }; // gravest first
const [KIB, MIB] = [2 ** 10, 2 ** 20];

class Stop extends Error {}

class Verification {
  faults = [];
  missing = new Set(); // the seals of missing records
  removed = { expired: 0, ordered: 0 };
  attestedSize = 0;

  constructor(folder, { key, earlier, selection = false, now = Temporal.Now.instant() }) {
    Object.assign(this, { folder, key, earlierFile: earlier, selectionExpected: selection });
    // Times in this form compare as text.
    this.now = Temporal.Instant.from(now).toString({ fractionalSecondDigits: 6 });
  }

  note(verdict, index) {
    this.faults.push({ verdict, index });
  }

  stop(verdict, index) {
    this.note(verdict, index);
    throw new Stop();
  }

  read(name, { required = false, limit = Infinity } = {}) {
    const path = join(this.folder, name);
    if (!existsSync(path)) return required ? this.stop("unreadable") : Buffer.alloc(0);
    const info = statSync(path);
    const inside = realpathSync(path).startsWith(realpathSync(this.folder) + sep);
    return inside && info.isFile() && info.size <= limit ? readFileSync(path) : this.stop("unreadable");
  }

  *lines(bytes, limit) {
    for (let start = 0, end; start < bytes.length; start = end + 1) {
      end = bytes.indexOf("\n", start);
      if (end < 0) end = bytes.length;
      if (end - start > limit) this.stop("unreadable");
      yield bytes.subarray(start, end);
    }
  }

  *entries(sealsFile, recordsFile) {
    const [seals, records] = [this.lines(sealsFile, 64 * KIB), this.lines(recordsFile, 128 * MIB)];
    for (;;) {
      const [line, record] = [seals.next().value, records.next().value];
      if (!line && !record) return;
      yield { line: line ?? Buffer.alloc(0), record: record?.equals(Buffer.from("null")) ? undefined : record };
    }
  }

  // Step 1.
  run() {
    const manifestFile = this.read("manifest.json", { required: true, limit: MIB });
    const manifest = format.attempt(() => format.parseJSON(manifestFile).members);
    this.kind = manifest?.get("kind")?.string;
    if (manifest?.get("v")?.raw !== "1" || !["full", "selection"].includes(this.kind)) this.stop("unreadable");
    const signed = this.read("checkpoint", { required: true, limit: MIB });
    const entries = this.entries(...["seals.jsonl", "records.jsonl"].map((name) => this.read(name, { required: true })));
    this.originals = this.orderedOriginals(this.read("originals.jsonl"));

    this.followKeys();
    if (this.earlierFile) {
      this.earlier = this.parseEarlier(format.tidy(this.earlierFile)) ?? this.stop("unreadable");
    }
    this.head = format.parseCheckpoint(signed, this.keyAt);
    const gap = this.handovers.find(
      ({ isSuccession, previous, size }) => isSuccession && previous.origin === this.earlier?.origin && size < this.earlier.size,
    );
    if (gap) {
      this.note("incomplete", gap.size);
      this.earlier = undefined;
    }
    if (!this.head?.valid || this.earlier?.valid === false) this.stop("altered");
    for (const handover of this.handovers) {
      if (handover.size >= this.head.size || !this.isExtended(handover, "keys")) this.stop("altered");
    }
    const roots = this.anchoredRoots();

    if (this.kind === "full") this.checkFull(entries);
    else this.checkSelection(entries, roots);

    // Step 5.
    for (const { index } of this.missing) this.note("incomplete", index);
    this.checkOriginals(Infinity);
  }

  // sizesIn lists the checkpoints in a folder, in order of file name.
  sizesIn(name) {
    const folder = join(this.folder, name);
    if (!existsSync(folder)) return [];
    if (!statSync(folder).isDirectory()) this.stop("unreadable");
    const sizes = readdirSync(folder).sort().map((file) => format.parseCount(/^(\d+)\.checkpoint$/.exec(file)?.[1]));
    return sizes.filter((size) => size !== undefined);
  }

  isExtended(checkpoint, folder) {
    const lines = this.lines(this.read(`${folder}/${checkpoint.size}.consistency`, { limit: MIB }), MIB);
    return format.isConsistent(checkpoint, Array.from(lines, (line) => format.parseHash(line.toString())), this.head);
  }

  followKeys() {
    this.handovers = [];
    let isTrusted = true;
    for (const size of this.sizesIn("keys").sort((a, b) => a - b)) {
      const [handover, last] = [format.parseHandover(this.read(`keys/${size}.checkpoint`, { limit: MIB })), this.handovers.at(-1)];
      if (handover?.size !== size || (last && last.next.text !== handover.previous.text)) this.stop("altered");
      isTrusted = handover.isSignedBy(this.key) || (last && isTrusted && !handover.isSuccession);
      this.handovers.push(handover);
    }
    if (!isTrusted) this.stop("altered");
  }

  keyAt = (size) => this.handovers.findLast((handover) => handover.size < size)?.next ?? this.handovers[0]?.previous ?? this.key;

  // parseEarlier takes either key of a rotation for the checkpoint that ends with its record.
  parseEarlier(bytes) {
    const retiredAt = (size) => this.handovers.find((handover) => handover.size === size - 1 && !handover.isSuccession)?.previous;
    const byRetired = format.parseCheckpoint(bytes, retiredAt);
    return byRetired?.valid ? byRetired : format.parseCheckpoint(bytes, this.keyAt);
  }

  anchoredRoots() {
    const roots = new Map([[0, format.treeRoot([])], [this.head.size, this.head.root]]);
    for (const size of this.sizesIn("anchors")) {
      const anchor = this.parseEarlier(this.read(`anchors/${size}.checkpoint`, { limit: MIB }));
      if (!anchor?.valid || anchor.size !== size) this.stop("altered");
      if (size > this.head.size) this.note("incomplete", this.head.size);
      else if (this.isExtended(anchor, "anchors")) roots.set(size, anchor.root);
      else this.stop("altered");
    }
    return roots;
  }

  // Step 2.
  checkFull(entries) {
    const { size, root } = this.head;
    const leaves = [];
    const givesRoot = () => leaves.length === size && format.treeRoot(leaves) === root;
    const restGivesRoot = (line) => {
      leaves.push(format.entryHash(line));
      for (const entry of entries.take(size - leaves.length)) leaves.push(format.entryHash(entry.line));
      return givesRoot();
    };
    let before;
    for (const { line, record } of entries) {
      const i = leaves.length;
      const [seal, leaf] = [format.parseSeal(line), format.entryHash(line)];
      const link = leaves.at(-1) ?? format.sha256(this.keyAt(0).origin);
      if (i === size) this.stop("altered", givesRoot() ? i : i - 1);
      if (seal === format.LATER_FORMAT) this.stop(restGivesRoot(line) ? "unreadable" : "altered", i);
      if (!seal) this.stop("altered", i);
      if (seal.index === before?.index && seal.prevHash === before.prevHash && leaf !== link) this.stop("altered", i - 1);
      if (seal.index !== i || (i === 0 && seal.prevHash !== link)) this.stop("altered", i);
      if (seal.prevHash !== link) {
        this.stop("altered", restGivesRoot(line.toString().replace(seal.prevHash, link)) ? i : i - 1);
      }
      leaves.push(leaf);
      before = seal;
      this.checkRecord(seal, record);
    }
    const n = leaves.length;
    if (n === size && !givesRoot()) this.stop("altered", n - 1);
    if (this.earlier?.size <= n) this.compareEarlier(format.treeRoot(leaves.slice(0, this.earlier.size)));
    if (n === 0 || n < size || n < this.earlier?.size) this.note("incomplete", n);
  }

  // Step 3.
  checkSelection(entries, roots) {
    const proofs = this.lines(this.read("proofs.jsonl"), 64 * KIB);
    let before = -1;
    for (const { line, record } of entries) {
      const [seal, proof] = [format.parseSeal(line), format.parseInclusion(proofs.next().value)];
      if (!proof) this.stop("altered", seal?.index);
      if (!format.isIncluded(format.entryHash(line), proof, this.head)) this.stop("altered", proof.index);
      if (seal === format.LATER_FORMAT) this.stop("unreadable");
      if (seal?.index !== proof.index || seal.index <= before) this.stop("altered", proof.index);
      before = seal.index;
      this.checkRecord(seal, record);
    }
    const further = proofs.next().value;
    if (further) this.note("incomplete", (format.parseInclusion(further) ?? this.stop("altered")).index);
    if (this.earlier?.size > this.head.size) this.note("incomplete", this.head.size);
    else if (roots.has(this.earlier?.size)) this.compareEarlier(roots.get(this.earlier.size));
    else if (this.earlier) this.note("incomplete");
    if (!this.selectionExpected) this.note("incomplete");
  }

  compareEarlier(root) {
    if (root !== this.earlier.root) this.stop("altered");
    this.attestedSize = this.earlier.size;
  }

  // Step 4.
  checkRecord(seal, record) {
    if (!record) {
      if (seal.index === 0 || seal.retainUntil === format.FOREVER) this.note("incomplete", seal.index);
      else this.missing.add(seal);
      return;
    }
    if (format.sha256(record) !== seal.recordHash) this.stop("altered", seal.index);
    const isHandedOver = this.handovers.some(({ size }) => size === seal.index);
    if (seal.retainUntil === format.FOREVER && !isHandedOver && format.changesKey(record)) this.stop("altered", seal.index);
    const removal = this.missing.size > 0 && format.parseRemoval(record);
    if (removal) this.excuse(removal, seal);
    this.checkOriginals(seal.index, record);
  }

  excuse({ ranges, cause, actor, reviewer, reason }, { recordedAt }) {
    const ordered = cause === "ordered" && actor && reviewer && actor !== reviewer && reason;
    for (const gone of this.missing) {
      const expired = cause === "expired" && gone.retainUntil <= recordedAt && gone.retainUntil <= this.now;
      if ((ordered || expired) && ranges.some(({ first, last }) => first <= gone.index && gone.index <= last)) {
        this.missing.delete(gone);
        this.removed[cause]++;
      }
    }
  }

  *orderedOriginals(file) {
    let before = 0;
    for (const line of this.lines(file, 128 * MIB)) {
      const original = format.parseOriginal(line);
      if (!original || original.index < before) return this.note("altered", original?.index);
      before = original.index;
      yield original;
    }
  }

  checkOriginals(index, record) {
    let vault;
    while ((this.waiting ??= this.originals.next().value)?.index <= index) {
      const original = this.waiting;
      this.waiting = undefined;
      if (original.index < index) {
        this.note("incomplete", original.index);
      } else if ((vault ??= format.parseVault(record))?.get(original.pointer) === original.commitment) {
        vault.delete(original.pointer);
      } else {
        this.note("altered", index);
        this.originals.return();
      }
    }
  }

  report() {
    const gravest = Object.keys(EXIT).find((verdict) => this.faults.some((fault) => fault.verdict === verdict));
    const lowest = this.faults.reduce((low, { index }) => (index >= 0 && index < low ? index : low), Infinity);
    return {
      verdict: gravest ?? (this.kind === "full" ? "intact" : "genuine"),
      first_bad_index: gravest === "unreadable" || lowest === Infinity ? undefined : lowest,
      removed: this.removed,
      attested_size: this.attestedSize,
    };
  }
}

// verify takes key from parseKey, and earlier as the bytes of a file.
export function verify(folder, inputs) {
  const verification = new Verification(folder, inputs);
  try {
    verification.run();
  } catch (error) {
    if (!(error instanceof Stop)) throw error;
  }
  return verification.report();
}

function main() {
  const options = { key: { type: "string" }, checkpoint: { type: "string" }, selection: { type: "boolean" } };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  if (positionals.length !== 1 || !values.key) {
    throw new Error("usage: node verify.mjs BUNDLE --key FILE [--checkpoint EARLIER] [--selection]");
  }
  if (!statSync(positionals[0]).isDirectory()) throw new Error("the bundle is not a folder; unzip it first");
  const key = format.parseKey(readFileSync(values.key));
  if (!key) throw new Error("the key is not the one line of a trail.pub");
  const earlier = values.checkpoint === undefined ? undefined : readFileSync(values.checkpoint);
  const report = verify(positionals[0], { key, earlier, selection: values.selection });
  console.log(JSON.stringify(report));
  return EXIT[report.verdict];
}

if (import.meta.main) {
  try {
    process.exitCode = main();
  } catch (error) {
    console.error(error.message);
    process.exitCode = EXIT.unreadable;
  }
}

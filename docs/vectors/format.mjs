// The parts of the proof format, as ../proof.md defines them. Each parser
// returns undefined for what is malformed.
import { createPublicKey, hash, verify } from "node:crypto";

export const FOREVER = "9999-12-31T23:59:59.999999Z";
export const LATER_FORMAT = Symbol("later format");

// Hashes are held as hex.
export const sha256 = (...parts) => hash("sha256", Buffer.concat(parts.map((part) => Buffer.from(part))));
export const entryHash = (seal) => sha256([0], seal);
export const commitment = (salt, original) => sha256(Uint8Array.fromHex(salt), original);
const nodeHash = (left, right) => sha256([1], Uint8Array.fromHex(left + right));

export function attempt(parse) {
  try {
    return parse();
  } catch {
    return undefined;
  }
}

function must(condition) {
  if (!condition) throw new SyntaxError("malformed");
}

const utf8 = (bytes) => new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);

export function parseCount(text) {
  return /^(0|[1-9]\d*)$/.test(text) && Number.isSafeInteger(Number(text)) ? Number(text) : undefined;
}

export function parseHash(text) {
  const bytes = Buffer.from(text, "base64");
  return bytes.length === 32 && bytes.toString("base64") === text ? bytes.toString("hex") : undefined;
}

// parseJSON gives each value's source text as raw, and one of string, items and
// members. It throws on duplicate keys and unpaired surrogates, which JSON.parse allows.
export function parseJSON(bytes) {
  const text = utf8(bytes);
  JSON.parse(text);
  const tokens = text.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[^\s,:[\]{}"]+/g);
  const read = (token = tokens.next().value) => {
    const [raw] = token;
    if (raw.startsWith('"')) {
      const string = JSON.parse(raw);
      must(string.isWellFormed());
      return { raw, string };
    }
    if (raw !== "[" && raw !== "{") return { raw };
    const items = [];
    const members = new Map();
    let next;
    while (!"]}".includes((next = tokens.next().value)[0])) {
      const first = read(next);
      if (raw === "[") {
        items.push(first);
      } else {
        must(!members.has(first.string));
        members.set(first.string, { ...read(), rawName: first.raw });
      }
    }
    return { raw: text.slice(token.index, next.index + 1), ...(raw === "[" ? { items } : { members }) };
  };
  return read();
}

// typed returns a member as "string", "items" or "members", and throws if it is
// of another type. Null means absent.
function typed(members, name, type) {
  const value = members?.get(name);
  if (value === undefined || value.raw === "null") return undefined;
  must(value[type] !== undefined);
  return value[type];
}

function isTime(text) {
  if (!/^\d{4}-\d\d-\d\dT\d\d:\d\d:[0-5]\d\.\d{6}Z$/.test(text)) return false;
  return attempt(() => Temporal.Instant.from(text)) !== undefined;
}

export const parseSeal = (line) =>
  attempt(() => {
    const { members } = parseJSON(line);
    const raw = (name) => (members.get(name)?.rawName === `"${name}"` ? members.get(name).raw : "");
    const quoted = (name) => /^"(.*)"$/.exec(raw(name))[1];
    const version = parseCount(raw("v"));
    if (version > 1) return LATER_FORMAT;
    const seal = {
      index: parseCount(raw("index")),
      prevHash: quoted("prev_hash"),
      recordHash: quoted("record_hash"),
      recordedAt: quoted("recorded_at"),
      retainUntil: quoted("retain_until"),
    };
    must(version === 1 && seal.index !== undefined);
    must([seal.prevHash, seal.recordHash].every((digits) => /^[0-9a-f]{64}$/.test(digits)));
    must(isTime(seal.recordedAt) && isTime(seal.retainUntil));
    return seal;
  });

export const parseRemoval = (record) =>
  attempt(() => {
    const { members } = parseJSON(record);
    must(members.get("action").raw === '"trilha.removed"');
    const text = (object, name) => typed(typed(members, object, "members"), name, "string");
    const ranges = typed(typed(members, "metadata", "members"), "ranges", "items").map(({ items }) => {
      const [first, last] = items.map(({ raw }) => parseCount(raw));
      must(items.length === 2 && first <= last);
      return { first, last };
    });
    return {
      ranges,
      cause: text("metadata", "cause"),
      reason: text("metadata", "reason"),
      actor: text("actor", "id"),
      reviewer: text("reviewer", "id"),
    };
  });

export const parseVault = (record) =>
  attempt(() => {
    const vault = typed(parseJSON(record).members, "vault", "members");
    return new Map(vault.keys().map((pointer) => [pointer, typed(vault, pointer, "string")]));
  });

export const parseOriginal = (line) =>
  attempt(() => {
    const { members } = parseJSON(line);
    const index = parseCount(members.get("index").raw);
    const [pointer, salt] = [members.get("pointer").string, members.get("salt").string];
    must(index !== undefined && pointer !== undefined && /^[0-9a-f]{32}$/.test(salt));
    return { index, pointer, commitment: commitment(salt, members.get("value").raw) };
  });

export const parseInclusion = (line) =>
  attempt(() => {
    const { members } = parseJSON(line);
    const index = parseCount(members.get("index").raw);
    const hashes = members.get("hashes").items.map(({ string }) => parseHash(string));
    must(index !== undefined && !hashes.includes(undefined));
    return { index, hashes };
  });

// tidy is for the two files that people save themselves.
export function tidy(bytes) {
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)] ?? "utf-8";
  return Buffer.from(new TextDecoder(encoding).decode(bytes).replaceAll("\r\n", "\n").trim() + "\n");
}

export const parseKey = (bytes) =>
  attempt(() => {
    const [, origin, id, encoded] = /^([^+\s]+)\+([0-9a-f]{8})\+(\S+)\n$/.exec(utf8(tidy(bytes)));
    const key = Buffer.from(encoded, "base64");
    must(key[0] === 1 && sha256(`${origin}\n`, key).startsWith(id));
    const jwk = { kty: "OKP", crv: "Ed25519", x: key.subarray(1).toString("base64url") };
    return { origin, id, publicKey: createPublicKey({ key: jwk, format: "jwk" }) };
  });

// parseCheckpoint gives the origin, size and root, and whether it is valid under the key for its size.
export const parseCheckpoint = (bytes, keyAt) =>
  attempt(() => {
    const [, text, block] = /^((?:[^\0-\x1f]+\n){3,})\n((?:[^\0-\x1f]+\n){1,100})$/.exec(utf8(bytes));
    const signatures = block.split("\n").slice(0, -1).map((line) => {
      const [, name, encoded] = /^— ([^+\p{White_Space}]+) (\S+)$/u.exec(line);
      const decoded = Buffer.from(Uint8Array.fromBase64(encoded, { lastChunkHandling: "strict" }));
      must(decoded.length >= 5);
      return { name, id: decoded.toString("hex", 0, 4), bytes: decoded.subarray(4) };
    });
    const lines = text.split("\n");
    const [origin, size, root] = [lines[0], parseCount(lines[1]), parseHash(lines[2])];
    must(size !== undefined && root !== undefined);
    const isSignedBy = (key) => {
      const ours = signatures.find(({ name, id }) => name === key.origin && id === key.id);
      return ours !== undefined && verify(null, Buffer.from(text), key.publicKey, ours.bytes);
    };
    const key = keyAt?.(size);
    return { origin, size, root, lines, signatures, isSignedBy, valid: origin === key?.origin && isSignedBy(key) };
  });

export const parseHandover = (bytes) =>
  attempt(() => {
    const note = parseCheckpoint(bytes);
    const form = /^previous (\S+)\nnext (\S+)\n(?:published (\d+)\n)?$/;
    const [, previousText, nextText, published] = form.exec(note.lines.slice(3).join("\n"));
    const [previous, next] = [previousText, nextText].map((text) => ({ text, ...parseKey(Buffer.from(text)) }));
    const isSuccession = previous.origin !== next.origin;
    const signers = isSuccession ? [next] : [previous, next];
    must(previous.origin && note.origin === next.origin && note.size > 0 && note.signatures.length === signers.length);
    must(isSuccession ? parseCount(published) >= note.size : published === undefined);
    must(signers.every((key, i) => note.signatures[i].id === key.id && note.isSignedBy(key)));
    return { ...note, previous, next, isSuccession };
  });

export const changesKey = (record) =>
  attempt(() => {
    const { members } = parseJSON(record);
    typed(typed(members, "metadata", "members"), "handover", "string");
    return ['"trilha.key_rotated"', '"trilha.continued"'].includes(members.get("action").raw);
  });

// The tree's functions follow the recursive definitions of RFC 6962, section 2.1.
function leftSize(size) {
  let left = 1;
  while (left * 2 < size) left *= 2;
  return left;
}

export function treeRoot(leaves) {
  if (leaves.length <= 1) return leaves[0] ?? sha256();
  const left = leftSize(leaves.length);
  return nodeHash(treeRoot(leaves.slice(0, left)), treeRoot(leaves.slice(left)));
}

export function isIncluded(leaf, { index, hashes }, tree) {
  const rest = [...hashes];
  const root = (at, size) => {
    if (size === 1) return leaf;
    const [left, sibling] = [leftSize(size), rest.pop()];
    must(sibling);
    return at < left ? nodeHash(root(at, left), sibling) : nodeHash(sibling, root(at - left, size - left));
  };
  return index < tree.size && attempt(() => root(index, tree.size)) === tree.root && rest.length === 0;
}

export function isConsistent(older, hashes, newer) {
  if (older.size === 0) return older.root === treeRoot([]) && hashes.length === 0;
  const rest = [...hashes];
  const take = () => (must(rest.at(-1)), rest.pop());
  // roots gives the hash of a subtree's first `old` leaves, and of all of them.
  const roots = (old, size, leftmost) => {
    if (old === size) return Array(2).fill(leftmost ? older.root : take());
    const [left, sibling] = [leftSize(size), take()];
    if (old <= left) {
      const [before, after] = roots(old, left, leftmost);
      return [before, nodeHash(after, sibling)];
    }
    return roots(old - left, size - left, false).map((right) => nodeHash(sibling, right));
  };
  const [before, after] = attempt(() => roots(older.size, newer.size, true)) ?? [];
  return before === older.root && after === newer.root && rest.length === 0;
}

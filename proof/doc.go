// Package proof writes and checks the evidence that a trail has not been
// changed. It opens no database and no socket. The full format is in
// docs/proof.md, with test vectors in docs/vectors.
//
// # Seals
//
// Each record has a seal, which is exactly this JSON:
//
//	{"index":41,"prev_hash":"…","record_hash":"…","recorded_at":"…","retain_until":"…","v":1}
//
// record_hash is SHA-256(record). The entry's hash is SHA-256(0x00 ‖ seal), and
// the next seal repeats it as prev_hash; seal 0 has SHA-256(origin) there. So
// the seals are a hash chain, and also the leaves of an RFC 6962 Merkle tree.
// A verifier hashes the stored bytes, and never serialises anything again.
//
// # Checkpoints
//
// A checkpoint states the tree's origin, size and root, as a C2SP
// tlog-checkpoint: a note signed by an Ed25519 key whose name is the origin.
// The verifier brings the public key, and takes none from what it checks. To
// catch whoever holds the private key, it also brings an earlier checkpoint.
//
// # Changes of key
//
// A handover is a checkpoint with two more lines, the previous key and the
// next, signed by both. [FollowKeys] goes along them from the trusted key. A
// successor's handover starts a new origin, and only its own key signs it.
//
// # Outside evidence
//
// A bundle may carry witnesses' cosignatures and RFC 3161 timestamps, each on a
// checkpoint that its own extends. They count only if the verifier brings a
// [Policy] or the authority's roots, and no record may then go long without them.
//
// # Removal
//
// A removed record leaves its seal behind. A later trilha.removed record must
// cover it, because it had expired or because two people ordered it. Any other
// missing record is tampering. So is the loss of record 0, or of one that is
// sealed [Forever], whatever a removal says.
//
// # Bundles
//
// A bundle is a folder, or a zip of one, with a checkpoint, seals.jsonl and
// records.jsonl. It holds either the whole log, or a selection with an
// inclusion proof for each entry. [WriteBundle] makes one, [VerifyPath] or
// [VerifyBundle] checks it, and [VerifyLog] checks a log from any other source.
package proof

package proof

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"filippo.io/torchwood"
	"golang.org/x/mod/sumdb/note"
)

// A Policy says whose cosignatures (C2SP tlog-cosignature) a verifier asks for.
type Policy struct{ quorum torchwood.Policy }

// ParsePolicy reads the witness, group and quorum lines of a policy in the
// format of Sigsum and Tessera. It passes over log lines, since the trail's key
// is given apart, and refuses a policy in which one key could count twice.
func ParsePolicy(text string) (*Policy, error) {
	lines := strings.Split(string(tidy([]byte(text))), "\n")
	seen := map[[2]string]int{}
	for i, line := range lines {
		line, _, _ = strings.Cut(line, "#")
		var kind string
		var values []string
		switch fields := strings.Fields(line); {
		case len(fields) == 0 || fields[0] == "log":
			lines[i] = ""
		case fields[0] == "witness" && len(fields) >= 3:
			key, err := torchwood.NewCosignatureVerifier(fields[2])
			if err != nil {
				return nil, fmt.Errorf("line %d: not a witness's public key, in the form NAME+ID+KEY", i+1)
			}
			kind, values = "key", strings.SplitN(key.String(), "+", 3)[2:]
		case fields[0] == "group" && len(fields) >= 4:
			kind, values = "member", fields[3:]
		case fields[0] != "quorum" || len(fields) != 2 || fields[1] == "none":
			return nil, fmt.Errorf(`line %d: expected "witness NAME KEY", "group NAME COUNT MEMBER…" or "quorum NAME"`, i+1)
		}
		for _, value := range values {
			if first := seen[[2]string{kind, value}]; first > 0 {
				return nil, fmt.Errorf("line %d repeats a %s of line %d, so one witness would count twice", i+1, kind, first)
			}
			seen[[2]string{kind, value}] = i + 1
		}
	}
	quorum, err := torchwood.ParsePolicy([]byte(strings.Join(lines, "\n")))
	if err != nil {
		return nil, err
	}
	return &Policy{quorum}, nil
}

// A cosigned is the furthest that one witness has followed the log.
type cosigned struct {
	Attester
	signature note.Signature
}

// noteCosignatures takes a checkpoint that the bundle's is proved to extend.
func (v *verifier) noteCosignatures(name string, signed []byte, c Checkpoint) bool {
	if v.opts.Witnesses == nil {
		return true
	}
	opened, err := note.Open(signed, v.opts.Witnesses.quorum)
	if _, hasNone := errors.AsType[*note.UnverifiedNoteError](err); hasNone {
		return true
	}
	if err != nil {
		v.flag(Altered, noIndex, "The file %s does not match a witness's cosignature on it.", name)
		return false
	}
	if v.cosigned[c.Origin] == nil {
		v.cosigned[c.Origin] = map[string]cosigned{}
	}
	for _, signature := range opened.Sigs {
		seconds, _ := torchwood.CosignatureTimestamp(signature) // It has been verified.
		if id := fmt.Sprint(signature.Name, signature.Hash); c.Size > v.cosigned[c.Origin][id].Size {
			v.cosigned[c.Origin][id] = cosigned{Attester{"witness " + signature.Name, c.Size, time.Unix(seconds, 0).UTC()}, signature}
		}
	}
	return true
}

// quorum returns the most that enough witnesses attest. They need not have signed
// the same checkpoint: whoever signs one vouches for all that it extends.
func (v *verifier) quorum(origin string) Attester {
	var signatures []note.Signature
	var names []string
	for _, c := range slices.SortedFunc(maps.Values(v.cosigned[origin]), func(a, b cosigned) int {
		return cmp.Or(cmp.Compare(b.Size, a.Size), b.At.Compare(a.At), cmp.Compare(a.Name, b.Name))
	}) {
		signatures, names = append(signatures, c.signature), append(names, c.Name)
		if v.opts.Witnesses.quorum.Check(origin, signatures) == nil {
			slices.Sort(names)
			return Attester{strings.Join(names, " and "), c.Size, c.At}
		}
	}
	return Attester{}
}

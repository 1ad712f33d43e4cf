package mask

import "strings"

// A context is what the keys or words around a value say about it.
type context uint32

const (
	// maybeTaxID lets a bare CPF or CNPJ be one if its check digits agree, and
	// maybeUnpadded even without its leading zeros.
	maybeTaxID context = 1 << iota
	maybeUnpadded
	// surelyCPF and surelyCNPJ do without the check digits.
	surelyCPF
	surelyCNPJ
	maybePhone
	// surelyPhone hides a number that cannot be read as a phone, too.
	surelyPhone
	// maybeE164 is a phone if it starts with Brazil's country code.
	maybeE164
	maybePixKey
	maybeCard

	// opaque is an id, and serial an order number, an amount or the like.
	opaque
	serial

	isPersonal
	// isAddress is a personal value that, in prose, runs on past commas.
	isAddress
	isSecret
	// maybeSecret is a credential if it looks like one.
	maybeSecret
	// maybeName is personal if a CPF stands beside it.
	maybeName

	// What a parent key was about, for the sake of a child such as name or key.
	inPerson
	inThing
	inMachine
	inPix
	inCredential

	// strict finds only what is unmistakable.
	strict

	// What custom rules make of a value. The built-in rules never read these.
	asPersonal
	asID
	asSecret
	asVault

	inherited = asPersonal | asID | asSecret
	ruled     = inherited | asVault
	// byKey are the contexts that hide a value whole, and say nothing of its parts.
	byKey = isSecret | maybeSecret | isPersonal | maybeName
	// clues are the contexts that let a bare value be an identifier.
	clues = maybeTaxID | maybeUnpadded | surelyCPF | surelyCNPJ | maybePhone | surelyPhone | maybePixKey | maybeCard
	// declared is the context of a value that is known to identify someone.
	declared = maybeTaxID | maybePhone | maybeCard
)

// underPath returns the context of a member of an object whose context is c,
// and its key. A key with dots is a path: user.name is name under user.
func (c context) underPath(path string) (context, key) {
	inner, start := c, 0
	for i := 1; i < len(path) && len(path) <= maxKeyBytes; i++ {
		switch b := path[i]; {
		case b == '.' && is(path, i+1, letter):
			inner, start = inner.under(readKey(path[start:i])), i+1
		case b == '@', b == ']' && strings.HasSuffix(path[:i+1], secretMask):
			// The words of an address, or of a mask, say nothing about the value.
			k := key{unknown, 1}
			return c.under(k), k
		}
	}
	k := readKey(path[start:])
	return inner.under(k), k
}

// under returns the context under one more key. It is where a rule about keys belongs.
func (c context) under(k key) context {
	if c == 0 && k.any&^(unknown|filler) == 0 {
		return 0
	}
	return c.cluesUnder(k) | c.personalUnder(k) | c.secretUnder(k) | c.topicUnder(k)
}

func (c context) cluesUnder(k key) context {
	own := k.clues()
	// The Pix API calls the key just chave; a bare "key" needs more.
	if k.is(chaveWord) && k.words == 1 || k.is(chaveWord|keyWord) && k.words == 1 && c&(inPix|maybePixKey) != 0 {
		own |= pixKeyClues
	}
	if k.is(pixWord) && k.words == 1 {
		own |= maybePhone | maybeTaxID
	}
	if own == 0 && !k.is(serialWord) {
		if own = c & clues; c&inPix != 0 && own&maybePixKey == 0 {
			own = 0
		}
	}
	// Under phone_verified_at or card_id, only check digits can still convince.
	if k.is(meta) {
		own &= maybeTaxID
	} else if k.is(idWord | serialWord) {
		own &^= maybePixKey | surelyPhone
	}
	if k.is(serialWord) && own == 0 {
		own |= serial
	}
	if k.is(idWord) {
		own |= opaque
	}
	if k.is(endWord) && !k.is(serialWord) {
		own |= maybeE164
	}
	return own
}

const pixKeyClues = maybePixKey | maybeTaxID | maybePhone

// clues returns what k's own words say a bare value may be.
func (k key) clues() (c context) {
	if k.is(cpfWord) {
		c |= surelyCPF
	}
	if k.is(cnpjWord) {
		c |= surelyCNPJ
	}
	if k.is(cpfWord | cnpjWord | documentWord) {
		c |= maybeTaxID | maybeUnpadded
	}
	if k.is(phoneWord) {
		c |= maybePhone
		if !k.is(unknown) {
			c |= surelyPhone
		}
	}
	if k.is(cardWord) {
		c |= maybeCard
	}
	if k.is(pixKeyWord) || k.is(chaveWord|keyWord) && k.is(pixWord|destination|personWord) && !k.is(keyQualifier|tokenQualifier) {
		c |= pixKeyClues
	}
	return c
}

func (c context) personalUnder(k key) context {
	kept := c & (isPersonal | isAddress)
	switch {
	case k.is(birthWord):
		return isPersonal
	case k.is(nameWord|nomeWord) && !k.is(thingWord) && (!k.is(meta) || k.is(namePart)):
		alone := k.words == 1
		switch {
		case k.is(personWord | namePart | cardWord), c&inPerson != 0 && !k.is(unknown), alone && k.is(nomeWord) && c&inThing == 0:
			return isPersonal
		case alone && c&inThing == 0, k.is(destination | idWord):
			return kept | maybeName
		}
	case k.is(meta):
	case k.is(personalWord):
		return isPersonal
	case k.is(addressWord) && !k.is(machineWord) && c&inMachine == 0:
		return isPersonal | isAddress
	}
	return kept
}

func (c context) secretUnder(k key) context {
	const credentialWords = secretWord | authorizationWord | headerWord | serialWord | generic | filler | columns | rows
	switch {
	case k.is(tokenWord) && !k.is(metaLast|nameWord|nomeWord|serialWord):
		if k.is(tokenQualifier|secretWord|authorizationWord) && !k.is(metaFirst) {
			return isSecret
		}
		if k.words == 1 {
			return c&isSecret | maybeSecret
		}
		return c & isSecret
	case k.is(meta | nameWord | nomeWord), k.is(serialWord) && k.words == 1:
		return 0
	case k.is(secretWord), k.is(signatureWord) && k.is(cloudWord),
		k.is(keyWord|chaveWord) && (k.is(keyQualifier) || c&inCredential != 0 && k.words == 1),
		k.is(authorizationWord) && k.any&^credentialWords == 0 && (k.words == 1 || k.is(headerWord)):
		return isSecret
	}
	return c & isSecret
}

func (c context) topicUnder(k key) (topic context) {
	switch {
	case k.is(machineWord):
		topic = inThing | inMachine
	case k.is(thingWord):
		topic = inThing
	case k.is(personWord):
		topic = inPerson
	case !k.is(serialWord):
		topic = c & inPerson
	}
	if k.is(pixWord) {
		topic |= inPix
	}
	if k.is(keyQualifier) && k.words == 1 {
		topic |= inCredential
	}
	return topic
}

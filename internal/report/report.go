// Package report answers a person who asks what a trail keeps about them. It
// says what kind of thing is kept and never a value, so it holds nobody's data.
package report

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/person"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/retention"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// A Report can be sent to the person.
type Report struct {
	MadeAt    time.Time           `json:"made_at"`
	Events    int                 `json:"events"`
	Kept      []*Kept             `json:"kept"`
	Decisions []AutomatedDecision `json:"automated_decisions"`
	Readers   []*Reader           `json:"readers"`
}

// A Period is when some things happened, and how many.
type Period struct {
	Count int       `json:"count"`
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
}

func (p *Period) add(at time.Time) {
	if p.Count++; p.Count == 1 || at.Before(p.First) {
		p.First = at
	}
	p.Last = later(p.Last, at)
}

func later(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

// Kept describes the events that share an action, a purpose and a legal basis.
type Kept struct {
	Action     string `json:"action"`
	Purpose    string `json:"purpose,omitzero"`
	LegalBasis string `json:"legal_basis,omitzero"`
	Period
	Data []string `json:"data" doc:"The kinds of the person's data in the vault: cpf, email, input and so on."`

	RetainUntil   time.Time `json:"retain_until,omitzero" doc:"When the last of them may go. Absent if they are kept for ever."`
	Expires       bool      `json:"expires" doc:"A rule removes them then. Otherwise they stay until one does."`
	PersonalUntil time.Time `json:"personal_until,omitzero" doc:"When the last of their personal data goes, if that is sooner."`
	LegalDuty     bool      `json:"legal_duty"`
}

// An AutomatedDecision is an event whose decision was auto.
type AutomatedDecision struct {
	At            time.Time `json:"at"`
	EventID       string    `json:"event_id"`
	Action        string    `json:"action"`
	Purpose       string    `json:"purpose,omitzero"`
	Agent         string    `json:"agent,omitzero"`
	Model         string    `json:"model,omitzero"`
	PolicyVersion string    `json:"policy_version,omitzero"`
}

// A Reader is somebody who read the person's data.
type Reader struct {
	Where string `json:"where" enum:"application,trail" doc:"An event says that they saw it in the application, or they read its records in this trail."`
	Type  string `json:"type,omitzero"`
	ID    string `json:"id" doc:"Their id or token name. If that is personal data, only its kind, as [email]."`
	Role  string `json:"role,omitzero"`
	Agent string `json:"agent,omitzero"`
	// Action is the event's, or how they read the trail.
	Action  string `json:"action"`
	Purpose string `json:"purpose,omitzero"`
	Period
}

// A Source is a trail, as one caller may see it.
type Source struct {
	Trail     *trail.Trail
	LifeOf    func(*trail.Stored) retention.Life
	IsVisible func(action string) bool
}

// An Answer is a Report, with what the officer and the record of the request need.
type Answer struct {
	Report
	person.Survey
	// Indexes are those of the events that it was made from.
	Indexes []int64
}

type builder struct {
	Source
	Answer
	kept    map[[3]string]*Kept
	readers map[Reader]*Reader
}

// Make takes time in proportion to the person's events and to the reads of them.
func Make(ctx context.Context, from Source, identifiers []string) (Answer, error) {
	b := &builder{Source: from, kept: map[[3]string]*Kept{}, readers: map[Reader]*Reader{}}
	b.MadeAt = from.Trail.Now().UTC().Truncate(time.Second)
	survey, err := person.Look(ctx, from.Trail, identifiers, from.IsVisible, b.addEvent)
	if err != nil {
		return Answer{}, err
	}
	b.Survey, b.Events = survey, len(b.Indexes)
	if err := b.addTrailReaders(ctx); err != nil {
		return Answer{}, err
	}
	slices.SortStableFunc(b.Decisions, func(a, b AutomatedDecision) int { return a.At.Compare(b.At) })
	return b.Answer, nil
}

// text copies a field without the pseudonyms in it, which may be other people's.
func text(r *jsontree.Node, path ...string) string {
	value := strings.Clone(r.TextAt(path...))
	for _, pseudonym := range mask.PseudonymsIn(value) {
		value = strings.ReplaceAll(value, ":"+pseudonym, "")
	}
	return value
}

func (b *builder) addEvent(p person.Person, r *trail.Stored, e person.Event) {
	b.Indexes = append(b.Indexes, r.Entry.Index)
	at, roles := r.Time(), e.Roles(p)
	b.addKept(p, r, e)
	if slices.Contains(roles, "seen") && !p.Is(e.Record.TextAt("actor", "id")) {
		b.addReader("application", r)
	}
	// Being read by an automated act, reviewing one or starting one for another is not being decided on.
	isConcerned := e.BelongsTo(p) || slices.Contains(roles, "subject") || slices.Contains(roles, "mention")
	if e.Record.TextAt("decision") == "auto" && isConcerned {
		b.Decisions = append(b.Decisions, AutomatedDecision{
			at, r.ID(), text(e.Record, "action"), text(e.Record, "purpose"), text(e.Record, "agent", "name"), text(e.Record, "model"), text(e.Record, "policy_version"),
		})
	}
}

func (b *builder) addKept(p person.Person, r *trail.Stored, e person.Event) {
	key := [3]string{text(e.Record, "action"), text(e.Record, "purpose"), text(e.Record, "legal_basis")}
	kept := b.kept[key]
	if kept == nil {
		kept = &Kept{Action: key[0], Purpose: key[1], LegalBasis: key[2]}
		b.kept[key], b.Kept = kept, append(b.Kept, kept)
	}
	kept.add(r.Time())
	life := b.LifeOf(r)
	kept.LegalDuty = life.LegalDuty
	if !life.Until.Equal(proof.Forever) {
		kept.RetainUntil, kept.Expires = later(kept.RetainUntil, life.Until), life.IsRuled
	}
	if life.PersonalUntil.Before(life.Until) {
		kept.PersonalUntil = later(kept.PersonalUntil, life.PersonalUntil)
	}
	for i, claim := range e.Claims(p) {
		if claim != person.Others {
			kept.Data = append(kept.Data, kindsAt(e.Record, e.Vault.Items[i].Pointer)...)
		}
	}
	slices.Sort(kept.Data)
	kept.Data = slices.Compact(kept.Data)
}

// kindsAt names a vaulted field, or else the kinds of the masks in a value.
func kindsAt(r *jsontree.Node, pointer string) []string {
	value := r.At(pointer)
	if field := pointer[strings.LastIndex(pointer, "/")+1:]; slices.Contains([]string{"/input", "/ip", "/execution/result_hash"}, pointer) {
		return []string{field}
	}
	var kinds []string
	masked := string(value.AppendCanonical(nil))
	for _, kind := range []mask.Kind{mask.CPF, mask.CNPJ, mask.Email, mask.Phone, mask.PixKey, mask.Card, mask.IBAN, mask.ID} {
		if strings.Contains(masked, "["+string(kind)+":") {
			kinds = append(kinds, string(kind))
		}
	}
	if len(kinds) == 0 || strings.Contains(masked, "[personal]") {
		kinds = append(kinds, "personal")
	}
	return kinds
}

func (b *builder) addReader(where string, r *trail.Stored) {
	key := Reader{
		Where: where, Type: text(&r.Tree, "actor", "type"), ID: text(&r.Tree, "actor", "id"), Role: text(&r.Tree, "actor", "role"),
		Agent: text(&r.Tree, "agent", "name"), Action: text(&r.Tree, "action"), Purpose: text(&r.Tree, "purpose"),
	}
	reader := b.readers[key]
	if reader == nil {
		reader = new(key)
		b.readers[key], b.Readers = reader, append(b.Readers, reader)
	}
	reader.add(r.Time())
}

func (b *builder) addTrailReaders(ctx context.Context) error {
	var terms []index.Term
	for _, at := range b.Indexes {
		terms = append(terms, record.ReadsOf(at)...)
	}
	reads, err := b.Trail.Having(ctx, terms)
	for r, readErr := range b.Trail.Records(ctx, slices.Values(reads)) {
		if err = cmp.Or(err, readErr); err != nil {
			break
		}
		b.addReader("trail", r)
	}
	return err
}

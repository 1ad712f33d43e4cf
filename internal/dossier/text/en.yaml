language: en
title: Audit dossier
about: What an audit trail records of the acts below. Each statement cites its record, and the zip that holds this document proves those records.
footer: 'Trilha · Audit dossier of {{.At}}{{if .Revealed}} · CONTAINS PERSONAL DATA{{end}}'
page: 'Page {{.Page}} of {{.Pages}}'

fact.trail: Trail
fact.made: Made
fact.reason: Reason given
fact.personal: Personal data
fact.act: Act
fact.checks: Checks
fact.checkpoint: Checkpoint
fact.key: Key, as stated
made: 'On {{.At}}, at the request of {{.Who}}'
personal: '{{if .Revealed}}Included, on request. Handle this document and its zip accordingly.{{else}}Masked wherever Trilha recognised it.{{end}}'

section.brief: In brief
section.story:
  one: The story
  other: 'The story of act {{.Number}} of {{.Count}}: {{.ID}}'
section.readers: Who has read it since
section.evidence: The evidence
section.verify: How to verify it
section.legend: How to read this document

began:
  one: '{{.ID}}, in one event, on {{.At}}'
  other: '{{.ID}}, in {{.Count}} events, from {{.At}}'
consistent:
  one: The one check that could be made found no contradiction.
  other: 'The {{.Count}} checks that could be made found no contradiction.'
unchecked.label: Not checked
unchecked.some:
  one: One check could not be made. The end of the story says why.
  other: '{{.Count}} checks could not be made. The end of the story says why.'
missing.label: Missing
missing.nothing: Nothing that the rules ask of this act.
step: 'Record #{{.Index}} · event {{.Event}}'
reading: Read
change: "before: {{.Before}}\nafter: {{.After}}"
absent: absent
blank: blank
cut:
  one: cut here; the files in this zip have 1 more character
  other: 'cut here; the files in this zip have {{.Count}} more characters'

evidence:
  one: The file records.jsonl holds the record that the story cites, and no other. The time is when it was sealed.
  other: 'The file records.jsonl holds the {{.Count}} records that the story cites, and no other. The times are when they were sealed.'
exhibit: 'Line {{.Line}} · SHA-256 {{.Hash}}'

verify.how: 'Get the trail’s public key, trail.pub, from somewhere other than this zip: a contract, a regulator’s file or an earlier audit. Then, with no network and without unpacking the zip, run:'
verify.means: The verdict “genuine” means that each record is, byte for byte, in the log that the key signed. The file README.md gives the same check with stock tools.
verify.limits: The proof covers the records, and not this PDF, which is a reading of them. It does not show that the application told the truth, or that the trail has no other record of these acts; a full export shows what the trail has. Only evidence from someone else, such as a checkpoint kept from before, exposes a log that the holder of the key rewrote.
verify.witnesses: The zip has the signatures of witnesses that follow this trail. To check them, add --witnesses and a file that names the witnesses whom you trust.
verify.timestamps: The zip has timestamps from an outside authority. To check them, add --timestamp-roots and a file with that authority’s root certificates.
checkpoint: '{{.Size}} records, with the root {{.Root}}'

legend.records: '#41 is the record at that position in the trail. “Not checked” is no finding either way.'
legend.masks: '[cpf:k3f9a27qm2xd4t8b] stands for a personal identifier, and is the same wherever that identifier occurs. [personal] and [vault] stand for values that are kept apart, and [secret] for a credential that was discarded.'
legend.letters: 'What is between ⟦ and ⟧ was put there by Trilha. ⟦U+5C71⟧ gives, by its Unicode number, a character that is invisible or that this document cannot draw correctly. The files in the zip have the text itself.'
legend.font: Set in DejaVu Sans (dejavu-fonts.github.io). Copyright 2003 Bitstream, Inc., and 2006 Tavmjong Bah; the DejaVu changes are in the public domain.

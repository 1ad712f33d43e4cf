topic.request: Who asked
topic.action: Who acted
topic.about: Also concerns
topic.purpose: Purpose
topic.authority: Stated authority
topic.input: Input
topic.personal: Personal data
topic.model: Model and versions
topic.proposal: Proposal
topic.rationale: The model’s own claim
topic.reason: Stated reason
topic.citations: Sources cited
topic.shown: What was shown
topic.context: Context
topic.decision: Decision
topic.execution: What ran
topic.changes: Changes
topic.grant: Grant
topic.correction: Correction
topic.metadata: Other details
topic.record: Record
topic.reading: Who has read it
topic.note: Note

party.user: person
party.agent: AI agent
party.service: system
party.reviewer: reviewer

kind.event: an event
kind.flow: a flow
kind.external_id: an execution
kind.job_id: a job
kind.trace: a trace
kind.subject: a subject

summary.act: '{{if .Began}}The act that began with {{end}}“{{.Action}}”'
summary.executions: 'That is the last of its {{.Executions}} executions.'
summary.despite: The last decision on it is a rejection.
summary.corrected:
  one: Its records were corrected once.
  other: 'Its records were corrected {{.Count}} times.'
summary.ok: '{{.Act}} ran{{with .Amount}}, for {{.}}{{end}}.'
summary.unstated: '{{.Act}} has an execution{{with .Amount}} for {{.}}{{end}}, with no status.'
summary.started: '{{.Act}} was started, and no record says that it ended.'
summary.error: '{{.Act}} failed.'
summary.denied: '{{.Act}} was refused.'
summary.cancelled: '{{.Act}} was cancelled.'
summary.unknown: '{{.Act}} was tried, and its result is unknown.'
summary.rejected: '{{.Act}} was rejected.'
summary.approved: '{{.Act}} was approved, and no execution is recorded.'
summary.auto: '{{.Act}} was decided automatically, and no execution is recorded.'
summary.proposed: '{{.Act}} was proposed, and no decision or execution is recorded.'
summary.recorded: '{{.Act}} was recorded, with no decision or execution.'

request: '{{.Actor}} made the request “{{.Action}}”{{with .Subject}} on {{.}}{{end}}{{with .For}}, on behalf of {{.}}{{end}}{{with .Agent}}, through {{.}}{{end}}{{with .Source}}, from the source “{{.}}”{{end}}.'
action: '{{.Actor}} did “{{.Action}}”{{with .Subject}} on {{.}}{{end}}{{with .For}}, on behalf of {{.}}{{end}}{{with .Agent}}, through {{.}}{{end}}{{with .Source}}, from the source “{{.}}”{{end}}.'
about: 'The act also touched:'
purpose: '{{with .Purpose}}The stated purpose was “{{.}}”.{{else}}No purpose is stated.{{end}}{{with .Basis}} The legal basis was “{{.}}”.{{end}}'
authority.claimed: 'According to the application, {{.Who}} {{.Claims}}.'
authority.role: 'had the role {{.Role}}'
authority.permissions:
  one: 'had the permission {{.Permissions}}'
  other: 'had the permissions {{.Permissions}}'
authority.auth: 'authenticated by {{.Auth}}'
input: 'This is what the model or system was given:'
input_ref: 'The application keeps the input under the reference {{.Ref}}.'
personal: 'The application declared this personal:'
unshown:
  one: What it read, or keeps in the vault, has one personal identifier. A search by that person finds this record.
  other: 'What it read, or keeps in the vault, has {{.Count}} personal identifiers. A search by person finds this record by any of them.'
vaulted: Recorded, but kept in the vault. Revealing it takes a reason.
erased: Recorded, and since erased.
model: '{{with .Model}}The model was {{.}}.{{end}}{{with .Prompt}} The prompt was {{.}}.{{end}}{{with .Policy}} The policy was {{.}}.{{end}}{{if .Others}} Other versions:{{end}}'
proposal: '{{if .Model}}The model proposed:{{else}}This was proposed:{{end}}'
rationale: 'The model gave this reason. It is the model’s own claim, and no proof of why it acted:'
reason: 'The record states this reason, which is a claim and no proof:'
citations: 'These sources were cited. Trilha has not checked them:'
shown: 'The approval screen showed:'
context: 'This was also visible when deciding:'
decision.approved: '{{with .Who}}{{.}} approved it{{else}}Somebody whom the record does not name approved it{{end}}{{with .At}} on {{.}}{{end}}{{with .Auth}}, authenticated by {{.}}{{end}}.'
decision.rejected: '{{with .Who}}{{.}} rejected it{{else}}Somebody whom the record does not name rejected it{{end}}{{with .At}} on {{.}}{{end}}{{with .Auth}}, authenticated by {{.}}{{end}}.'
decision.auto: 'It was decided automatically.{{with .Who}} The record names {{.}} as the reviewer.{{end}}'
decision.none: 'The record names {{with .Who}}{{.}} as the{{else}}a{{end}} reviewer{{with .At}}, on {{.}}{{end}}, and states no decision.'
execution.ok: 'It ran{{with .Amount}}, for {{.}}{{end}}.'
execution.started: 'It was started{{with .Amount}}, for {{.}}{{end}}.'
execution.error: 'It failed.{{with .Amount}} The amount was {{.}}.{{end}}'
execution.denied: 'It was refused.{{with .Amount}} The amount was {{.}}.{{end}}'
execution.cancelled: 'It was cancelled.{{with .Amount}} The amount was {{.}}.{{end}}'
execution.unknown: 'It was tried, and the result is unknown.{{with .Amount}} The amount was {{.}}.{{end}}'
execution.unstated: 'An execution is recorded{{with .Amount}}, for {{.}}{{end}}, with no status.'
changes: '{{if .Changes}}These values changed:{{else}}The values before and after read the same.{{end}}'
grant: 'The authority in question:'
metadata: 'The application added:'
correction.of: 'This corrects the event {{.Event}}{{if .Changes}}:{{else}}, and changes none of the values that a correction can.{{end}}'
correction.by: 'The event {{.Event}} corrected this one, on {{.At}}. The checks go by the corrected values.'
correction.absent: 'It says that it corrects {{.Event}}, which is not among the events available.'
record: 'Sealed on {{.At}}, as sent by {{.Token}}.{{if .Undated}} It does not say when it occurred, so this time orders it.{{end}}{{with .Erased}} These originals have been erased: {{.}}.{{end}}'

missing.decision: No record says that it was approved, or decided automatically.
missing.reviewer: No record says who approved it.
missing.shown_to_human: No record says what the person was shown.
missing.prompt_version: No record says which version of the prompt was used.
missing.external_id: No record gives the execution’s id in the system that ran it.
missing.required: 'No record has {{.Field}}, which this action requires.'

result.passed: Consistent
result.contradicted: Contradiction
result.not_checked: Not checked
result.missing: Missing

check.limited: 'This access covers only some actions, and another event could change this: {{.Text}}'

check.rejection.respected: It was rejected, and no record says that it ran.
check.rejection.ignored: 'It was rejected on {{.Rejected}}, and ran anyway on {{.Ran}}.'
check.rejection.started: 'It was rejected on {{.Rejected}}, and was started anyway on {{.Ran}}.'
check.rejection.later: 'The execution of {{.Ran}} came before the rejection of {{.Rejected}}.'
check.rejection.overruled: 'It was rejected on {{.Rejected}}, but was then approved before it ran.'
check.rejection.meanwhile: 'It was already running when it was rejected, on {{.Rejected}}. The records do not say whether the rejected part was carried out.'

check.approval.first: 'The approval came no later than the execution of {{.Ran}}.'
check.approval.late: 'It ran on {{.Ran}}, and was approved only on {{.Approved}}, {{.Gap}} later.'
check.approval.together: Whether it was approved before it ran. One record holds both, without a time for each.
check.approval.undated: Whether it was approved before it ran. One of the two records does not say when it occurred.
check.approval.meanwhile: 'Whether it was approved before it took effect. The approval came {{.Gap}} after its start, when it may still have been waiting.'

amount.proposed: proposed
amount.shown: shown
check.amount.same: 'The amount that ran, {{.Executed}}{{if gt .Executions 1}} in {{.Executions}} executions{{end}}, is the one that was {{.What}}.'
check.amount.other: 'It ran {{if gt .Executions 1}}{{.Executions}} times, for a total of{{else}}for{{end}} {{.Executed}}, but the amount {{.What}} was {{.Stated}}.'
check.amount.misshown: 'The amount proposed was {{.Proposed}}, but whoever approved it was shown {{.Shown}}.'
check.amount.hidden: 'Whether the amount that ran is the one {{.What}}. This access does not cover amounts.'
check.amount.unconfigured: 'Whether the amount that ran is the one {{.What}}. The configuration gives this action no {{.Key}}.'
check.amount.unexecuted: 'Whether the amount that ran is the one {{.What}}. No record gives a usable amount that ran.'
check.amount.absent: 'Whether the amount that ran is the one {{.What}}. No record up to the execution has {{.Path}}.'
check.amount.ambiguous: 'Whether the amount that ran is the one {{.What}}. The separator in {{.Path}} could mean thousands or decimals.'
check.amount.unreadable: 'Whether the amount that ran is the one {{.What}}. {{.Path}} does not hold an amount.'

check.authority.held: '{{.Who}} held {{.Permission}} on {{.At}}, {{with .Limit}}up to {{.}}{{else}}with no limit{{end}}, granted by {{.Grantor}}.{{if .Late}} But that grant was recorded after the fact, and after this approval.{{end}}'
check.authority.lacking: '{{.Who}} approved it, but held no grant of {{.Permission}} on {{.At}}.'
check.authority.exceeded: 'The act was for {{.Amount}}, but on {{.At}} {{.Who}}, who approved it, held {{.Permission}} only up to {{.Limit}}.'
check.authority.incomparable: 'Whether it was within the limit of {{.Who}}, who held {{.Permission}} up to {{.Limit}}. {{with .Amount}}The amount, {{.}}, is in another currency.{{else}}No record gives the amount.{{end}}'
check.authority.role: 'Whether {{.Who}} held {{.Permission}}. Their grant names a role, and not its permissions.'
check.authority.unapproved: 'Whether somebody with {{.Permission}} allowed it. No approval by a person is recorded.'
check.authority.unconfigured: Whether whoever approved it had the authority. The configuration gives this action no permission.
check.authority.hidden: Whether whoever approved it had the authority. This access does not cover grants.
check.authority.unnamed: Whether whoever approved it had the authority. The record does not identify them.
check.authority.unrecorded: 'Whether {{.Who}} held {{.Permission}}. The trail records no grant to anybody.'

check.self.forbidden: '{{.Who}} approved their own request, which the rule for this action forbids.'
check.self.allowed: '{{.Who}} approved their own request, which the rule for this action allows.'
check.self.another: '{{.Who}}, who approved it, is not the one who asked.'
check.self.unconfigured: 'Whether {{.Who}} could approve their own request, as they did. The configuration gives this action no self_approval.'
check.self.unclear: 'Whether {{.Who}} approved their own request. They acted earlier in this flow, and no record has a proposal to say who asked.'
check.self.unnamed: Whether whoever asked also approved. The records do not identify both.

read.by:
  one: '{{.Who}} {{.How}}, on {{.First}}.{{with .Reason}} The reason given: “{{.}}”.{{end}}'
  other: '{{.Who}} {{.How}}, {{.Count}} times from {{.First}} to {{.Last}}.{{with .Reason}} The reason given: “{{.}}”.{{end}}'
read.earlier:
  one: One earlier read is not listed here. The history of the subject has them all.
  other: '{{.Count}} earlier reads are not listed here. The history of the subject has them all.'
read.nobody: The trail records no earlier read of these events.
how.trilha.searched: found it in a search
how.trilha.searched.history: read the history of its subject
how.trilha.searched.check: checked its evidence
how.trilha.shown: opened a record
how.trilha.shown.story: read the story
how.trilha.exported: exported it
how.trilha.exported.dossier: exported a dossier
how.trilha.revealed: revealed its personal data
how.trilha.revealed.dossier: exported a dossier with its personal data
how.trilha.person_reported: made a report on a person in it
how.unknown: 'read it ({{.Action}})'

note.also: 'The id was taken for that of {{.Taken}}. It is also that of {{.Also}} in events that are not told here; ask with as={{.As}} for those.'
note.removed: Some records from around this time have expired or been removed. Any that belonged to this story are not told, and could explain what seems missing or contradictory.
note.fields: This access covers only ids, times, versions, status and cost. Whether other evidence is missing was not checked.
note.limited: This access covers only some actions. Events of other actions are left out, and could explain what seems missing or contradictory.
note.readers: This access does not cover who has read these events.
note.confidential: This story includes a confidential action. Do not pass it on to the people whom it concerns.

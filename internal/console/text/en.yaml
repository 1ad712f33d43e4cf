# Ids that start with "page." are phrases of the templates. The others name codes.
action.trilha.searched: Search in the trail
action.trilha.shown: Read in the trail
action.trilha.revealed: Personal data revealed
action.trilha.exported: Export from the trail
action.trilha.denied: Access refused
action.trilha.person_reported: Report on a person
action.trilha.signed_in: Sign-in
action.trilha.signed_out: Sign-out
action.trilha.verified: Verification
action.trilha.reconciled: Reconciliation

age.24h: "24 hours"
age.7d: "7 days"
age.30d: "30 days"
age.90d: "90 days"

as.event: Event
as.flow: Flow
as.external_id: External id
as.job_id: Job
as.trace: Trace
as.subject: Subject

by.person: By person
by.agent: By agent
by.tool: By tool

cause.no_event: No event has this id
cause.other_action: Its event has another action
cause.no_row: No row has this id
cause.amount: The amounts differ
cause.outcome: The act did not end well
cause.rows: It is in several rows
cause.acts: It is in several acts
cause.no_person: Its act names no person

choice.order.desc: Newest first
choice.order.asc: Oldest first
choice.system.false: Left out
choice.system.true: Included
choice.on_behalf_of.*: anyone

done.ended: Your session has ended. Sign in again.
done.signed-out: You have signed out.
done.held: The hold is in force.
done.held-nothing: The hold is in force, but no event matches it so far. Check what you typed.
done.lifted: The hold was lifted.
done.proposed: The removal was proposed. Nothing goes until another person approves it.
done.removed: The records were removed.
done.revoked: The token was revoked.
done.resolved: The findings were resolved.

field.actor: Actor
field.on_behalf_of: On behalf of
field.reviewer: Reviewer
field.seen: Data was read
field.mention: Mention
field.agent.name: Agent
field.agent.version: Agent's version
field.source: Source
field.ip: IP address
field.subject: Subject
field.about: Also about
field.purpose: Purpose
field.legal_basis: Legal basis
field.grant.role: Role granted
field.grant.permissions: Permissions
field.grant.limit: Limit
field.grant.currency: Currency
field.grant.valid_from: Valid from
field.grant.valid_until: Valid until
field.input: What the model saw
field.input_ref: Reference to it
field.model: Model
field.prompt_version: Prompt version
field.policy_version: Policy version
field.versions: Other versions
field.proposal: Proposal
field.rationale: Stated reason
field.citations: Sources cited
field.shown_to_human: Approval screen
field.context: Also visible
field.decision: Decision
field.reviewer.at: Answered
field.execution.status: Status
field.execution.amount: Amount
field.execution.currency: Currency
field.execution.external_id: External id
field.execution.error: Error
field.execution.query: Query
field.execution.job_id: Job
field.execution.metric_version: Metric version
field.execution.tables: Tables
field.execution.rows: Rows
field.execution.bytes_billed: Bytes billed
field.execution.duration_ms: Duration (ms)
field.execution.result_hash: Hash of the result
field.changes: Changes
field.personal: Declared personal
field.metadata: Metadata
field.mentions: People mentioned
field.event_id: Event
field.correlation_id: Flow
field.request_id: Request
field.session_id: Session
field.trace_id: Trace
field.corrects: Corrects
field.recorded_by: Sent by

filter.person: Person or subject
filter.by: Done by
filter.actor: Actor
filter.on_behalf_of: On behalf of
filter.reviewer: Reviewer
filter.subject: Subject
filter.action: Action
filter.correlation_id: Flow
filter.request_id: Request
filter.session_id: Session
filter.trace_id: Trace
filter.external_id: External id
filter.job_id: Job
filter.table: Table
filter.agent: Agent
filter.source: Source
filter.status: Status
filter.decision: Decision
filter.model: Model
filter.prompt_version: Prompt version
filter.where: Condition
filter.order: Order
filter.system: Trilha's own records
filter.permission: Permission
filter.over: Limit above

finding.without_event: Ran with no event
finding.without_execution: Not in the statement
finding.mismatched: Does not match
finding.duplicated: Duplicated
finding.unaccounted_job: Job with no person
finding.integrity: Integrity check failed
finding.incomplete: Evidence is missing
finding.never_ended: Started and never ended
finding.recorded_late: Recorded late
finding.future_dated: Dated in the future
finding.silent_source: A source went silent
finding.stopped_relay: A relay stopped
finding.check_not_run: A check did not run
finding.anchor_late: An anchor is behind
finding.outbox_refused: Event refused from the outbox
finding.unaudited_change: Change with no event
finding.trigger_missing: A trigger is missing
anchor.witness: the witness
anchor.timestamp: the timestamp authority
anchor.archive: the archive

group.investigate: Investigate
group.controls: Controls
group.privacy: Privacy
group.administration: Administration

hold.person: Person
hold.subject: Subject
hold.flow: Flow
hold.action: Action

mask.cpf: CPF
mask.cnpj: CNPJ
mask.email: e-mail
mask.phone: phone
mask.pix_key: Pix key
mask.card: card
mask.iban: IBAN
mask.id: identifier
mask.personal: personal data
mask.secret: discarded secret
mask.vault: in the vault
mask.input: request
mask.ip: IP address
mask.result_hash: hash of a result

may.writer: Records events, and nothing else
may.agent-user: Identifies a person to the MCP gateway
may.support: Reads one customer at a time, masked
may.engineer: Reads ids, times, versions, status and cost
may.auditor: Reads and exports everything, masked
may.compliance: Also reveals, reconciles and places holds
may.privacy: Reports on a person, and erases
may.admin: Manages tokens, and reads no events

menu.overview: Overview
menu.search: Search
menu.story: Story
menu.authority: Authority
menu.agents: Agents
menu.findings: Findings
menu.reconcile: Reconciliation
menu.person: A person's data
menu.holds: Holds
menu.removals: Removals
menu.tokens: Tokens

month.1: Jan
month.2: Feb
month.3: Mar
month.4: Apr
month.5: May
month.6: Jun
month.7: Jul
month.8: Aug
month.9: Sep
month.10: Oct
month.11: Nov
month.12: Dec

role.writer: Writer
role.agent-user: Agent user
role.support: Support
role.engineer: Engineer
role.auditor: Auditor
role.compliance: Compliance
role.privacy: Privacy
role.admin: Admin

section.who: Who
section.what: On what
section.model: Proposal
section.approval: Approval
section.execution: Execution
section.changes: Changes
section.other: Other data
section.references: References

state.ok: Done
state.error: Failed
state.denied: Denied
state.cancelled: Cancelled
state.started: Started
state.unknown: Unknown
state.unstated: Outcome not stated
state.approved: Approved
state.rejected: Rejected
state.auto: Automatic
state.intact: Intact
state.altered: Altered
state.incomplete: Incomplete
state.unreadable: Unreadable
state.open: Open
state.settled: Settled
state.resolved: Resolved

statement.action: Action
statement.id_column: Id column
statement.amount_column: Amount column
statement.date_column: Date column
statement.since: From
statement.until: To, inclusive
statement.row: Row tests
statement.sheet: Sheet
statement.decimal: Amounts look like
statement.date_order: Dates look like
statement.expect_rows: Expected rows
statement.label: BigQuery label
statement.account: BigQuery account

type.user: person
type.reviewer: reviewer
type.agent: AI agent
type.service: system

unit.hour: Events by hour
unit.day: Events by day
unit.week: Events by week
unit.month: Events by month
unit.year: Events by year
unit.decade: Events by decade

page.agents.every_tool_call: Every tool call, with the person behind it and what it cost.
page.agents.reveal_names: Reveal names
page.agents.calls: Calls
page.agents.errors: Errors
page.agents.denied: Denied
page.agents.never_ended: Never ended
page.agents.with_no_person: With no person
page.agents.calls_did_not: {one: "{{.N}} call did not report its cost, which is left out of the sums.", other: "{{.N}} calls did not report their cost, which is left out of the sums."}
page.agents.calls_came_from: {one: "{{.N}} call came from a sampled trace, so others may be missing.", other: "{{.N}} calls came from sampled traces, so others may be missing."}
page.agents.not_named: Not named
page.agents.unknown: unknown
page.agents.and_more_which: "And {{.N}} more, which the command trilha agents lists."
page.agents.latest_that_never: The latest that never ended
page.agents.latest_with_no: The latest with no person
page.agents.no_calls_in: No calls in this period
page.agents.to_record_every: "To record every call to an MCP server, put the gateway in front of it:"

page.authority.who_held_permission: Who held a permission, up to what limit and when, whether or not they used it.
page.authority.any: any
page.authority.holder: Holder
page.authority.answer: Answer
page.authority.holders: {one: "{{.N}} holder", other: "{{.N}} holders"}
page.authority.no_limit: No limit
page.authority.recorded_after_fact: Recorded after the fact
page.authority.no_end: no end
page.authority.granted_by: Granted by
page.authority.revoked: revoked
page.authority.nobody_held_it: Nobody held it
page.authority.try_wider_period: Try a wider period or a lower amount. Authority is known only from the authority.granted and authority.revoked events that your systems record.

page.event.record: "Record {{.Index}}"
page.event.reveal_personal_data: Reveal personal data
page.event.reveal: Reveal
page.event.subjects_history: Subject's history
page.event.read_story: Read the story
page.event.erased_and_so: "Erased, and so still masked:"
page.event.your_role_sees: Your role sees only ids, times, versions, status and cost.
page.event.seal: Seal
page.event.recorded: Recorded
page.event.kept_at_least: Kept at least until
page.event.no_end: No end
page.event.masked_record_as: The masked record, as JSON
page.event.models_own_claim: The model's own claim. It is not proof.

page.findings.each_stays_open: Each stays open until a late event settles it, or a person resolves it with a note.
page.findings.findings: {one: "{{.N}} finding", other: "{{.N}} findings"}
page.findings.note_on_ticked: Note on the ticked findings
page.findings.resolve: Resolve
page.findings.no_findings_here: No findings here
page.findings.scheduled_checks_and: The scheduled checks and reconciliations raise them.
page.findings.reconcile_statement: Reconcile a statement

page.history.history_of_subject: History of a subject
page.history.everything_that_happened: Everything that happened to it, oldest first, with the reads, exports and refusals in this trail.
page.history.its_events_oldest: Its events, oldest first. Your role does not see who read them.
page.history.id_of_order: The id of an order, a payment or any other subject
page.history.no_event_matches: No event matches
page.history.no_event_has: No event has this id as its subject. It may be another kind of id.
page.history.search_for_it: Search for it everywhere

page.holds.hold_stops_erasure: A hold stops the erasure, expiry and removal of what it covers, later events included.
page.holds.in_force: In force
page.holds.lifted: Lifted
page.holds.placed_by_on: "Placed by {{.Who}} on {{.Time}}."
page.holds.lifted_by_on: "Lifted by {{.Who}} on {{.Time}}."
page.holds.lift: Lift
page.holds.erasures_that_were: Erasures that were waiting for it go ahead at once.
page.holds.lift_hold: Lift the hold
page.holds.no_holds: No holds
page.holds.compliance_places_one: Compliance places one when a dispute, a lawsuit or an inspection begins.
page.holds.place_hold: Place a hold
page.holds.only_hold_on: Only a hold on an action takes dates.
page.holds.id_or_action: Id or action
page.holds.for_person_one: For a person, one identifier on each line.
page.holds.place_hold2: Place the hold

page.layout.skip_to_content: Skip to the content
page.layout.pages: Pages
page.layout.every_role: Every role
page.layout.trail: "trail {{.Name}}"
page.layout.sign_out: Sign out

page.lists.when: When
page.lists.what: What
page.lists.who: Who
page.lists.on: "On"
page.lists.outcome: Outcome
page.lists.record: Record
page.lists.for: for
page.lists.events: {one: "{{.N}} event", other: "{{.N}} events"}
page.lists.from: From
page.lists.to_inclusive: To, inclusive
page.lists.reason: Reason
page.lists.it_is_recorded: It is recorded with your name. Cite a case number, not a person.
page.lists.personal_data_is: Personal data is showing. This read and its reason are now in the trail.
page.lists.mask_it_again: Mask it again
page.lists.first_page: First page
page.lists.next_page: Next page

page.overview.any_id_cpf: Any id, CPF or e-mail
page.overview.search: Search
page.overview.activity_in_last: Activity in the last 90 days
page.overview.no_event_in: "No event in this period. To record the first, run this beside the server:"
page.overview.integrity: Integrity
page.overview.records_under_latest: records under the latest signed checkpoint
page.overview.last_verified_in: "Last verified in full on {{.Time}}, when it had {{.Size}} records."
page.overview.it_has_not: It has not been verified in full yet.
page.overview.attested_by: "Records up to {{.Last}} are attested by {{.Who}}."
page.overview.not_yet_attested: "Nothing is yet attested by {{.Who}}."
page.overview.later_records_rest: Later records rest on the operator's key alone.
page.overview.records_rest_on: The records rest on the operator's key alone until someone else keeps a checkpoint.
page.overview.verify_now: Verify now
page.overview.download_checkpoint: Download the checkpoint
page.overview.open_findings: Open findings
page.overview.see_all_findings: See all findings
page.overview.nothing_is_open: Nothing is open. Reconciling a statement is the way to find acts that have no event.
page.overview.auditors_questions: The auditor's questions
page.overview.what_did_this: What did this user do in the last 90 days?
page.overview.users_id: User's id
page.overview.what_happened_to: What happened to this order or payment?
page.overview.its_id: Its id
page.overview.who_could_approve: Who could approve more than this amount?
page.overview.month: Month
page.overview.what_did_support: What did support do on customers' behalf?
page.overview.every_act_that: Every act that came from support and names whom it was for.
page.overview.your_role_answers: Your role answers people's requests about their data.
page.overview.admin_reads_no: An admin reads no events. To read them, create a token with a role that does.
page.overview.your_role_only: Your role only records events, so there is nothing to see here. Ask an admin for a role that reads.

page.person.say_what_is: Say what is kept about a person, or erase their data. The records stay, masked, so every proof still holds.
page.person.persons_identifiers_one: The person's identifiers, one on each line
page.person.give_all_that: "Give all that you have: account id, CPF, e-mail, phone. Trilha does not link one to another."
page.person.see_what_is: See what is kept
page.person.pending_erasures: Erasures that are not complete
page.person.requested_by_on: "Requested by {{.Who}} on {{.Time}}."
page.person.erased: Erased
page.person.what_would_be: What would be erased
page.person.values: Values
page.person.events: Events
page.person.pseudonyms: Pseudonyms
page.person.deferred_erased_by: "Deferred: erased by itself when the obstacle ends"
page.person.beyond_erasures_reach: Beyond an erasure's reach
page.person.erase_for_good: Erase for good
page.person.nothing_has_changed: Nothing has changed yet. This cannot be undone.
page.person.what_each_identifier: What each identifier found
page.person.it_is_only: "It is only mentioned, in events of these ids. If one is the person's own account, add it:"
page.person.what_is_kept: What is kept
page.person.document_for_person: Document for the person
page.person.personal_data: Personal data
page.person.required_by_law: Required by law
page.person.nothing_under_these: Nothing, under these identifiers. Ask the person for others that they may have used.
page.person.automated_decisions: Automated decisions
page.person.who_read_their: Who read their data
page.person.erase_this_person: Erase this person
page.person.no_law_requires: No law requires keeping the events that moved money and have no retention rule.
page.person.see_what_would: See what would be erased

page.problem.you_may_not: You may not do that
page.problem.not_found: Not found
page.problem.that_did_not: That did not work
page.problem.go_to_overview: Go to the overview

page.reconcile.compare_trail_with: Compare the trail with what the bank, the ERP or the warehouse says ran, both ways.
page.reconcile.rows: {one: "{{.N}} row", other: "{{.N}} rows"}
page.reconcile.left_out_by: "{{.N}} left out by the row tests"
page.reconcile.matched: Matched
page.reconcile.no_period_was: No period was given, so every such act in the trail had to be in the statement.
page.reconcile.acts_that_had: "Acts that had to be in the statement:"
page.reconcile.billed_in_all: "{{.Billed}} billed in all, and {{.Unaccounted}} by {{.N}} jobs that no person accounts for."
page.reconcile.difference: Difference
page.reconcile.lines: Lines
page.reconcile.statement: Statement
page.reconcile.trail: Trail
page.reconcile.only_first_1: Only the first 1,000 of each kind are listed. The command trilha reconcile lists them all.
page.reconcile.record_of_this: The record of this run
page.reconcile.that_of_acts: That of the acts listed. It may end in *.
page.reconcile.pix_api_and: Pix API and BigQuery files need no columns.
page.reconcile.it_gives_period: It gives the period.
page.reconcile.more_options: More options
page.reconcile.statement_csv_xlsx: "The statement: CSV, xlsx, JSON or JSON Lines"
page.reconcile.compare: Compare

page.removals.record_leaves_log: A record leaves the log only by order of two people. Its seal stays, and every verification counts it.
page.removals.removed: Removed
page.removals.awaiting_second_person: Awaiting a second person
page.removals.proposed_by_on: "Proposed by {{.Who}} on {{.Time}}."
page.removals.approved_by_on: "Approved by {{.Who}} on {{.Time}}."
page.removals.approve: Approve
page.removals.read_records_first: Read the records first. This cannot be undone.
page.removals.remove_records_for: {one: "Remove {{.N}} record for good", other: "Remove {{.N}} records for good"}
page.removals.no_removals: No removals
page.removals.compliance_proposes_one: Compliance proposes one for a court order, or for personal data that got into the log itself. An ordinary request for erasure needs none.
page.removals.propose_removal: Propose a removal
page.removals.event_ids_one: Event ids, one on each line
page.removals.propose: Propose

page.search.share: Share
page.search.link_to_this: Link to this search
page.search.terms_in_it: The terms in it are encrypted. Whoever opens it must sign in, and sees only what their role allows.
page.search.export: Export
page.search.every_match_with: Every match, with personal data masked. The export is recorded.
page.search.spreadsheet_csv: Spreadsheet (CSV)
page.search.bundle_that_can: Bundle that can be verified offline
page.search.any_time: Any time
page.search.remove_this_filter: Remove this filter
page.search.filters: Filters
page.search.apply: Apply
page.search.clear_all: Clear all
page.search.event_has_exactly: "An event has exactly this id:"
page.search.found_as: Found as
page.search.no_match_so: No match so far
page.search.there_are_more: There are more records to look through. Go on to the next page, or narrow the period.
page.search.ids_must_be: Ids must be whole, and names are not searched. Try the account id, the CPF or the e-mail, or remove a filter.
page.search.your_role_reads: Your role reads one customer or subject at a time. Type its id, or the customer's CPF or e-mail.

page.sign_in.sign_in: Sign in
page.sign_in.everything_that_you: Everything that you read or do here is recorded under your name.
page.sign_in.sign_in_with: Sign in with your company account
page.sign_in.or: or
page.sign_in.token: Token
page.sign_in.admin_can_create: An admin can create one for you. The first is in the file owner.token, in the data folder.
page.sign_in.sign_in_with_token: Sign in with a token

page.story.story_of: The story of
page.story.acts: {one: "{{.N}} act", other: "{{.N}} acts"}
page.story.dossier: Dossier
page.story.one_file_to: "One file to send: a PDF of this story, and the records that prove it offline."
page.story.download_masked: Download, masked
page.story.download_with_personal: Download with personal data
page.story.only_this_act: Only this act
page.story.what_is_missing: What is missing
page.story.same_subject: On the same subject
page.story.all_its_acts: All its acts
page.story.its_history: Its history
page.story.checks: Checks
page.story.who_has_read: Who has read it
page.story.who_asked_what: Who asked, what the model proposed, what was shown, who approved and what ran.
page.story.id_of_event: The id of an event, flow, payment, job or trace
page.story.any_one_id: Any one id of the act will do. If you know only the customer, search for them and open one of their events.
page.story.records_show_contradictions: {one: "The records show {{.N}} contradiction", other: "The records show {{.N}} contradictions"}
page.story.nothing_it_has: Nothing that the rules ask of this act.
page.story.not_checked_beyond: Not checked beyond the fields that your role sees.
page.story.kind_of_id: Kind of id
page.story.any_kind: Any kind

page.tokens.give_each_program: Give each program and person their own. Revoking one also ends its sessions.
page.tokens.copy_new_token: Copy the new token now. It is never shown again.
page.tokens.revoked: Revoked
page.tokens.expired: Expired
page.tokens.created_by_on: "Created by {{.Who}} on {{.Day}}."
page.tokens.revoked_on: "Revoked on {{.Time}}."
page.tokens.it_never_expires: It never expires.
page.tokens.valid_until: "Valid until {{.Time}}."
page.tokens.actions: Actions
page.tokens.revoke: Revoke
page.tokens.you_are_signed: You are signed in with this token.
page.tokens.whatever_uses_it: Whatever uses it stops at once, and its name cannot be used again.
page.tokens.revoke2: "Revoke {{.Name}}"
page.tokens.create_token: Create a token
page.tokens.name: Name
page.tokens.handle_such_as: A handle such as payments-api, not an e-mail or CPF.
page.tokens.expires: Expires
page.tokens.never: Never
page.tokens.in_days: {one: "In {{.N}} day", other: "In {{.N}} days"}
page.tokens.only_these_actions: Only these actions
page.tokens.optional_one_on: Optional, one on each line.
page.tokens.roles: Roles
page.tokens.create: Create

page.values.open_record: Open the record
page.values.role: Role
page.values.permissions: Permissions
page.values.authenticated_by: Authenticated by
page.values.field: Field
page.values.before: Before
page.values.after: After
page.values.from: "from {{.Time}}"
page.values.until_before: "until before {{.Time}}"

page.verified.verification: Verification
page.verified.every_record_search: Every record, the search index and the vault agree with the signed checkpoint.
page.verified.keep_copy_of: Keep a copy of the data as it is, and tell whoever answers for security.
page.verified.first_bad_record: First bad record
page.verified.records_checked: Records checked
page.verified.expired: Expired
page.verified.removed_by_order: Removed by order
page.verified.origin: Origin
page.verified.this_is_server: This is the server checking itself. For a check that does not trust it, export a bundle from a search and run trilha verify on another machine.

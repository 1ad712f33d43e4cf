// Package trilha is the Go client of a Trilha server, with the types that the
// two exchange: the [Event] that an application records, and the receipts and
// entries that it gets.
//
// A [Client] never buffers. When [Client.Record] returns a receipt, the event is
// durable; otherwise the error says why not. Each event has its id before the
// first try, so the client can retry through an outage without recording it
// twice. Concurrent calls share requests, but never each other's refusals.
//
// [Client.Run] is for an act that must not happen unrecorded. To record in the
// same PostgreSQL transaction as the act itself, see package outbox.
//
// # Errors
//
//   - [RefusedEvent] tells that one event is at fault, and will be refused again.
//   - errors.Is(err, [ErrUnavailable]) tells an outage that outlasted the retries.
//   - A [*Problem] has the server's status and reason, such as a revoked token.
//   - A [*RecordError] has the events' ids, and whether they may have been recorded.
package trilha

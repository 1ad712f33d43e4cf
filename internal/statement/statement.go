// Package statement reads what a bank, an ERP or a warehouse says ran: CSV,
// xlsx, JSON and JSON Lines as people export them. It never guesses. What is
// ambiguous, empty or cut off is refused, with the line and the next step, and
// without the cell, which may be personal.
package statement

// ErrEmpty is the refusal of a statement with no row to compare.
var ErrEmpty = invalid("the statement has no rows, so it proves nothing; check the export's period, and any --row")

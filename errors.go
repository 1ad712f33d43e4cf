package trilha

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"syscall"
)

var (
	// ErrUnavailable matches an outage: a failed connection, or an answer of
	// 408, 429, 502, 503 or 504. The same call may succeed later.
	ErrUnavailable = errors.New("the server is unavailable")
	// ErrNotTrilha matches a success whose body is not the route's answer.
	ErrNotTrilha = errors.New("not what Trilha sends; check TRILHA_URL and any proxy in between")
	// ErrBadCheckpoint matches receipts that [Options.PublicKey] does not vouch for.
	ErrBadCheckpoint = errors.New("the checkpoint is not signed by the trail's public key, or does not cover the receipts; " +
		"check that the token and the key are of the same trail, and if they are, do not trust this server")
)

// A RecordError is the error of every call that records. It wraps the cause,
// such as a [*Problem] or a [*ConnectionError].
type RecordError struct {
	// EventIDs are those under which the events were sent, if they were.
	EventIDs []string
	// MaybeRecorded says that an answer was lost, so the trail has either all
	// the events or none. Sending them again, with EventIDs, settles it.
	MaybeRecorded bool
	Err           error
}

func (e *RecordError) Error() string { return e.Err.Error() }
func (e *RecordError) Unwrap() error { return e.Err }

// RefusedEvent reports whether err is the refusal of one event for what it
// holds, which sending it again will not change, and gives its position among
// the call's events. Any other error says nothing against the events.
func RefusedEvent(err error) (position int, ok bool) {
	problem, ok := errors.AsType[*Problem](err)
	if !ok || problem.Event == nil || problem.Status/100 != 4 || errors.Is(problem, ErrUnavailable) {
		return 0, false
	}
	return *problem.Event, true
}

// refuseEvent answers as the server would.
func refuseEvent(position, status int, detail string) error {
	return &RecordError{Err: &Problem{Title: http.StatusText(status), Status: status, Event: &position, Detail: fmt.Sprintf("event %d: %s", position, detail)}}
}

var outageStatuses = []int{http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}

// Is makes an outage match [ErrUnavailable].
func (p *Problem) Is(target error) bool {
	return target == ErrUnavailable && slices.Contains(outageStatuses, p.Status)
}

// A ConnectionError is a request that got no whole answer.
type ConnectionError struct {
	// URL is the server's. The request's own is left out, since a query may be personal.
	URL string
	// Connected says that the request may have reached the server.
	Connected bool
	Err       error
}

func (e *ConnectionError) Error() string {
	switch {
	case e.isUntrusted():
		return fmt.Sprintf("the certificate of %s is not trusted (%v); if a private authority issued it, add that one to this machine's trusted certificates", e.URL, e.Err)
	case errors.Is(e.Err, context.Canceled):
		return fmt.Sprintf("the call to %s was cancelled", e.URL)
	case errors.Is(e.Err, context.DeadlineExceeded):
		return fmt.Sprintf("%s did not answer in time; check the server's log", e.URL)
	case errors.Is(e.Err, syscall.ECONNREFUSED):
		return fmt.Sprintf(`nothing answers at %s; start the server with "trilha serve", or check TRILHA_URL`, e.URL)
	case errors.Is(e.Err, io.ErrUnexpectedEOF):
		return fmt.Sprintf(`the answer of %s broke off; try again, and if it recurs see the server's log and run "trilha verify"`, e.URL)
	default:
		return fmt.Sprintf("the connection to %s failed: %v", e.URL, e.Err)
	}
}

func (e *ConnectionError) Unwrap() error { return e.Err }

// Is makes it match [ErrUnavailable], unless waiting cannot help.
func (e *ConnectionError) Is(target error) bool {
	return target == ErrUnavailable && !e.isUntrusted() && !errors.Is(e.Err, context.Canceled)
}

func (e *ConnectionError) isUntrusted() bool {
	_, ok := errors.AsType[*tls.CertificateVerificationError](e.Err)
	return ok
}

// mayHaveActed reports whether the server may have done what a request that
// failed with err asked of it.
func mayHaveActed(err error) bool {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem.Status >= http.StatusInternalServerError
	}
	failed, ok := errors.AsType[*ConnectionError](err)
	return !ok || failed.Connected
}

package anchor

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"
)

// maxAnswerBytes has room for a long chain of certificates.
const maxAnswerBytes = 64 << 10

var client = &http.Client{
	Timeout: 30 * time.Second,
	// Only the configured address is ever called.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// post leaves the address out of its errors, since it may hold a password.
func post(ctx context.Context, address, mediaType string, body []byte) (status int, answer []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return 0, nil, errors.Unwrap(err)
	}
	request.Header.Set("Content-Type", mediaType)
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok && failure.Timeout() {
		return 0, nil, errors.New("it did not answer in time")
	} else if err != nil {
		return 0, nil, errors.Unwrap(err)
	}
	defer func() { _ = response.Body.Close() }() // It was only read.
	answer, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswerBytes))
	return response.StatusCode, answer, err
}

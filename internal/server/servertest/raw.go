package servertest

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// A Conn is for requests that net/http would not send as they are, or as slowly.
type Conn struct {
	net.Conn
	client  Client
	answers *bufio.Reader
}

// Dial connects to a server that speaks plain HTTP, until the test ends.
func (c Client) Dial() *Conn {
	c.T.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(c.URL, "http://"))
	Check(c.T, err)
	c.T.Cleanup(func() { _ = conn.Close() }) // The test may have closed it.
	// Only so that a server that never answers fails the test.
	Check(c.T, conn.SetDeadline(time.Now().Add(time.Minute)))
	return &Conn{conn, c, bufio.NewReader(conn)}
}

// StartAppend sends the head of POST /v1/events, for a body of that size.
func (c Client) StartAppend(size int, headers ...string) *Conn {
	c.T.Helper()
	conn := c.Dial()
	headers = append(headers, "Host: trilha", "Authorization: Bearer "+c.Token, fmt.Sprintf("Content-Length: %d", size))
	conn.Send("POST /v1/events HTTP/1.1\r\n" + strings.Join(headers, "\r\n") + "\r\n\r\n")
	return conn
}

// Send ends the test if the server does not take all of text.
func (c *Conn) Send(text string) {
	c.client.T.Helper()
	_, err := io.WriteString(c, text)
	Check(c.client.T, err)
}

// Answer waits for the next response.
func (c *Conn) Answer() Answer {
	c.client.T.Helper()
	resp, err := http.ReadResponse(c.answers, nil)
	Check(c.client.T, err)
	answer, err := readAnswer(c.client.T, "a raw request", resp)
	Check(c.client.T, err)
	return answer
}

//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/claypoole/claypoole/examples/internal/proctest"
)

func TestMain(m *testing.M) { proctest.Main(m, main) }

// A heldRequest has reached its handler, which is waiting for the body.
type heldRequest struct {
	server  *proctest.Process
	conn    net.Conn
	replies *bufio.Reader
}

func holdRequest(t *testing.T, bodySize int, args ...string) heldRequest {
	t.Helper()
	server := proctest.New(t, append(args, "-addr=127.0.0.1:0")...).Start()
	conn, err := net.Dial("tcp", strings.TrimSpace(server.Await(`127\.0\.0\.1:\d+\n`)))
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })

	fmt.Fprintf(conn, "POST /factor/red HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", bodySize)
	r := heldRequest{server, conn, bufio.NewReader(conn)}
	status, _ := r.readReply(t)
	require.Equal(t, http.StatusContinue, status)
	return r
}

func (r heldRequest) readReply(t *testing.T) (status int, body string) {
	t.Helper()
	resp, err := http.ReadResponse(r.replies, nil)
	require.NoError(t, err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return resp.StatusCode, string(data)
}

func TestSIGTERMFinishesRequestsBeforeThePoolStops(t *testing.T) {
	const numbers = "[360, 97]"
	r := holdRequest(t, len(numbers))
	r.server.Signal(syscall.SIGTERM)
	r.server.Await("stopping the HTTP server")

	fmt.Fprint(r.conn, numbers)
	status, body := r.readReply(t)
	assert.Equal(t, http.StatusOK, status)
	assert.JSONEq(t, "[[2,2,2,3,3,5], [97]]", body)

	r.server.RequireExit(0)
	assert.Contains(t, r.server.Stderr.String(), "stopping the pool")
}

func TestStopGivesUpAfterTheGracePeriod(t *testing.T) {
	const slow = "[18446744073709551557, 18446744073709551557, 18446744073709551557]" // a prime
	r := holdRequest(t, len(slow), "-grace=2s", "-workers=1")
	fmt.Fprint(r.conn, slow)
	r.server.Signal(syscall.SIGTERM)
	r.server.RequireExit(1)
	assert.Contains(t, r.server.Stderr.String(), "deadline exceeded")
}

func TestStalledBodyDoesNotUseUpTheGracePeriod(t *testing.T) {
	r := holdRequest(t, 1, "-grace=4s")
	r.server.Signal(syscall.SIGTERM)
	status, _ := r.readReply(t)
	assert.Equal(t, http.StatusRequestTimeout, status)
	r.server.RequireExit(0)
}

func TestBadArgumentsAreNamed(t *testing.T) {
	for arg, want := range map[string]string{
		"-tenants=red, blue": `-tenants "red, blue"`,
		"-tenants=":          `-tenants ""`,
		"-grace=0":           "must be positive",
		"8080":               `unexpected argument "8080"`,
	} {
		assert.Contains(t, proctest.New(t, "-addr=127.0.0.1:0", arg).Start().RequireExit(1).Stderr.String(), want)
	}
}

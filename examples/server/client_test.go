package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A pipeListener has one connection, in memory, so it works on the fake clock.
type pipeListener struct {
	conns chan net.Conn
	once  sync.Once
}

func (l *pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l *pipeListener) Close() error {
	l.once.Do(func() { close(l.conns) })
	return nil
}

func (*pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

// sendChunked serves s to one client, which asks for the factors of 6. The end
// of its body comes a moment after the array.
func sendChunked(t *testing.T, s *service) (net.Conn, *http.Server) {
	client, conn := net.Pipe()
	listener := &pipeListener{conns: make(chan net.Conn, 1)}
	listener.conns <- conn
	server := s.server()
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })

	fmt.Fprint(client, "POST /factor/red HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n3\r\n[6]\r\n")
	go fmt.Fprint(client, "0\r\n\r\n")
	synctest.Wait()
	return client, server
}

func TestWorkEndsWhenTheClientOfAChunkedBodyLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newTestService()
		defer s.pool.Pause()()
		client, _ := sendChunked(t, s)
		require.Equal(t, 1, s.pool.Stats().Waiting)

		client.Close()
		synctest.Wait()
		assert.EqualValues(t, 1, s.pool.Stats().Canceled)
	})
}

func TestSlowWorkDoesNotCountAgainstTheClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newTestService()
		time.AfterFunc(10*s.patience, s.pool.Pause())
		client, _ := sendChunked(t, s)

		resp, err := http.ReadResponse(bufio.NewReader(client), nil)
		require.NoError(t, err)
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		assert.JSONEq(t, "[[2,3]]", string(body))
	})
}

func TestUnreadReplyDoesNotUseUpTheGracePeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newTestService()
		_, server := sendChunked(t, s)
		time.Sleep(s.patience + time.Second)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.NoError(t, server.Shutdown(ctx))
	})
}

package claypoole_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

const pageSize = 256 << 10

// A pageServer gives a large page at /whole. At /stalled it gives the start of
// one, and then nothing.
type pageServer struct{ *httptest.Server }

func newPageServer(t *testing.T) pageServer {
	page, over := bytes.Repeat([]byte("x"), pageSize), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/whole" {
			_, _ = w.Write(page)
			return
		}
		_, _ = w.Write(page[:10])
		_ = http.NewResponseController(w).Flush()
		<-over
	}))
	t.Cleanup(func() {
		close(over)
		server.Close()
	})
	return pageServer{server}
}

// get gives the body of a response, unread.
func (s pageServer) get(ctx context.Context, path string) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+path, nil)
	if err != nil {
		return nil, err
	}
	resp, err := s.Client().Do(req)
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

// fetch is a task that gives a body, whatever its item.
func (s pageServer) fetch(path string) work[io.ReadCloser] {
	return func(ctx context.Context, _ io.ReadCloser) (io.ReadCloser, error) { return s.get(ctx, path) }
}

func bodySize(_ context.Context, body io.ReadCloser) (int64, error) {
	defer body.Close()
	return io.Copy(io.Discard, body)
}

func noBodies(n int) stream[io.ReadCloser] {
	return plainStream(slices.Values(make([]io.ReadCloser, n)))
}

func TestResponseCanBeReadAfterTheCall(t *testing.T) {
	server, bodies := newPageServer(t), map[string]io.ReadCloser{}
	ctx, _ := cancellable(t)
	for name, lend := range lenders {
		require.NoError(t, lend(ctx, func(ctx context.Context) (err error) {
			bodies[name], err = server.get(ctx, "/whole")
			return err
		}), name)
	}
	collectGarbage()
	for name, body := range bodies {
		size, err := bodySize(ctx, body)
		assert.NoError(t, err, name)
		assert.EqualValues(t, pageSize, size, name)
	}
}

func TestResponseThatStallsObeysTheCallersDeadline(t *testing.T) {
	server := newPageServer(t)
	readers := map[string]jobFunc{}
	for name, lend := range lenders {
		readers["after the call of "+name] = func(ctx context.Context) error {
			var body io.ReadCloser
			err := lend(ctx, func(ctx context.Context) (err error) {
				body, err = server.get(ctx, "/stalled")
				return err
			})
			if err == nil {
				_, err = bodySize(ctx, body)
			}
			return err
		}
	}
	for _, v := range variantsWith[io.ReadCloser](hasError | hasReader) {
		readers["in the stage after "+v.name] = func(ctx context.Context) error {
			p := cp.NewPool(2)
			bodies := v.call(stageArgs[io.ReadCloser]{ctx, p, noBodies(1), server.fetch("/stalled"), nil})
			_, err := cpiter.Collect(cp.PMapErr(ctx, p, bodySize, bodies.fallible()))
			return err
		}
	}

	// They all wait for the one deadline, while the collector runs.
	ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
	defer cancel()
	outcomes := map[string]chan error{}
	for name, read := range readers {
		outcome := make(chan error, 1)
		outcomes[name] = outcome
		go func() { outcome <- read(ctx) }()
	}
	time.Sleep(250 * time.Millisecond)
	collectGarbage()

	giveUp := time.Now().Add(patience)
	for name, outcome := range outcomes {
		select {
		case err := <-outcome:
			assert.ErrorIs(t, err, context.DeadlineExceeded, name)
		case <-time.After(max(time.Until(giveUp), 10*time.Millisecond)):
			t.Errorf("%s: the read is still blocked", name)
		}
	}
}

func TestResponsesBeforeAFailureArriveWhole(t *testing.T) {
	const bad = 20
	server := newPageServer(t)
	type page struct {
		number int
		body   io.ReadCloser
	}
	closePage := func(p page) { _ = p.body.Close() }
	eachRealCase(t, map[string]bool{"the fetch fails": true, "the read fails": false}, func(t *testing.T, fetchFails bool) {
		eachRealVariant(t, hasFallibleSource|isOrdered, func(t *testing.T, v variant[page]) {
			// No body is read until the failure has had time to spread.
			failed := make(chan struct{})
			fail := func() error {
				time.AfterFunc(10*time.Millisecond, func() { close(failed) })
				return errTask
			}
			fetch := func(ctx context.Context, p page) (_ page, err error) {
				if fetchFails && p.number == bad {
					return p, fail()
				}
				p.body, err = server.get(ctx, "/whole")
				return p, err
			}
			read := func(ctx context.Context, p page) (int64, error) {
				if p.number == bad {
					closePage(p)
					return 0, fail()
				}
				<-failed
				return bodySize(ctx, p.body)
			}

			ctx, _ := cancellable(t)
			src := plainStream(cpiter.Map(cpiter.Range(bad+5), func(i int) page { return page{number: i} }))
			pages := v.call(stageArgs[page]{ctx, cp.NewPool(4), src, fetch, []cp.Option{cp.OnDiscard(closePage)}})
			sizes, err := cpiter.Collect(cp.PMapErr(ctx, cp.NewPool(bad+1), read, pages.fallible(), cp.OnSkip(closePage)))
			assert.Same(t, errTask, err)
			assert.Equal(t, slices.Repeat([]int64{pageSize}, bad), sizes)
		})
	})
}

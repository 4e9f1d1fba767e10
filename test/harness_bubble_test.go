package claypoole_test

import (
	"context"
	"iter"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
)

// eachCase runs test on each case, in a bubble of its own.
func eachCase[C any](t *testing.T, cases map[string]C, test func(*testing.T, C)) {
	for name, c := range cases {
		runInBubble(t, name, func(t *testing.T) { test(t, c) })
	}
}

// eachPair is eachCase for every pair of cases.
func eachPair[A, B any](t *testing.T, as map[string]A, bs map[string]B, test func(*testing.T, A, B)) {
	for name, a := range as {
		t.Run(name, func(t *testing.T) {
			eachCase(t, bs, func(t *testing.T, b B) { test(t, a, b) })
		})
	}
}

// A taskGate holds tasks until the test lets them end.
type taskGate struct {
	started journal[int]
	pass    chan struct{}
	once    sync.Once
}

func newGate(t *testing.T) *taskGate {
	g := &taskGate{pass: make(chan struct{})}
	t.Cleanup(g.open)
	return g
}

func (g *taskGate) hold(id int) {
	g.started.add(id)
	<-g.pass
}

func (g *taskGate) task(id int) func() {
	return func() { g.hold(id) }
}

func (g *taskGate) job(id int) jobFunc {
	return func(context.Context) error {
		g.hold(id)
		return nil
	}
}

// fill submits n held tasks, numbered from 0, and lets those start that can.
func (g *taskGate) fill(t *testing.T, p *cp.Pool, n int) {
	t.Helper()
	for id := range n {
		require.NoError(t, p.Go(g.task(id)))
		synctest.Wait()
	}
}

// release lets one held task end.
func (g *taskGate) release() {
	g.pass <- struct{}{}
	synctest.Wait()
}

// open lets every task end, now and later.
func (g *taskGate) open() {
	g.once.Do(func() { close(g.pass) })
	synctest.Wait()
}

// occupy gives p n held tasks, and returns their gate.
func occupy(t *testing.T, p *cp.Pool, n int) *taskGate {
	t.Helper()
	gate := newGate(t)
	gate.fill(t, p, n)
	return gate
}

// A pendingCall is a call on another goroutine, which may be blocked.
type pendingCall struct {
	done chan struct{}
	err  error
}

// startCall calls f, and returns once it has ended or blocked.
func startCall(f func() error) *pendingCall {
	c := &pendingCall{done: make(chan struct{})}
	go func() {
		defer close(c.done)
		c.err = f()
	}()
	synctest.Wait()
	return c
}

func (c *pendingCall) returned() bool { return isClosed(c.done) }

func (c *pendingCall) wait() error {
	<-c.done
	return c.err
}

// isClosed reports whether ch is closed once the bubble has come to rest.
func isClosed(ch <-chan struct{}) bool {
	synctest.Wait()
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

// atRest gives what was added by the time the bubble came to rest.
func (j *journal[T]) atRest() []T {
	synctest.Wait()
	return j.all()
}

// runInBubble runs a subtest on synctest's clock. It fails if the test
// deadlocks or leaves a goroutine behind, so every test that uses it also shows
// that its stages end and that its idle pools hold nothing.
func runInBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		assert.NotPanics(t, func() { synctest.Test(t, test) })
	})
}

// start runs the stage on another goroutine, with its tasks held at gate.
func (stage stageForm) start(p *cp.Pool, src iter.Seq[int], gate *taskGate) *pendingCall {
	return startCall(func() error {
		return stage(p, src, func(_ context.Context, i int) { gate.hold(i) })
	})
}

// withinAnHour returns a context whose deadline ends a deadlock on the fake clock.
func withinAnHour(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	t.Cleanup(cancel)
	return ctx
}

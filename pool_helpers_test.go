//go:build go1.25

package claypoole_test

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// A poolError is compared by address, which shows that it arrived unwrapped.
type poolError struct{ text string }

func (e *poolError) Error() string { return e.text }

var (
	poolErrTask  error = &poolError{"the task failed"}
	poolErrCause error = &poolError{"the caller gave up"}
)

// A poolMaker makes one kind of pool.
type poolMaker func(size int, opts ...cp.PoolOption) *cp.Pool

// poolKinds are the ways to come by a pool with workers. All must behave alike.
var poolKinds = map[string]poolMaker{
	"root": cp.NewPool,
	"view": func(size int, opts ...cp.PoolOption) *cp.Pool {
		return cp.NewPool(size, opts...).WithPriority(3)
	},
	"subpool": func(size int, opts ...cp.PoolOption) *cp.Pool {
		return cp.NewPool(cp.Unlimited).NewSubpool(size, opts...)
	},
	"deep subpool": func(size int, opts ...cp.PoolOption) *cp.Pool {
		return cp.NewPool(100).NewSubpool(50).WithPriority(-1).NewSubpool(size, opts...)
	},
}

// poolSerial makes a serial pool. Only a subpool of one can take options.
func poolSerial(_ int, opts ...cp.PoolOption) *cp.Pool {
	if len(opts) == 0 {
		return cp.Serial()
	}
	return cp.Serial().NewSubpool(1, opts...)
}

// poolKindsAndSerial suits the tests in which no task blocks.
var poolKindsAndSerial = func() map[string]poolMaker {
	kinds := maps.Clone(poolKinds)
	kinds["serial"] = poolSerial
	return kinds
}()

// poolEach runs test on each case, in a bubble of its own. A bubble fails if
// it deadlocks, or if a goroutine outlives it.
func poolEach[C any](t *testing.T, cases map[string]C, test func(*testing.T, C)) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, c) })
		})
	}
}

// poolEachPair is poolEach for every pair of cases.
func poolEachPair[A, B any](t *testing.T, as map[string]A, bs map[string]B, test func(*testing.T, A, B)) {
	for name, a := range as {
		t.Run(name, func(t *testing.T) {
			poolEach(t, bs, func(t *testing.T, b B) { test(t, a, b) })
		})
	}
}

// A poolLog collects values from any goroutine.
type poolLog[T any] struct{ journal[T] }

// all gives what was added by the time the bubble came to rest.
func (l *poolLog[T]) all() []T {
	synctest.Wait()
	return l.journal.all()
}

// A poolGate holds tasks until the test lets them end.
type poolGate struct {
	started poolLog[int]
	pass    chan struct{}
	once    sync.Once
}

func poolNewGate(t *testing.T) *poolGate {
	g := &poolGate{pass: make(chan struct{})}
	t.Cleanup(g.open)
	return g
}

func (g *poolGate) hold(id int) {
	g.started.add(id)
	<-g.pass
}

func (g *poolGate) task(id int) func() {
	return func() { g.hold(id) }
}

func (g *poolGate) job(id int) poolJob {
	return func(context.Context) error {
		g.hold(id)
		return nil
	}
}

// fill submits n held tasks, numbered from 0, and lets those start that can.
func (g *poolGate) fill(t *testing.T, p *cp.Pool, n int) {
	t.Helper()
	for id := range n {
		require.NoError(t, p.Go(g.task(id)))
		synctest.Wait()
	}
}

// release lets one held task end.
func (g *poolGate) release() {
	g.pass <- struct{}{}
	synctest.Wait()
}

// open lets every task end, now and later.
func (g *poolGate) open() {
	g.once.Do(func() { close(g.pass) })
	synctest.Wait()
}

// poolOccupy gives p n held tasks, and returns their gate.
func poolOccupy(t *testing.T, p *cp.Pool, n int) *poolGate {
	t.Helper()
	gate := poolNewGate(t)
	gate.fill(t, p, n)
	return gate
}

// A poolGauge finds the greatest number of goroutines inside at once.
type poolGauge struct {
	mu           sync.Mutex
	inside, peak int
}

func (g *poolGauge) add(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inside += n
	g.peak = max(g.peak, g.inside)
}

// work stays inside until everything else that can run has done so.
func (g *poolGauge) work() {
	g.add(1)
	defer g.add(-1)
	time.Sleep(time.Millisecond)
}

// A poolCall is a call on another goroutine, which may be blocked.
type poolCall struct {
	done chan struct{}
	err  error
}

// poolStart calls f, and returns once it has ended or blocked.
func poolStart(f func() error) *poolCall {
	c := &poolCall{done: make(chan struct{})}
	go func() {
		defer close(c.done)
		c.err = f()
	}()
	synctest.Wait()
	return c
}

func (c *poolCall) returned() bool { return poolClosed(c.done) }

func (c *poolCall) wait() error {
	<-c.done
	return c.err
}

// poolClosed reports whether ch is closed once the bubble has come to rest.
func poolClosed(ch <-chan struct{}) bool {
	synctest.Wait()
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

// poolRecover calls f and returns the value that it panics with, if any.
func poolRecover(f func()) (value any) {
	defer func() { value = recover() }()
	f()
	return nil
}

// poolRaised returns the *PanicError that wait must panic with.
func poolRaised(t *testing.T, wait func() error) *cp.PanicError {
	t.Helper()
	raised, ok := poolRecover(func() { _ = wait() }).(*cp.PanicError)
	require.True(t, ok, "want a panic with a *PanicError")
	return raised
}

// poolEnded returns a context that has ended with poolErrCause.
func poolEnded() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	cancel(poolErrCause)
	return ctx
}

// poolInside runs f as a task of p and returns its error.
func poolInside(p *cp.Pool, f func() error) error {
	task, err := p.Submit(context.Background(), func(context.Context) error { return f() })
	if err != nil {
		return err
	}
	return task.Wait()
}

// poolQuiet keeps the panics that a test provokes out of the log.
func poolQuiet() cp.PoolOption { return cp.WithPanicHandler(func(*cp.PanicError) {}) }

func poolSucceed(context.Context) error { return nil }
func poolFail(context.Context) error    { return poolErrTask }
func poolPanic(context.Context) error   { panic("boom") }

func poolExit(context.Context) error {
	runtime.Goexit()
	return nil
}

// poolAwaitCancel is a task that runs until its context ends.
func poolAwaitCancel(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

// poolNever makes a task that must not run.
func poolNever(t *testing.T) poolJob {
	return func(context.Context) error {
		t.Error("a task ran that should not have")
		return nil
	}
}

// poolUpTo gives 0 to n-1.
func poolUpTo(n int) []int { return slices.Collect(cpiter.Range(n)) }

func poolSame(i int) int { return i }

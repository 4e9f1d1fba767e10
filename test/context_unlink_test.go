// A task that links its context to the caller's also cuts the links of contexts that have been collected.

package claypoole_test

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
)

// stallFinalizers keeps all finalizers from running until the test ends, as many busy goroutines do for a while.
func stallFinalizers(t *testing.T) {
	var stalled atomic.Bool
	over := t.Context().Done()
	runtime.SetFinalizer(new([64]byte), func(*[64]byte) {
		stalled.Store(true)
		<-over
	})
	require.True(t, onceCollected(stalled.Load))
}

// assertFewerLinks counts the links that use leaves on its context. Each has a goroutine, since the
// context is hand-written.
func assertFewerLinks(t *testing.T, limit int, use func(caller context.Context)) {
	t.Helper()
	caller, before := newHandWrittenContext(t), runtime.NumGoroutine()
	t.Cleanup(caller.end)
	use(caller)
	links := func() int { return runtime.NumGoroutine() - before }
	assert.True(t, onceCollected(func() bool { return links() < limit }), "%d links are left", links())
}

func TestContextsOfALongCallAreUnlinkedWhileFinalizersWait(t *testing.T) {
	const n = 60_000 // which makes about 240 links
	stallFinalizers(t)
	for _, name := range []string{"PMapErr(Seq)", "PRangeErr"} {
		var ran atomic.Int64
		var kept context.Context // which must not keep the later ones linked
		assertFewerLinks(t, 120, func(caller context.Context) {
			require.NoError(t, callForms[name](caller, cp.NewPool(1), n, func(ctx context.Context, i int) (int, error) {
				if count := ran.Add(1); count == 1000 {
					kept = ctx
				} else if count%5000 == 0 {
					runtime.GC()
				}
				return watchingTask(ctx, i)
			}))
		})
		runtime.KeepAlive(kept)
	}
}

func TestContextsOfShortCallsAreUnlinkedWhileFinalizersWait(t *testing.T) {
	const n = 1000
	stallFinalizers(t)
	for _, name := range []string{"PMapErr(Seq)", "PRangeErr", "Submit", "Group"} {
		assertFewerLinks(t, n/2, func(caller context.Context) {
			for i := range n {
				if i%200 == 0 {
					runtime.GC()
				}
				require.NoError(t, callForms[name](caller, cp.NewPool(1), 1, watchingTask))
			}
		})
	}
}

// A countedContext counts the calls of Value, which in a user's context might take a lock.
type countedContext struct {
	context.Context
	calls atomic.Int64
}

func (c *countedContext) Value(key any) any {
	c.calls.Add(1)
	return c.Context.Value(key)
}

func TestContextIsUnlinkedWithoutACallToItsCaller(t *testing.T) {
	const n = 200
	stallFinalizers(t)
	parent, _ := cancellable(t)
	over := &countedContext{Context: parent}
	for range n {
		require.NoError(t, callForms["Submit"](over, cp.Serial(), 1, watchingTask))
	}
	calls := over.calls.Load()
	runtime.GC()
	for range n {
		require.NoError(t, callForms["Submit"](parent, cp.Serial(), 1, watchingTask))
	}
	assert.Equal(t, calls, over.calls.Load())
}

func TestContextKeptFromALongCallEndsWithItsCaller(t *testing.T) {
	const n = 10_000
	for _, name := range []string{"PMapErr(Seq)", "PRangeErr"} {
		caller, cancel := cancellable(t)
		var kept context.Context
		var done <-chan struct{}
		told := make(chan struct{})
		require.NoError(t, callForms[name](caller, cp.NewPool(1), n, func(ctx context.Context, i int) (int, error) {
			switch {
			case i == 1000:
				kept, done = ctx, ctx.Done()
			case i == 2000:
				context.AfterFunc(ctx, func() { close(told) })
			case i%1000 == 0:
				runtime.GC()
			}
			return watchingTask(ctx, i)
		}))
		cancel(nil)
		received(t, done)
		received(t, told)
		runtime.KeepAlive(kept)
	}
}

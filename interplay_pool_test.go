//go:build go1.25

package claypoole_test

import (
	"context"
	"iter"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// interplayInTask runs f as a task of p, and waits for it.
func interplayInTask(t *testing.T, p *cp.Pool, f func()) {
	t.Helper()
	task, err := p.Submit(t.Context(), func(context.Context) error { f(); return nil })
	require.NoError(t, err)
	require.NoError(t, task.Wait())
}

// interplayFullPool returns a pool whose one slot is taken for an hour, and has no queue.
func interplayFullPool(t *testing.T) *cp.Pool {
	t.Helper()
	p := cp.NewPool(1, cp.WithQueueSize(0))
	require.NoError(t, p.Go(func() { time.Sleep(time.Hour) }))
	t.Cleanup(p.StopAndWait)
	return p
}

func TestInterplayAnIdleSubpoolsContextWakesItsSubmitter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		sub := interplayFullPool(t).NewSubpool(1, cp.WithContext(ctx)).NewSubpool(1)
		assert.ErrorIs(t, sub.Go(func() {}), cp.ErrPoolStopped)
		assert.Equal(t, time.Second, time.Since(start))
	})
}

func TestInterplayWaitLeavesABlockedGoCancellable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		g := interplayFullPool(t).NewGroup(ctx)
		go g.Go(func(context.Context) error { t.Error("it ran"); return nil })
		synctest.Wait()
		require.NoError(t, g.Wait())
		cancel()
		synctest.Wait()
		assert.ErrorIs(t, g.Wait(), context.Canceled)
	})
}

func TestInterplayABusyStageDoesNotStarveAQueueOfZero(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, start := cp.NewPool(2, cp.WithQueueSize(0)), time.Now()
		go cp.PDoseq(p, cpiter.Range(1000), func(int) { time.Sleep(time.Second) })
		synctest.Wait()
		interplayInTask(t, p, func() {})
		assert.Less(t, time.Since(start), 10*time.Second)
		p.StopAndWait()
	})
}

func TestInterplayAPoolsDoneChannelOutlivesThePool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		done := cp.NewPool(2, cp.WithContext(ctx)).NewSubpool(1).Context().Done()
		for range 5 {
			runtime.GC()
		}
		cancel()
		synctest.Wait()
		select {
		case <-done:
		default:
			t.Error("the channel is still open")
		}
	})
}

func TestInterplayABurstBesideAQuietStageLeavesFewGoroutines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const burst = 2000
		p, quiet, before := cp.NewPool(cp.Unlimited), make(chan int), runtime.NumGoroutine()
		defer close(quiet)
		go cp.PDoseq(p, cpiter.FromChan(quiet), func(int) {})
		synctest.Wait()
		var together sync.WaitGroup
		together.Add(burst)
		for range burst {
			require.NoError(t, p.Go(func() { together.Done(); together.Wait() }))
		}
		synctest.Wait()
		assert.Less(t, runtime.NumGoroutine()-before, burst/4)
	})
}

func TestInterplayATaskCanWaitOnItsOwnPool(t *testing.T) {
	const want = 3
	ways := map[string]func(t *testing.T, p *cp.Pool, count func()){
		"through an eager serial map": func(_ *testing.T, p *cp.Pool, count func()) {
			cp.PDoseq(p, interplayLater(func() iter.Seq[int] {
				return cp.PMap(cp.Serial(), interplaySame, cp.PMap(p, interplaySame, cpiter.Range(want)))
			}), func(int) { count() })
		},
		"through a serial task in a source": func(t *testing.T, p *cp.Pool, count func()) {
			cp.PDoseq(p, func(func(int) bool) {
				assert.NoError(t, cp.Serial().Go(func() { cp.PDoseq(p, cpiter.Range(want), func(int) { count() }) }))
			}, func(int) {})
		},
		"from a hook": func(t *testing.T, p *cp.Pool, count func()) {
			hook := func(int) { interplayInTask(t, p, count) }
			for range cp.PMap(p, interplaySame, cpiter.Range(want+1), cp.WithBuffer(9), cp.OnSkip(hook), cp.OnDiscard(hook)) {
				time.Sleep(time.Second)
				break
			}
		},
		"in a subpool's StopAndWait": func(t *testing.T, p *cp.Pool, count func()) {
			sub := p.NewSubpool(1)
			assert.NoError(t, sub.Go(count))
			assert.NoError(t, sub.NewSubpool(1).Go(count))
			_ = cp.PFor(sub, cp.PMap(p, interplaySame, cpiter.Range(1)), func(i int) int { count(); return i })
			sub.StopAndWait()
		},
	}
	for name, way := range ways {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var ran atomic.Int32
				p := cp.NewPool(1, cp.WithQueueSize(0))
				interplayInTask(t, p, func() { way(t, p, func() { ran.Add(1) }) })
				assert.EqualValues(t, want, ran.Load())
			})
		})
	}
}

// An interplayCounter counts how often it is asked whether it has ended.
type interplayCounter struct {
	context.Context
	asked *atomic.Int64
}

func (c interplayCounter) Err() error {
	c.asked.Add(1)
	return c.Context.Err()
}

func TestInterplayCancellingNestedWorkDoesNotMultiplyWithDepth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const depth = 8
		var (
			asked   atomic.Int64
			descend func(ctx context.Context, level int) error
		)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		p := cp.NewPool(2)
		descend = func(ctx context.Context, level int) error {
			if level == depth {
				asked.Store(0)
				cancel()
				return ctx.Err()
			}
			return cp.PDoseqErr(ctx, p, cpiter.Range(1), func(ctx context.Context, _ int) error { return descend(ctx, level+1) })
		}
		assert.ErrorIs(t, descend(interplayCounter{ctx, &asked}, 0), context.Canceled)
		assert.Less(t, asked.Load(), int64(100*depth))
	})
}

func TestInterplayNestedWorkLeavesAFreeSlotToOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const items = 50_000_000 // never reached, unless the slot stays empty
		var ran atomic.Bool
		p, gate, pulled := cp.NewPool(2), make(chan struct{}), 0
		require.NoError(t, p.Go(func() { <-gate }))
		interplayInTask(t, p, func() {
			cp.PDoseq(p, func(yield func(int) bool) {
				for ; pulled < items && !ran.Load() && yield(0); pulled++ {
					if pulled == 1000 {
						close(gate)
						assert.NoError(t, p.WithPriority(9).Go(func() { ran.Store(true) }))
					}
				}
			}, func(int) {}, cp.WithBuffer(256))
		})
		assert.Less(t, pulled, items)
	})
}

func TestInterplayStopAndWaitFromASourceIsAMistake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := cp.NewPool(1)
		cp.PDoseq(p, func(func(int) bool) { assert.Panics(t, p.StopAndWait) }, func(int) {})
	})
}

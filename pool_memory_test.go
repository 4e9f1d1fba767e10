//go:build go1.25

package claypoole_test

import (
	"context"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// poolHeap gives the size of the live heap once the bubble is at rest.
func poolHeap() int64 {
	synctest.Wait()
	runtime.GC()
	runtime.GC() // the first only ages what sync.Pools hold
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// poolGoroutines counts the goroutines in bubbles, once this one is at rest.
func poolGoroutines() int {
	synctest.Wait()
	return strings.Count(poolStacks(), "synctest bubble")
}

func poolStacks() string {
	dump := make([]byte, 1<<20)
	return string(dump[:runtime.Stack(dump, true)])
}

type poolPayload [1 << 10]byte

// poolTracked makes a value, and a function that reports whether it is gone.
func poolTracked() (payload *poolPayload, collected func() bool) {
	payload = new(poolPayload)
	ref := weak.Make(payload)
	return payload, func() bool {
		synctest.Wait()
		runtime.GC()
		return ref.Value() == nil
	}
}

func TestPoolHoldsNoGoroutineWhileIdle(t *testing.T) {
	poolEach(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		before := poolGoroutines()
		p := newPool(4, cp.WithContext(t.Context()))
		require.NoError(t, p.Context().Err())
		assert.Equal(t, before, poolGoroutines())
		for name, way := range poolWays {
			require.NoError(t, way(p, 10, func(int) { time.Sleep(time.Second) }))
			assert.Equal(t, before, poolGoroutines(), name)
		}
	})
}

func TestPoolGivesBackTheMemoryOfABurst(t *testing.T) {
	bursts := map[string]struct {
		tasks  int
		submit func(p *cp.Pool, i int, task func()) error
	}{
		"one priority": {1_000_000, func(p *cp.Pool, _ int, task func()) error { return p.Go(task) }},
		"many priorities": {100_000, func(p *cp.Pool, i int, task func()) error {
			return p.WithPriority(i).Go(task)
		}},
		"many subpools": {50_000, func(p *cp.Pool, _ int, task func()) error {
			return p.NewSubpool(1).Go(task)
		}},
	}
	for name, burst := range bursts {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				goroutines, heap := poolGoroutines(), poolHeap()
				p := cp.NewPool(1)
				gate := poolOccupy(t, p, 1)
				ran := 0
				task := func() { ran++ }
				for i := range burst.tasks {
					if err := burst.submit(p, i, task); err != nil {
						t.Fatal(err)
					}
				}
				require.Equal(t, burst.tasks, p.Stats().Waiting)

				gate.open()
				assert.Equal(t, burst.tasks, ran)
				assert.Equal(t, goroutines, poolGoroutines())
				assert.Less(t, poolHeap()-heap, int64(1<<20))
				runtime.KeepAlive(p)
			})
		})
	}
}

func TestPoolAllocatesNothingInProportionToItsSizes(t *testing.T) {
	poolEach(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		heap := poolHeap()
		p := newPool(1<<30, cp.WithQueueSize(1<<30))
		poolOccupy(t, p, 1)
		p.Resize(cp.Unlimited - 1)
		poolStages["PMap"].start(p, cpiter.Range(3), poolNewGate(t))
		assert.Less(t, poolHeap()-heap, int64(1<<20))
	})
}

func TestPoolReleasesATaskWhileOthersRun(t *testing.T) {
	poolEach(t, poolOffers, func(t *testing.T, offer poolOffer) {
		p := cp.NewPool(1)
		gate := poolOccupy(t, p, 1)
		payload, collected := poolTracked()
		require.NoError(t, offer(t.Context(), p, poolKeeping(payload)))
		gate.fill(t, p, 2)
		assert.False(t, collected())

		gate.release()
		assert.True(t, collected())
	})
}

// poolKeeping makes a task that refers to payload.
func poolKeeping(payload *poolPayload) poolJob {
	return func(context.Context) error {
		payload[0]++
		return nil
	}
}

func TestFutureReleasesItsTaskOnceSettled(t *testing.T) {
	poolEach(t, poolSubmitters, func(t *testing.T, submit poolSubmitter) {
		p := cp.NewPool(1)
		payload, collected := poolTracked()
		finished := submit.must(t, p, poolKeeping(payload))
		assert.True(t, collected(), "after it has run")

		poolOccupy(t, p, 2)
		payload, collected = poolTracked()
		cancelled := submit.must(t, p, poolKeeping(payload))
		cancelled.Cancel()
		assert.True(t, collected(), "after it was cancelled in the queue")
		assert.NoError(t, finished.Wait())
		assert.Error(t, cancelled.Wait())
	})
}

func TestPoolKeepsNoIdleSubpool(t *testing.T) {
	uses := map[string]func(*cp.Pool) error{
		"unused":  func(*cp.Pool) error { return nil },
		"Go":      func(sub *cp.Pool) error { return sub.Go(func() {}) },
		"stage":   func(sub *cp.Pool) error { return poolWays["PMap"](sub, 3, func(int) {}) },
		"group":   func(sub *cp.Pool) error { return poolWays["group"](sub, 3, func(int) {}) },
		"subpool": func(sub *cp.Pool) error { return sub.NewSubpool(1).Go(func() {}) },
		"stopped": func(sub *cp.Pool) error { return sub.Shutdown(context.Background()) },
		"Context": func(sub *cp.Pool) error {
			_ = sub.Context().Done()
			return sub.Go(func() {})
		},
	}
	poolEach(t, uses, func(t *testing.T, use func(*cp.Pool) error) {
		parent := cp.NewPool(2, cp.WithContext(t.Context()))
		poolOccupy(t, parent, 1)

		// The subpool keeps its handler, and the handler keeps the payload.
		payload, collected := poolTracked()
		job := poolKeeping(payload)
		require.NoError(t, use(parent.NewSubpool(1, cp.WithPanicHandler(func(*cp.PanicError) { _ = job(t.Context()) }))))
		assert.True(t, collected())
		runtime.KeepAlive(parent)
	})
}

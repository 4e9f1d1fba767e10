//go:build go1.25

package claypoole_test

import (
	"context"
	"slices"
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

// A poolAbortable makes a pool, and a function that ends it once the bubble
// is at rest.
type poolAbortable func(newPool poolMaker, size int, opts ...cp.PoolOption) (p *cp.Pool, end func())

func poolEndedBy(end func(*cp.Pool)) poolAbortable {
	return func(newPool poolMaker, size int, opts ...cp.PoolOption) (*cp.Pool, func()) {
		p := newPool(size, opts...)
		return p, func() {
			synctest.Wait()
			end(p)
		}
	}
}

var (
	poolAborts = map[string]poolAbortable{
		"Shutdown": poolEndedBy(func(p *cp.Pool) { _ = p.Shutdown(poolEnded()) }),
		"WithContext": func(newPool poolMaker, size int, opts ...cp.PoolOption) (*cp.Pool, func()) {
			ctx, cancel := context.WithCancelCause(context.Background())
			return newPool(size, append(opts, cp.WithContext(ctx))...), func() {
				synctest.Wait()
				cancel(poolErrCause)
			}
		},
	}
	poolEndings = poolMerge(poolAborts, map[string]poolAbortable{
		"Stop": poolEndedBy(func(p *cp.Pool) { p.Stop() }),
	})
)

func TestPoolRefusesEveryFormOnceEnded(t *testing.T) {
	poolEachPair(t, poolKindsAndSerial, poolEndings, func(t *testing.T, newPool poolMaker, ending poolAbortable) {
		p, end := ending(newPool, 2)
		assert.False(t, p.Stopped())
		end()
		assert.True(t, p.Stopped())

		for name, offer := range poolOffers {
			assert.ErrorIs(t, offer(t.Context(), p, poolNever(t)), cp.ErrPoolStopped, name)
		}
		for name, stage := range poolStages {
			for _, items := range []int{0, 3} {
				err := stage(p, cpiter.Range(items), func(context.Context, int) { t.Error(name, "ran a task") })
				assert.ErrorIs(t, err, cp.ErrPoolStopped, name)
			}
		}
		assert.Equal(t, cp.Stats{Rejected: uint64(len(poolOffers) + 2*len(poolStages))}, poolCounts(p))
		assert.True(t, poolClosed(p.Stop()))
		assert.True(t, poolClosed(p.Context().Done()))
	})
}

func TestPoolStopLetsAcceptedTasksFinish(t *testing.T) {
	poolEachPair(t, poolKinds, poolOffers, func(t *testing.T, newPool poolMaker, offer poolOffer) {
		p, gate := newPool(1), poolNewGate(t)
		for id := range 3 {
			require.NoError(t, offer(t.Context(), p, func(ctx context.Context) error {
				gate.hold(id)
				assert.NoError(t, ctx.Err())
				return nil
			}))
		}
		first, second := p.Stop(), p.Stop()
		shutdown := poolStart(func() error { return p.Shutdown(t.Context()) })
		stopAndWait := poolStart(func() error { return poolPanicAsError(p.StopAndWait) })

		ends := []<-chan struct{}{first, second, shutdown.done, stopAndWait.done, p.Context().Done()}
		for range 3 {
			require.False(t, slices.ContainsFunc(ends, poolClosed))
			gate.release()
		}
		for i, end := range ends {
			assert.True(t, poolClosed(end), i)
		}
		assert.NoError(t, shutdown.err)
		assert.NoError(t, stopAndWait.err)
	})
}

func TestPoolEndWakesBlockedSubmitters(t *testing.T) {
	poolEachPair(t, poolKinds, poolEndings, func(t *testing.T, newPool poolMaker, ending poolAbortable) {
		p, end := ending(newPool, 1, cp.WithQueueSize(1))
		var calls []*poolCall
		for _, target := range []*cp.Pool{p, p.NewSubpool(1), p.NewSubpool(1).NewSubpool(1, cp.WithQueueSize(0))} {
			gate := poolNewGate(t)
			for target.TryGo(gate.task(0)) == nil {
				synctest.Wait()
			}
			for _, offer := range poolWaitingOffers {
				calls = append(calls, poolStart(func() error { return offer(t.Context(), target, poolNever(t)) }))
			}
		}

		end()
		for _, call := range calls {
			require.True(t, call.returned())
			assert.ErrorIs(t, call.err, cp.ErrPoolStopped)
		}
	})
}

func TestPoolAbortSkipsWaitingTasksAndCancelsRunningOnes(t *testing.T) {
	poolEachPair(t, poolKinds, poolAborts, func(t *testing.T, newPool poolMaker, abortable poolAbortable) {
		p, abort := abortable(newPool, 1)
		cleanUp := poolNewGate(t)
		running := poolSubmit(t, p, func(ctx context.Context) error {
			<-ctx.Done()
			cleanUp.hold(0)
			return context.Cause(ctx)
		})
		require.NoError(t, p.Go(func() { t.Error("a waiting task ran") }))
		var waiting []poolHandle
		for _, submit := range poolSubmitters {
			waiting = append(waiting, submit.must(t, p.WithPriority(len(waiting)), poolNever(t)))
		}

		abort()
		for _, handle := range waiting {
			require.True(t, poolClosed(handle.Done()))
			assert.ErrorIs(t, handle.Wait(), cp.ErrPoolStopped)
			assert.ErrorIs(t, handle.Wait(), poolErrCause)
		}
		assert.True(t, poolClosed(p.Context().Done()))
		assert.False(t, poolClosed(p.Stop()), "a task is still running")

		cleanUp.open()
		assert.ErrorIs(t, running.Wait(), cp.ErrPoolStopped)
		assert.True(t, poolClosed(p.Stop()))
		assert.Equal(t, cp.Stats{Submitted: 6, Failed: 1, Canceled: 5}, poolCounts(p))
	})
}

func TestPoolShutdownIsGracefulUntilItsDeadline(t *testing.T) {
	poolEach(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		p := newPool(1)
		require.NoError(t, p.Go(func() { time.Sleep(time.Second) }))
		stubborn := poolOccupy(t, p, 2)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()

		start := time.Now()
		assert.ErrorIs(t, p.Shutdown(ctx), context.DeadlineExceeded)
		assert.Equal(t, time.Minute, time.Since(start))
		stubborn.open()
		assert.Equal(t, []int{0}, stubborn.started.all())
	})
}

func TestPoolOnAnEndedContextIsStoppedFromTheStart(t *testing.T) {
	poolEach(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		p := newPool(1, cp.WithContext(poolEnded()))
		err := p.Go(func() { t.Error("the task ran") })
		assert.ErrorIs(t, err, cp.ErrPoolStopped)
		assert.ErrorIs(t, err, poolErrCause)
	})
}

func TestPoolContextCarriesTheValuesItWasGiven(t *testing.T) {
	type key struct{}
	poolEach(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		p := newPool(1, cp.WithContext(context.WithValue(t.Context(), key{}, "value")))
		assert.Equal(t, "value", p.Context().Value(key{}))
		assert.Equal(t, "value", p.NewSubpool(1).Context().Value(key{}))
	})
}

func TestPoolStopFromATaskAwaitsThatTask(t *testing.T) {
	poolEach(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		p, gate := newPool(1), poolNewGate(t)
		var stopped <-chan struct{}
		poolStart(func() error {
			return p.Go(func() {
				stopped = p.Stop()
				gate.hold(0)
			})
		})
		assert.False(t, poolClosed(stopped))
		gate.open()
		assert.True(t, poolClosed(stopped))
	})
}

func TestPoolRunsOrRefusesEachTaskThatRacesStop(t *testing.T) {
	poolEachPair(t, poolKindsAndSerial, poolQueueSizes, func(t *testing.T, newPool poolMaker, queue int) {
		for round := range 20 {
			p := newPool(2, cp.WithQueueSize(queue))
			var accepted, ran atomic.Int32
			job := poolJobOf(func(last int) {
				if int(ran.Add(1)) == last {
					p.Stop()
				}
			}, round+1)
			var callers sync.WaitGroup
			for _, name := range []string{"Go", "Submit", "Pool.Submit"} {
				callers.Go(func() {
					for poolOffers[name](t.Context(), p, job) == nil {
						accepted.Add(1)
					}
					p.StopAndWait()
				})
			}
			if round%2 == 1 {
				callers.Go(p.StopAndWait)
			}
			callers.Wait()

			n := uint64(accepted.Load())
			require.Equal(t, accepted.Load(), ran.Load())
			require.Equal(t, cp.Stats{Submitted: n, Succeeded: n, Rejected: 3}, poolCounts(p))
		}
	})
}

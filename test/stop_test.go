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
	"github.com/claypoole/claypoole/lazy"
)

// An endableMaker makes a pool, and a function that ends it once the bubble
// is at rest.
type endableMaker func(newPool poolMaker, size int, opts ...cp.PoolOption) (p *cp.Pool, end func())

func endedBy(end func(*cp.Pool)) endableMaker {
	return func(newPool poolMaker, size int, opts ...cp.PoolOption) (*cp.Pool, func()) {
		p := newPool(size, opts...)
		return p, func() {
			synctest.Wait()
			end(p)
		}
	}
}

var (
	poolAborts = map[string]endableMaker{
		"Shutdown": endedBy(func(p *cp.Pool) { _ = p.Shutdown(endedContext()) }),
		"WithContext": func(newPool poolMaker, size int, opts ...cp.PoolOption) (*cp.Pool, func()) {
			ctx, cancel := context.WithCancelCause(context.Background())
			return newPool(size, append(opts, cp.WithContext(ctx))...), func() {
				synctest.Wait()
				cancel(errCause)
			}
		},
	}
	poolEndings = union(poolAborts, map[string]endableMaker{
		"Stop": endedBy(func(p *cp.Pool) { p.Stop() }),
	})
)

func TestPoolRefusesEveryFormOnceEnded(t *testing.T) {
	eachPair(t, poolKindsAndSerial, poolEndings, func(t *testing.T, newPool poolMaker, ending endableMaker) {
		p, end := ending(newPool, 2)
		assert.False(t, p.Stopped())
		end()
		assert.True(t, p.Stopped())

		for name, offer := range offerForms {
			assert.ErrorIs(t, offer(t.Context(), p, forbiddenJob(t)), cp.ErrPoolStopped, name)
		}
		for name, stage := range stageForms {
			for _, items := range []int{0, 3} {
				err := stage(p, cpiter.Range(items), func(context.Context, int) { t.Error(name, "ran a task") })
				assert.ErrorIs(t, err, cp.ErrPoolStopped, name)
			}
		}
		assert.Equal(t, cp.Stats{Rejected: uint64(len(offerForms) + 2*len(stageForms))}, countsOf(p))
		assert.True(t, isClosed(p.Stop()))
		assert.True(t, isClosed(p.Context().Done()))
	})
}

func TestPoolStopLetsAcceptedTasksFinish(t *testing.T) {
	eachPair(t, poolKinds, offerForms, func(t *testing.T, newPool poolMaker, offer offerForm) {
		p, gate := newPool(1), newGate(t)
		for id := range 3 {
			require.NoError(t, offer(t.Context(), p, func(ctx context.Context) error {
				gate.hold(id)
				assert.NoError(t, ctx.Err())
				return nil
			}))
		}
		first, second := p.Stop(), p.Stop()
		shutdown := startCall(func() error { return p.Shutdown(t.Context()) })
		stopAndWait := startCall(func() error { return panicAsError(p.StopAndWait) })

		ends := []<-chan struct{}{first, second, shutdown.done, stopAndWait.done, p.Context().Done()}
		for range 3 {
			require.False(t, slices.ContainsFunc(ends, isClosed))
			gate.release()
		}
		for i, end := range ends {
			assert.True(t, isClosed(end), i)
		}
		assert.NoError(t, shutdown.err)
		assert.NoError(t, stopAndWait.err)
	})
}

func TestPoolEndWakesBlockedSubmitters(t *testing.T) {
	eachPair(t, poolKinds, poolEndings, func(t *testing.T, newPool poolMaker, ending endableMaker) {
		p, end := ending(newPool, 1, cp.WithQueueSize(1))
		var calls []*pendingCall
		for _, target := range []*cp.Pool{p, p.NewSubpool(1), p.NewSubpool(1).NewSubpool(1, cp.WithQueueSize(0))} {
			gate := newGate(t)
			for target.TryGo(gate.task(0)) == nil {
				synctest.Wait()
			}
			for _, offer := range waitingOffers {
				calls = append(calls, startCall(func() error { return offer(t.Context(), target, forbiddenJob(t)) }))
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
	eachPair(t, poolKinds, poolAborts, func(t *testing.T, newPool poolMaker, abortable endableMaker) {
		p, abort := abortable(newPool, 1)
		cleanUp := newGate(t)
		running := mustSubmit(t, p, func(ctx context.Context) error {
			<-ctx.Done()
			cleanUp.hold(0)
			return context.Cause(ctx)
		})
		require.NoError(t, p.Go(func() { t.Error("a waiting task ran") }))
		var waiting []taskHandle
		for _, submit := range submitForms {
			waiting = append(waiting, submit.must(t, p.WithPriority(len(waiting)), forbiddenJob(t)))
		}

		abort()
		for _, handle := range waiting {
			require.True(t, isClosed(handle.Done()))
			assert.ErrorIs(t, handle.Wait(), cp.ErrPoolStopped)
			assert.ErrorIs(t, handle.Wait(), errCause)
		}
		assert.True(t, isClosed(p.Context().Done()))
		assert.False(t, isClosed(p.Stop()), "a task is still running")

		cleanUp.open()
		assert.ErrorIs(t, running.Wait(), cp.ErrPoolStopped)
		assert.True(t, isClosed(p.Stop()))
		assert.Equal(t, cp.Stats{Submitted: 6, Failed: 1, Canceled: 5}, countsOf(p))
	})
}

func TestPoolShutdownIsGracefulUntilItsDeadline(t *testing.T) {
	eachCase(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		p := newPool(1)
		require.NoError(t, p.Go(func() { time.Sleep(time.Second) }))
		stubborn := occupy(t, p, 2)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()

		start := time.Now()
		assert.ErrorIs(t, p.Shutdown(ctx), context.DeadlineExceeded)
		assert.Equal(t, time.Minute, time.Since(start))
		stubborn.open()
		assert.Equal(t, []int{0}, stubborn.started.atRest())
	})
}

func TestPoolOnAnEndedContextIsStoppedFromTheStart(t *testing.T) {
	eachCase(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		p := newPool(1, cp.WithContext(endedContext()))
		err := p.Go(func() { t.Error("the task ran") })
		assert.ErrorIs(t, err, cp.ErrPoolStopped)
		assert.ErrorIs(t, err, errCause)
	})
}

func TestPoolContextCarriesTheValuesItWasGiven(t *testing.T) {
	type key struct{}
	eachCase(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		p := newPool(1, cp.WithContext(context.WithValue(t.Context(), key{}, "value")))
		assert.Equal(t, "value", p.Context().Value(key{}))
		assert.Equal(t, "value", p.NewSubpool(1).Context().Value(key{}))
	})
}

func TestPoolStopFromATaskAwaitsThatTask(t *testing.T) {
	eachCase(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		p, gate := newPool(1), newGate(t)
		var stopped <-chan struct{}
		startCall(func() error {
			return p.Go(func() {
				stopped = p.Stop()
				gate.hold(0)
			})
		})
		assert.False(t, isClosed(stopped))
		gate.open()
		assert.True(t, isClosed(stopped))
	})
}

func TestPoolRunsOrRefusesEachTaskThatRacesStop(t *testing.T) {
	eachPair(t, poolKindsAndSerial, queueSizes, func(t *testing.T, newPool poolMaker, queue int) {
		for round := range 20 {
			p := newPool(2, cp.WithQueueSize(queue))
			var accepted, ran atomic.Int32
			job := jobOf(func(last int) {
				if int(ran.Add(1)) == last {
					p.Stop()
				}
			}, round+1)
			var callers sync.WaitGroup
			for _, name := range []string{"Go", "Submit", "Pool.Submit"} {
				callers.Go(func() {
					for offerForms[name](t.Context(), p, job) == nil {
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
			require.Equal(t, cp.Stats{Submitted: n, Succeeded: n, Rejected: 3}, countsOf(p))
		}
	})
}

func TestPoolStopLetsABegunStageRunToItsEnd(t *testing.T) {
	eachPair(t, poolKinds, stageForms, func(t *testing.T, newPool poolMaker, stage stageForm) {
		p, gate := newPool(2), newGate(t)
		items := make(chan int)
		call := stage.start(p, cpiter.FromChan(items), gate)
		gate.open()

		stopped := p.Stop()
		for i := range 20 {
			require.False(t, isClosed(stopped), "the stage is idle, but not over")
			items <- i
		}
		close(items)
		assert.NoError(t, call.wait())
		assert.ElementsMatch(t, upTo(20), gate.started.atRest())
		assert.True(t, isClosed(stopped))
	})
}

func TestPoolStopNeedsNoReaderForAnEagerStage(t *testing.T) {
	eachCase(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		p := newPool(2)
		results := cp.PMap(p, itself, cp.PMap(p, itself, cpiter.Range(1000)))
		p.StopAndWait()
		assert.EqualValues(t, 2000, p.Stats().Succeeded)
		assert.Equal(t, upTo(1000), slices.Collect(results))
	})
}

func TestPoolStopRefusesALazyStageNotYetBegun(t *testing.T) {
	eachCase(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		p := newPool(2)
		results := lazy.PMap(p, itself, cpiter.Range(3))
		assert.Equal(t, upTo(3), slices.Collect(results))
		assert.True(t, isClosed(p.Stop()))
		assert.ErrorIs(t, panicAsError(func() { _ = slices.Collect(results) }), cp.ErrPoolStopped)
	})
}

func TestPoolStopEndsOnceTheReaderBreaks(t *testing.T) {
	forms := map[string]mapFunc[int]{"eager": cp.PMap[int, int], "lazy": lazy.PMap[int, int]}
	eachPair(t, poolKinds, forms, func(t *testing.T, newPool poolMaker, form mapFunc[int]) {
		p := newPool(2)
		for i := range form(p, itself, cpiter.Count()) {
			require.False(t, isClosed(p.Stop()))
			if i == 3 {
				break
			}
		}
		assert.True(t, isClosed(p.Stop()))
	})
}

func TestPoolRefusedStageStopsTheStageThatFeedsIt(t *testing.T) {
	eachCase(t, stageForms, func(t *testing.T, stage stageForm) {
		upstream, stopped := cp.NewPool(2), cp.NewPool(2)
		stopped.Stop()
		feed := cp.PMap(upstream, itself, cpiter.Count(), cp.WithBacklog(4))

		assert.ErrorIs(t, stage.start(stopped, feed, newGate(t)).wait(), cp.ErrPoolStopped)
		assert.True(t, isClosed(upstream.Stop()))
	})
}

func TestPoolAbortEndsARunningStageWithAnError(t *testing.T) {
	eachPair(t, poolAborts, stageForms, func(t *testing.T, abortable endableMaker, stage stageForm) {
		for kind, newPool := range poolKinds {
			p, abort := abortable(newPool, 2)
			cleanUp := newGate(t)
			call := startCall(func() error {
				return stage(p, cpiter.Count(), func(ctx context.Context, i int) {
					<-ctx.Done()
					cleanUp.hold(i)
				})
			})

			abort()
			assert.False(t, call.returned(), kind)
			cleanUp.open()
			assert.ErrorIs(t, call.wait(), cp.ErrPoolStopped, kind)
			assert.ErrorIs(t, call.wait(), errCause, kind)
			assert.ElementsMatch(t, []int{0, 1}, cleanUp.started.atRest(), kind)
			assert.True(t, isClosed(p.Stop()), kind)
		}
	})
}

func TestPoolAbortEndsAnIdleStage(t *testing.T) {
	eachPair(t, poolAborts, stageForms, func(t *testing.T, abortable endableMaker, stage stageForm) {
		p, abort := abortable(cp.NewPool, 2)
		call := stage.start(p.NewSubpool(1), cpiter.FromChan(make(chan int)), newGate(t))

		abort()
		require.True(t, call.returned())
		assert.ErrorIs(t, call.err, cp.ErrPoolStopped)
	})
}

func TestPoolAbortFromATaskEndsItsStage(t *testing.T) {
	eachPair(t, poolKindsAndSerial, stageForms, func(t *testing.T, newPool poolMaker, stage stageForm) {
		p := newPool(1)
		var ran journal[int]
		err := stage(p, cpiter.Range(10), func(_ context.Context, i int) {
			ran.add(i)
			if i == 2 {
				assert.Error(t, p.Shutdown(endedContext()))
			}
		})
		assert.ErrorIs(t, err, cp.ErrPoolStopped)
		assert.Equal(t, upTo(3), ran.atRest())
	})
}

func TestPoolAbortEndsAStageThatNobodyReads(t *testing.T) {
	eachCase(t, poolAborts, func(t *testing.T, abortable endableMaker) {
		p, abort := abortable(cp.NewPool, 2)
		results := cp.PMap(p, itself, cpiter.Count(), cp.WithBacklog(4))

		abort()
		assert.True(t, isClosed(p.Stop()))
		assert.ErrorIs(t, panicAsError(func() { _ = slices.Collect(results) }), cp.ErrPoolStopped)
	})
}

func TestPoolWhoseTaskCancelsItsContextStartsNothingMore(t *testing.T) {
	ways := union(waitWays, map[string]waitWay{"Go": func(p *cp.Pool, n int, body func(int)) error {
		for i := range n {
			_ = p.Go(func() { body(i) })
		}
		return nil
	}})
	eachCase(t, ways, func(t *testing.T, way waitWay) {
		captureSlog(t) // A refusal crosses the stages of a plain chain as a panic.
		ctx, cancel := context.WithCancel(t.Context())
		p := cp.NewPool(1, cp.WithContext(ctx))
		require.NoError(t, p.Go(func() {
			time.Sleep(time.Second)
			cancel()
		}))
		var ran journal[int]
		_ = way(p, 1000, ran.add)
		<-p.Stop()
		assert.Zero(t, ran.count())
	})
}

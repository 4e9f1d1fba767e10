package claypoole_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

func TestPoolQueueIsUnlimitedByDefault(t *testing.T) {
	eachCase(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		const n = 5000
		p := newPool(1)
		gate := occupy(t, p, 1)
		for id := 1; id < n; id++ {
			require.NoError(t, p.TryGo(gate.task(id)))
		}
		gate.open()
		assert.Equal(t, upTo(n), gate.started.atRest())
	})
}

func TestPoolTryFormsRefuseOnlyWhenTheQueueIsFull(t *testing.T) {
	eachPair(t, poolKinds, queueSizes, func(t *testing.T, newPool poolMaker, queue int) {
		for name, offer := range tryOffers {
			p, gate := newPool(2, cp.WithQueueSize(queue)), newGate(t)
			for id := range 2 + queue {
				require.NoError(t, offer(t.Context(), p, gate.job(id)), name)
			}
			assert.ErrorIs(t, offer(t.Context(), p, forbiddenJob(t)), cp.ErrQueueFull, name)

			gate.release()
			assert.NoError(t, offer(t.Context(), p, gate.job(2+queue)), name)
			assert.ErrorIs(t, offer(t.Context(), p, forbiddenJob(t)), cp.ErrQueueFull, name)
		}
	})
}

func TestPoolBlockedSubmittersEnterInOrder(t *testing.T) {
	eachPair(t, poolKinds, queueSizes, func(t *testing.T, newPool poolMaker, queue int) {
		p := newPool(1, cp.WithQueueSize(queue))
		gate := occupy(t, p, 1+queue)
		var calls []*pendingCall
		for _, offer := range waitingOffers {
			job := gate.job(1 + queue + len(calls))
			calls = append(calls, startCall(func() error { return offer(t.Context(), p, job) }))
		}

		for _, call := range calls {
			require.False(t, call.returned())
			require.Equal(t, queue, p.Stats().Waiting)
			gate.release()
			require.True(t, call.returned())
			require.NoError(t, call.err)
		}
		gate.open()
		assert.Equal(t, upTo(1+queue+len(calls)), gate.started.atRest())
	})
}

func TestPoolBlockedSubmitterLeavesWhenItsContextEnds(t *testing.T) {
	eachPair(t, poolKinds, cancellableOffers, func(t *testing.T, newPool poolMaker, offer offerForm) {
		p := newPool(1, cp.WithQueueSize(1))
		gate := occupy(t, p, 2)
		ctx, cancel := context.WithCancelCause(t.Context())
		leaver := startCall(func() error { return offer(ctx, p, forbiddenJob(t)) })
		next := startCall(func() error { return p.Go(gate.task(2)) })

		cancel(errCause)
		assert.ErrorIs(t, leaver.wait(), errCause)
		assert.False(t, next.returned())
		gate.release()
		assert.True(t, next.returned(), "the room goes to the next in line")
	})
}

func TestPoolCancelledTaskGivesUpItsQueueRoom(t *testing.T) {
	eachCase(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		p := newPool(1, cp.WithQueueSize(1))
		gate := occupy(t, p, 1)
		waiting := mustSubmit(t, p, forbiddenJob(t))
		next := startCall(func() error { return p.Go(gate.task(1)) })

		waiting.Cancel()
		assert.True(t, next.returned())
	})
}

func TestPoolStagesIgnoreTheQueueBound(t *testing.T) {
	eachCase(t, stageForms, func(t *testing.T, stage stageForm) {
		p := cp.NewPool(2, cp.WithQueueSize(0))
		gate := occupy(t, p, 2)
		call := stage.start(p, cpiter.Range(10), gate)
		assert.GreaterOrEqual(t, p.Stats().Waiting, 3)

		gate.open()
		assert.NoError(t, call.wait())
		assert.Len(t, gate.started.atRest(), 12)
	})
}

func TestPoolRunsAFloodThroughASmallQueue(t *testing.T) {
	eachPair(t, poolKinds, queueSizes, func(t *testing.T, newPool poolMaker, queue int) {
		const each = 100
		p := newPool(2, cp.WithQueueSize(queue))
		var ran journal[int]
		var next atomic.Int32
		for _, offer := range waitingOffers {
			go func() {
				for range each {
					id := int(next.Add(1)) - 1
					assert.NoError(t, offer(t.Context(), p, func(context.Context) error {
						ran.add(id)
						return nil
					}))
				}
			}()
		}
		assert.Equal(t, upTo(each*len(waitingOffers)), slices.Sorted(slices.Values(ran.atRest())))
	})
}

func TestPoolRefusalComesWithNoFuture(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := cp.NewPool(1, cp.WithQueueSize(0))
		occupy(t, p, 1)

		task, err := p.TrySubmit(t.Context(), forbiddenJob(t))
		assert.ErrorIs(t, err, cp.ErrQueueFull)
		assert.Nil(t, task)

		p.Stop()
		future, err := cp.Submit(t.Context(), p, withValue(forbiddenJob(t)))
		assert.ErrorIs(t, err, cp.ErrPoolStopped)
		assert.Nil(t, future)
	})
}

// fullPool returns a pool whose one slot is taken for an hour, and has no queue.
func fullPool(t *testing.T) *cp.Pool {
	t.Helper()
	p := cp.NewPool(1, cp.WithQueueSize(0))
	require.NoError(t, p.Go(func() { time.Sleep(time.Hour) }))
	t.Cleanup(p.StopAndWait)
	return p
}

func TestPoolQueueOfZeroIsNotStarvedByABusyStage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, start := cp.NewPool(2, cp.WithQueueSize(0)), time.Now()
		go cp.PDoseq(p, cpiter.Range(1000), func(int) { time.Sleep(time.Second) })
		synctest.Wait()
		runInTask(t, p, func() {})
		assert.Less(t, time.Since(start), 10*time.Second)
		p.StopAndWait()
	})
}

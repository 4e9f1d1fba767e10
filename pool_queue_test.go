//go:build go1.25

package claypoole_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// A poolOffer hands a task to a pool, and returns the refusal if there is one.
type poolOffer func(context.Context, *cp.Pool, poolJob) error

func poolOfferBy(submitter string) poolOffer {
	return func(ctx context.Context, p *cp.Pool, job poolJob) error {
		_, err := poolSubmitters[submitter](ctx, p, job)
		return err
	}
}

// poolOfferToGroup reads a refusal from the group's context, which it cancels.
func poolOfferToGroup(grouper string) poolOffer {
	return func(ctx context.Context, p *cp.Pool, job poolJob) error {
		group := poolGroupers[grouper](ctx, p)
		group.Go(job)
		if group.Context().Err() != nil {
			return group.Wait()
		}
		return nil
	}
}

var (
	poolCancellableOffers = map[string]poolOffer{
		"Pool.Submit":    poolOfferBy("Pool.Submit"),
		"Submit":         poolOfferBy("Submit"),
		"Group.Go":       poolOfferToGroup("Group"),
		"ResultGroup.Go": poolOfferToGroup("ResultGroup"),
	}
	poolWaitingOffers = poolMerge(poolCancellableOffers, map[string]poolOffer{
		"Go": func(ctx context.Context, p *cp.Pool, job poolJob) error {
			return p.Go(func() { _ = job(ctx) })
		},
	})
	poolTryOffers = map[string]poolOffer{
		"Pool.TrySubmit": poolOfferBy("Pool.TrySubmit"),
		"TrySubmit":      poolOfferBy("TrySubmit"),
		"TryGo": func(ctx context.Context, p *cp.Pool, job poolJob) error {
			return p.TryGo(func() { _ = job(ctx) })
		},
		"Group.TryGo": func(ctx context.Context, p *cp.Pool, job poolJob) error {
			return p.NewGroup(ctx).TryGo(job)
		},
		"ResultGroup.TryGo": func(ctx context.Context, p *cp.Pool, job poolJob) error {
			return cp.NewResultGroup[int](ctx, p).TryGo(poolWithValue(job))
		},
	}
	poolOffers = poolMerge(poolWaitingOffers, poolTryOffers)

	poolQueueSizes = map[string]int{"queue 0": 0, "queue 1": 1, "queue 5": 5}
)

func TestPoolQueueIsUnlimitedByDefault(t *testing.T) {
	poolEach(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		const n = 5000
		p := newPool(1)
		gate := poolOccupy(t, p, 1)
		for id := 1; id < n; id++ {
			require.NoError(t, p.TryGo(gate.task(id)))
		}
		gate.open()
		assert.Equal(t, poolUpTo(n), gate.started.all())
	})
}

func TestPoolTryFormsRefuseOnlyWhenTheQueueIsFull(t *testing.T) {
	poolEachPair(t, poolKinds, poolQueueSizes, func(t *testing.T, newPool poolMaker, queue int) {
		for name, offer := range poolTryOffers {
			p, gate := newPool(2, cp.WithQueueSize(queue)), poolNewGate(t)
			for id := range 2 + queue {
				require.NoError(t, offer(t.Context(), p, gate.job(id)), name)
			}
			assert.ErrorIs(t, offer(t.Context(), p, poolNever(t)), cp.ErrQueueFull, name)

			gate.release()
			assert.NoError(t, offer(t.Context(), p, gate.job(2+queue)), name)
			assert.ErrorIs(t, offer(t.Context(), p, poolNever(t)), cp.ErrQueueFull, name)
		}
	})
}

func TestPoolBlockedSubmittersEnterInOrder(t *testing.T) {
	poolEachPair(t, poolKinds, poolQueueSizes, func(t *testing.T, newPool poolMaker, queue int) {
		p := newPool(1, cp.WithQueueSize(queue))
		gate := poolOccupy(t, p, 1+queue)
		var calls []*poolCall
		for _, offer := range poolWaitingOffers {
			job := gate.job(1 + queue + len(calls))
			calls = append(calls, poolStart(func() error { return offer(t.Context(), p, job) }))
		}

		for _, call := range calls {
			require.False(t, call.returned())
			require.Equal(t, queue, p.Stats().Waiting)
			gate.release()
			require.True(t, call.returned())
			require.NoError(t, call.err)
		}
		gate.open()
		assert.Equal(t, poolUpTo(1+queue+len(calls)), gate.started.all())
	})
}

func TestPoolBlockedSubmitterLeavesWhenItsContextEnds(t *testing.T) {
	poolEachPair(t, poolKinds, poolCancellableOffers, func(t *testing.T, newPool poolMaker, offer poolOffer) {
		p := newPool(1, cp.WithQueueSize(1))
		gate := poolOccupy(t, p, 2)
		ctx, cancel := context.WithCancelCause(t.Context())
		leaver := poolStart(func() error { return offer(ctx, p, poolNever(t)) })
		next := poolStart(func() error { return p.Go(gate.task(2)) })

		cancel(poolErrCause)
		assert.ErrorIs(t, leaver.wait(), poolErrCause)
		assert.False(t, next.returned())
		gate.release()
		assert.True(t, next.returned(), "the room goes to the next in line")
	})
}

func TestPoolCancelledTaskGivesUpItsQueueRoom(t *testing.T) {
	poolEach(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		p := newPool(1, cp.WithQueueSize(1))
		gate := poolOccupy(t, p, 1)
		waiting := poolSubmit(t, p, poolNever(t))
		next := poolStart(func() error { return p.Go(gate.task(1)) })

		waiting.Cancel()
		assert.True(t, next.returned())
	})
}

func TestPoolStagesIgnoreTheQueueBound(t *testing.T) {
	poolEach(t, poolStages, func(t *testing.T, stage poolStage) {
		p := cp.NewPool(2, cp.WithQueueSize(0))
		gate := poolOccupy(t, p, 2)
		call := stage.start(p, cpiter.Range(10), gate)
		assert.GreaterOrEqual(t, p.Stats().Waiting, 3)

		gate.open()
		assert.NoError(t, call.wait())
		assert.Len(t, gate.started.all(), 12)
	})
}

func TestPoolRunsAFloodThroughASmallQueue(t *testing.T) {
	poolEachPair(t, poolKinds, poolQueueSizes, func(t *testing.T, newPool poolMaker, queue int) {
		const each = 100
		p := newPool(2, cp.WithQueueSize(queue))
		var ran poolLog[int]
		var next atomic.Int32
		for _, offer := range poolWaitingOffers {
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
		assert.Equal(t, poolUpTo(each*len(poolWaitingOffers)), slices.Sorted(slices.Values(ran.all())))
	})
}

func TestPoolRefusalComesWithNoFuture(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := cp.NewPool(1, cp.WithQueueSize(0))
		poolOccupy(t, p, 1)

		task, err := p.TrySubmit(t.Context(), poolNever(t))
		assert.ErrorIs(t, err, cp.ErrQueueFull)
		assert.Nil(t, task)

		p.Stop()
		future, err := cp.Submit(t.Context(), p, poolWithValue(poolNever(t)))
		assert.ErrorIs(t, err, cp.ErrPoolStopped)
		assert.Nil(t, future)
	})
}

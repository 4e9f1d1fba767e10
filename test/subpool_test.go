package claypoole_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
)

// lineage makes a pool of the first size, a subpool of that, and so on.
func lineage(sizes ...int) []*cp.Pool {
	pools := []*cp.Pool{cp.NewPool(sizes[0])}
	for i, size := range sizes[1:] {
		pools = append(pools, pools[i].NewSubpool(size))
	}
	return pools
}

func TestSubpoolIsBoundByEveryAncestor(t *testing.T) {
	lineages := map[string][]int{
		"own size":  {5, 2},
		"parent":    {2, 5},
		"middle":    {5, 2, 5},
		"root":      {2, cp.Unlimited, 9, 3},
		"very deep": append(slices.Repeat([]int{3}, 50), 2, 3),
	}
	eachPair(t, lineages, waitWays, func(t *testing.T, sizes []int, way waitWay) {
		pools := lineage(sizes...)
		var working gauge
		require.NoError(t, way(pools[len(pools)-1], 12, func(int) { working.work() }))
		assert.Equal(t, 2, working.peak())
	})
}

func TestSubpoolsShareTheirParentsSlots(t *testing.T) {
	eachCase(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		parent := newPool(3)
		left := occupy(t, parent.NewSubpool(2), 2)
		right := occupy(t, parent.NewSubpool(2), 2)
		own := occupy(t, parent, 1)
		assert.Len(t, left.started.atRest(), 2)
		assert.Len(t, right.started.atRest(), 1)

		left.release()
		assert.Len(t, right.started.atRest(), 2)
		assert.Empty(t, own.started.atRest(), "it came last")
		left.release()
		assert.Len(t, own.started.atRest(), 1)
	})
}

func TestPoolFullSubpoolHoldsNobodyUp(t *testing.T) {
	eachCase(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		parent := newPool(3)
		full := occupy(t, parent.NewSubpool(1).WithPriority(9), 10)
		assert.Len(t, occupy(t, parent, 1).started.atRest(), 1)
		assert.Len(t, occupy(t, parent.NewSubpool(1), 1).started.atRest(), 1)
		assert.Len(t, full.started.atRest(), 1)
	})
}

func TestSubpoolInheritsOptions(t *testing.T) {
	eachCase(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		var handled journal[*cp.PanicError]
		ctx, cancel := context.WithCancel(t.Context())
		parent := newPool(4, cp.WithName("parent"), cp.WithQueueSize(7), cp.WithContext(ctx), cp.WithPanicHandler(handled.add))
		sub := parent.NewSubpool(3).NewSubpool(1)
		assert.Equal(t, cp.Stats{Name: "parent", Size: 1, QueueSize: 7}, sub.Stats())

		mustSubmit(t, sub, panickingJob)
		assert.Len(t, handled.atRest(), 1)

		cancel()
		assert.True(t, isClosed(sub.Context().Done()))
		assert.ErrorIs(t, sub.Go(func() {}), cp.ErrPoolStopped)
	})
}

func TestSubpoolOptionsAreItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var byParent, bySub journal[*cp.PanicError]
		ctx, cancel := context.WithCancel(t.Context())
		parent := cp.NewPool(4, cp.WithName("parent"), cp.WithQueueSize(7), cp.WithPanicHandler(byParent.add))
		sub := parent.NewSubpool(2, cp.WithName("sub"), cp.WithQueueSize(1), cp.WithContext(ctx), cp.WithPanicHandler(bySub.add))
		assert.Equal(t, cp.Stats{Name: "sub", Size: 2, QueueSize: 1}, sub.Stats())
		assert.Equal(t, cp.Stats{Name: "parent", Size: 4, QueueSize: 7}, parent.Stats())

		mustSubmit(t, sub, panickingJob)
		assert.Len(t, bySub.atRest(), 1)
		assert.Empty(t, byParent.atRest())

		cancel()
		synctest.Wait()
		assert.True(t, sub.Stopped())
		assert.False(t, parent.Stopped())
	})
}

func TestSubpoolHasAQueueOfItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		parent := cp.NewPool(1, cp.WithQueueSize(2))
		occupy(t, parent, 1)
		for _, p := range []*cp.Pool{parent.NewSubpool(1), parent, parent.NewSubpool(1)} {
			assert.NoError(t, p.TryGo(func() {}))
			assert.NoError(t, p.TryGo(func() {}))
			assert.ErrorIs(t, p.TryGo(func() {}), cp.ErrQueueFull)
		}
	})
}

func TestSubpoolSubmitterWakesWhenTheParentHasRoom(t *testing.T) {
	eachCase(t, waitingOffers, func(t *testing.T, offer offerForm) {
		parent := cp.NewPool(1, cp.WithQueueSize(0))
		gate := occupy(t, parent, 1)
		call := startCall(func() error { return offer(t.Context(), parent.NewSubpool(2).NewSubpool(2), gate.job(1)) })
		assert.False(t, call.returned())

		gate.release()
		assert.True(t, call.returned())
		assert.Equal(t, upTo(2), gate.started.atRest())
	})
}

func TestPoolStopReachesSubpoolsAndAwaitsTheirWork(t *testing.T) {
	eachCase(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		parent := newPool(2)
		idle, busy := parent.NewSubpool(1), parent.NewSubpool(2).NewSubpool(1)
		idleCtx := idle.Context()
		gate := occupy(t, busy, 3)

		stopped := parent.Stop()
		for _, sub := range []*cp.Pool{idle, busy, parent.NewSubpool(1)} {
			assert.True(t, sub.Stopped())
			assert.ErrorIs(t, sub.Go(func() {}), cp.ErrPoolStopped)
		}
		for range 3 {
			require.False(t, isClosed(stopped))
			gate.release()
		}
		assert.True(t, isClosed(stopped))
		assert.True(t, isClosed(busy.Stop()))
		assert.True(t, isClosed(idleCtx.Done()))
	})
}

func TestPoolAbortReachesSubpools(t *testing.T) {
	eachCase(t, poolAborts, func(t *testing.T, abortable endableMaker) {
		parent, abort := abortable(cp.NewPool, 2)
		idleCtx := parent.NewSubpool(1).Context()
		sub := parent.NewSubpool(2).NewSubpool(1, cp.WithContext(t.Context()))
		running, waiting := mustSubmit(t, sub, waitingJob), mustSubmit(t, sub, forbiddenJob(t))

		abort()
		assert.ErrorIs(t, running.Wait(), context.Canceled)
		assert.ErrorIs(t, waiting.Wait(), cp.ErrPoolStopped)
		assert.True(t, isClosed(idleCtx.Done()))
	})
}

func TestSubpoolEndsWithoutItsRelatives(t *testing.T) {
	eachCase(t, poolEndings, func(t *testing.T, ending endableMaker) {
		parent := cp.NewPool(1)
		sub, end := ending(parent.NewSubpool, 1)
		gate := occupy(t, parent, 2)

		end()
		assert.True(t, isClosed(sub.Stop()), "it awaits only its own work")
		assert.NoError(t, parent.Context().Err())
		assert.NoError(t, parent.Go(gate.task(2)))
		assert.NoError(t, parent.NewSubpool(1).Go(gate.task(3)))
		gate.open()
		assert.Equal(t, upTo(4), gate.started.atRest())
	})
}

func TestSubpoolThatIsIdleWakesItsSubmitterWhenItsContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		sub := fullPool(t).NewSubpool(1, cp.WithContext(ctx)).NewSubpool(1)
		assert.ErrorIs(t, sub.Go(func() {}), cp.ErrPoolStopped)
		assert.Equal(t, time.Second, time.Since(start))
	})
}

func TestSubpoolWithAContextOfItsOwnShowsItsParentsAbortAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := cancellable(t)
		sub := cp.NewPool(1, cp.WithContext(ctx)).NewSubpool(1, cp.WithContext(t.Context()))
		occupy(t, sub, 1)
		cancel(errCause)
		assert.ErrorIs(t, context.Cause(sub.Context()), errCause)
	})
}

func TestShutdownLendsItsCallersSlotToTheSubpool(t *testing.T) {
	runInBubble(t, "pool of 1", func(t *testing.T) {
		p, ran := cp.NewPool(1), false
		assert.NoError(t, cp.PRangeErr(context.Background(), p, 1, func(ctx context.Context, _ int) error {
			sub := p.NewSubpool(1)
			assert.NoError(t, sub.Go(func() { ran = true }))
			ctx, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			return sub.Shutdown(ctx)
		}))
		assert.True(t, ran)
	})
}

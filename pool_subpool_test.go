//go:build go1.25

package claypoole_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
)

// poolLineage makes a pool of the first size, a subpool of that, and so on.
func poolLineage(sizes ...int) []*cp.Pool {
	pools := []*cp.Pool{cp.NewPool(sizes[0])}
	for i, size := range sizes[1:] {
		pools = append(pools, pools[i].NewSubpool(size))
	}
	return pools
}

func TestPoolSubpoolIsBoundByEveryAncestor(t *testing.T) {
	lineages := map[string][]int{
		"own size":  {5, 2},
		"parent":    {2, 5},
		"middle":    {5, 2, 5},
		"root":      {2, cp.Unlimited, 9, 3},
		"very deep": append(slices.Repeat([]int{3}, 50), 2, 3),
	}
	poolEachPair(t, lineages, poolWays, func(t *testing.T, sizes []int, way poolWay) {
		pools := poolLineage(sizes...)
		var gauge poolGauge
		require.NoError(t, way(pools[len(pools)-1], 12, func(int) { gauge.work() }))
		assert.Equal(t, 2, gauge.peak)
	})
}

func TestPoolSubpoolsShareTheirParentsSlots(t *testing.T) {
	poolEach(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		parent := newPool(3)
		left := poolOccupy(t, parent.NewSubpool(2), 2)
		right := poolOccupy(t, parent.NewSubpool(2), 2)
		own := poolOccupy(t, parent, 1)
		assert.Len(t, left.started.all(), 2)
		assert.Len(t, right.started.all(), 1)

		left.release()
		assert.Len(t, right.started.all(), 2)
		assert.Empty(t, own.started.all(), "it came last")
		left.release()
		assert.Len(t, own.started.all(), 1)
	})
}

func TestPoolFullSubpoolHoldsNobodyUp(t *testing.T) {
	poolEach(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		parent := newPool(3)
		full := poolOccupy(t, parent.NewSubpool(1).WithPriority(9), 10)
		assert.Len(t, poolOccupy(t, parent, 1).started.all(), 1)
		assert.Len(t, poolOccupy(t, parent.NewSubpool(1), 1).started.all(), 1)
		assert.Len(t, full.started.all(), 1)
	})
}

func TestPoolSubpoolInheritsOptions(t *testing.T) {
	poolEach(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		var handled poolLog[*cp.PanicError]
		ctx, cancel := context.WithCancel(t.Context())
		parent := newPool(4, cp.WithName("parent"), cp.WithQueueSize(7), cp.WithContext(ctx), cp.WithPanicHandler(handled.add))
		sub := parent.NewSubpool(3).NewSubpool(1)
		assert.Equal(t, cp.Stats{Name: "parent", Size: 1, QueueSize: 7}, sub.Stats())

		poolSubmit(t, sub, poolPanic)
		assert.Len(t, handled.all(), 1)

		cancel()
		assert.True(t, poolClosed(sub.Context().Done()))
		assert.ErrorIs(t, sub.Go(func() {}), cp.ErrPoolStopped)
	})
}

func TestPoolSubpoolOptionsAreItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var byParent, bySub poolLog[*cp.PanicError]
		ctx, cancel := context.WithCancel(t.Context())
		parent := cp.NewPool(4, cp.WithName("parent"), cp.WithQueueSize(7), cp.WithPanicHandler(byParent.add))
		sub := parent.NewSubpool(2, cp.WithName("sub"), cp.WithQueueSize(1), cp.WithContext(ctx), cp.WithPanicHandler(bySub.add))
		assert.Equal(t, cp.Stats{Name: "sub", Size: 2, QueueSize: 1}, sub.Stats())
		assert.Equal(t, cp.Stats{Name: "parent", Size: 4, QueueSize: 7}, parent.Stats())

		poolSubmit(t, sub, poolPanic)
		assert.Len(t, bySub.all(), 1)
		assert.Empty(t, byParent.all())

		cancel()
		synctest.Wait()
		assert.True(t, sub.Stopped())
		assert.False(t, parent.Stopped())
	})
}

func TestPoolSubpoolHasAQueueOfItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		parent := cp.NewPool(1, cp.WithQueueSize(2))
		poolOccupy(t, parent, 1)
		for _, p := range []*cp.Pool{parent.NewSubpool(1), parent, parent.NewSubpool(1)} {
			assert.NoError(t, p.TryGo(func() {}))
			assert.NoError(t, p.TryGo(func() {}))
			assert.ErrorIs(t, p.TryGo(func() {}), cp.ErrQueueFull)
		}
	})
}

func TestPoolSubpoolSubmitterWakesWhenTheParentHasRoom(t *testing.T) {
	poolEach(t, poolWaitingOffers, func(t *testing.T, offer poolOffer) {
		parent := cp.NewPool(1, cp.WithQueueSize(0))
		gate := poolOccupy(t, parent, 1)
		call := poolStart(func() error { return offer(t.Context(), parent.NewSubpool(2).NewSubpool(2), gate.job(1)) })
		assert.False(t, call.returned())

		gate.release()
		assert.True(t, call.returned())
		assert.Equal(t, poolUpTo(2), gate.started.all())
	})
}

func TestPoolStopReachesSubpoolsAndAwaitsTheirWork(t *testing.T) {
	poolEach(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		parent := newPool(2)
		idle, busy := parent.NewSubpool(1), parent.NewSubpool(2).NewSubpool(1)
		idleCtx := idle.Context()
		gate := poolOccupy(t, busy, 3)

		stopped := parent.Stop()
		for _, sub := range []*cp.Pool{idle, busy, parent.NewSubpool(1)} {
			assert.True(t, sub.Stopped())
			assert.ErrorIs(t, sub.Go(func() {}), cp.ErrPoolStopped)
		}
		for range 3 {
			require.False(t, poolClosed(stopped))
			gate.release()
		}
		assert.True(t, poolClosed(stopped))
		assert.True(t, poolClosed(busy.Stop()))
		assert.True(t, poolClosed(idleCtx.Done()))
	})
}

func TestPoolAbortReachesSubpools(t *testing.T) {
	poolEach(t, poolAborts, func(t *testing.T, abortable poolAbortable) {
		parent, abort := abortable(cp.NewPool, 2)
		idleCtx := parent.NewSubpool(1).Context()
		sub := parent.NewSubpool(2).NewSubpool(1, cp.WithContext(t.Context()))
		running, waiting := poolSubmit(t, sub, poolAwaitCancel), poolSubmit(t, sub, poolNever(t))

		abort()
		assert.ErrorIs(t, running.Wait(), context.Canceled)
		assert.ErrorIs(t, waiting.Wait(), cp.ErrPoolStopped)
		assert.True(t, poolClosed(idleCtx.Done()))
	})
}

func TestPoolSubpoolEndsWithoutItsRelatives(t *testing.T) {
	poolEach(t, poolEndings, func(t *testing.T, ending poolAbortable) {
		parent := cp.NewPool(1)
		sub, end := ending(parent.NewSubpool, 1)
		gate := poolOccupy(t, parent, 2)

		end()
		assert.True(t, poolClosed(sub.Stop()), "it awaits only its own work")
		assert.NoError(t, parent.Context().Err())
		assert.NoError(t, parent.Go(gate.task(2)))
		assert.NoError(t, parent.NewSubpool(1).Go(gate.task(3)))
		gate.open()
		assert.Equal(t, poolUpTo(4), gate.started.all())
	})
}

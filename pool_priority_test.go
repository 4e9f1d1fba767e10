//go:build go1.25

package claypoole_test

import (
	"math"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
)

func TestPoolStartsHighestPriorityFirstAndTiesInOrder(t *testing.T) {
	priorities := []int{0, 5, math.MinInt, 5, -1, math.MaxInt, 0, 5}
	poolEachPair(t, poolKinds, poolOffers, func(t *testing.T, newPool poolMaker, offer poolOffer) {
		p := newPool(1)
		first, gate := poolOccupy(t, p, 1), poolNewGate(t)
		for id, priority := range priorities {
			require.NoError(t, offer(t.Context(), p.WithPriority(priority), gate.job(id)))
		}
		first.open()
		gate.open()
		assert.Equal(t, []int{5, 1, 3, 7, 0, 6, 4, 2}, gate.started.all())
	})
}

func TestPoolPriorityIsZeroByDefaultAndTheLastViewWins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := cp.NewPool(1)
		high := p.WithPriority(9)
		gate := poolOccupy(t, p, 1)
		require.NoError(t, high.WithPriority(-1).Go(gate.task(6)))
		require.NoError(t, p.Go(gate.task(3)))
		require.NoError(t, high.WithPriority(0).Go(gate.task(4)))
		require.NoError(t, p.Go(gate.task(5)))
		require.NoError(t, p.WithPriority(-9).WithPriority(1).Go(gate.task(2)))
		require.NoError(t, high.Go(gate.task(1)))
		gate.open()
		assert.Equal(t, poolUpTo(7), gate.started.all())
	})
}

func TestPoolPriorityRanksStagesAmongOtherTasks(t *testing.T) {
	poolEach(t, poolStages, func(t *testing.T, stage poolStage) {
		p := cp.NewPool(1)
		gate := poolOccupy(t, p, 1)
		stage.start(p.WithPriority(-1), slices.Values([]int{5, 6}), gate)
		require.NoError(t, p.Go(gate.task(4)))
		stage.start(p.WithPriority(1), slices.Values([]int{2, 3}), gate)
		require.NoError(t, p.WithPriority(2).Go(gate.task(1)))
		gate.open()
		assert.Equal(t, poolUpTo(7), gate.started.all())
	})
}

func TestPoolPriorityByRanksItemsAmongOtherTasks(t *testing.T) {
	poolEach(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		p := newPool(1)
		gate := poolOccupy(t, p, 1)
		go cp.PDoseq(p, slices.Values([]int{1, 5, 3}), gate.hold, cp.PriorityBy(func(i int) int { return i }))
		for _, id := range []int{2, 6, 4} {
			require.NoError(t, p.WithPriority(id).Go(gate.task(id)))
		}
		synctest.Wait()
		gate.open()
		assert.Equal(t, []int{0, 6, 5, 4, 3, 2, 1}, gate.started.all())
	})
}

func TestPoolPriorityHoldsAcrossSubpools(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		parent := cp.NewPool(1)
		left, right := parent.NewSubpool(1), parent.NewSubpool(1).NewSubpool(1)
		gate := poolOccupy(t, parent, 1)
		require.NoError(t, left.WithPriority(-1).Go(gate.task(7)))
		require.NoError(t, right.Go(gate.task(4)))
		require.NoError(t, parent.Go(gate.task(5)))
		require.NoError(t, left.Go(gate.task(6)))
		require.NoError(t, parent.WithPriority(2).Go(gate.task(2)))
		require.NoError(t, right.WithPriority(3).Go(gate.task(1)))
		require.NoError(t, parent.WithPriority(1).NewSubpool(1).Go(gate.task(3)))
		gate.open()
		assert.Equal(t, poolUpTo(8), gate.started.all())
	})
}

func TestPoolViewIsTheSamePool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := cp.NewPool(1, cp.WithName("shared"), cp.WithQueueSize(1))
		view := p.WithPriority(1)
		gate := poolOccupy(t, p, 2)
		assert.ErrorIs(t, view.TryGo(func() {}), cp.ErrQueueFull)
		assert.Equal(t, p.Stats(), view.Stats())

		view.Resize(2)
		assert.Len(t, gate.started.all(), 2)

		stopped := view.Stop()
		assert.True(t, p.Stopped())
		assert.False(t, poolClosed(stopped))
	})
}

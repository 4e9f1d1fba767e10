//go:build go1.25

package claypoole_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

func TestPoolGrowsAtOnce(t *testing.T) {
	poolEach(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		p := newPool(1)
		gate := poolOccupy(t, p, 10)
		p.Resize(4)
		assert.ElementsMatch(t, poolUpTo(4), gate.started.all())
		assert.Equal(t, 4, p.Stats().Size)
		p.Resize(cp.Unlimited)
		assert.Len(t, gate.started.all(), 10)
	})
}

func TestPoolShrinksAsTasksEnd(t *testing.T) {
	poolEach(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		p := newPool(4)
		gate := poolOccupy(t, p, 10)
		p.Resize(2)
		assert.Equal(t, 2, p.Stats().Size)
		for _, started := range []int{4, 4, 5, 6} {
			gate.release()
			assert.Len(t, gate.started.all(), started)
		}
	})
}

func TestPoolGrowthAdmitsBlockedSubmitters(t *testing.T) {
	poolEachPair(t, poolKinds, poolQueueSizes, func(t *testing.T, newPool poolMaker, queue int) {
		p := newPool(1, cp.WithQueueSize(queue))
		gate := poolOccupy(t, p, 1+queue)
		var calls []*poolCall
		for range 3 {
			calls = append(calls, poolStart(func() error { return p.Go(gate.task(-1)) }))
		}

		p.Resize(3)
		assert.Len(t, gate.started.all(), 3)
		assert.True(t, calls[1].returned())
		assert.False(t, calls[2].returned())
	})
}

func TestPoolResizeOfAnAncestorReachesSubpools(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pools := poolLineage(1, 2, 3)
		gate := poolOccupy(t, pools[2], 10)
		for i, started := range []int{2, 3, 5} {
			pools[i].Resize(5)
			assert.Len(t, gate.started.all(), started)
		}

		pools[0].Resize(1)
		for range 4 {
			gate.release()
		}
		assert.Len(t, gate.started.all(), 5)
	})
}

func TestPoolGrowthWidensARunningStage(t *testing.T) {
	widens := func(buffer func(size int) int) func(*testing.T, poolMaker, poolStage) {
		return func(t *testing.T, newPool poolMaker, stage poolStage) {
			var pulls poolLog[int]
			p, gate := newPool(1), poolNewGate(t)
			call := stage.start(p, poolCounted(30, &pulls), gate)
			assert.Len(t, pulls.all(), buffer(1))

			p.Resize(5)
			assert.Len(t, gate.started.all(), 5)
			assert.Len(t, pulls.all(), buffer(5))
			gate.open()
			assert.NoError(t, call.wait())
		}
	}
	poolEachPair(t, poolKinds, poolEagerStages, widens(func(size int) int { return 2 * size }))
	poolEachPair(t, poolKinds, poolLazyStages, widens(func(size int) int { return 1 + size }))
}

func TestPoolShrinkingNarrowsARunningStage(t *testing.T) {
	poolEachPair(t, poolKinds, poolStages, func(t *testing.T, newPool poolMaker, stage poolStage) {
		p, gate := newPool(5), poolNewGate(t)
		call := stage.start(p, cpiter.Range(40), gate)
		p.Resize(1)
		for range 15 {
			gate.release()
		}
		assert.Len(t, gate.started.all(), 16)
		assert.LessOrEqual(t, p.Stats().Waiting, 1, "the buffer has shrunk too")

		gate.open()
		assert.NoError(t, call.wait())
		assert.Len(t, gate.started.all(), 40)
	})
}

func TestPoolResizeLeavesAChosenBufferAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, gate := cp.NewPool(1), poolNewGate(t)
		go cp.PDoseq(p, cpiter.Range(20), gate.hold, cp.WithBuffer(3))
		synctest.Wait()
		p.Resize(8)
		assert.Len(t, gate.started.all(), 3)
	})
}

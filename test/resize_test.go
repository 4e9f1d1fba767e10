package claypoole_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

func TestPoolGrowsAtOnce(t *testing.T) {
	eachCase(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		p := newPool(1)
		gate := occupy(t, p, 10)
		p.Resize(4)
		assert.ElementsMatch(t, upTo(4), gate.started.atRest())
		assert.Equal(t, 4, p.Stats().Size)
		p.Resize(cp.Unlimited)
		assert.Len(t, gate.started.atRest(), 10)
	})
}

func TestPoolShrinksAsTasksEnd(t *testing.T) {
	eachCase(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		p := newPool(4)
		gate := occupy(t, p, 10)
		p.Resize(2)
		assert.Equal(t, 2, p.Stats().Size)
		for _, started := range []int{4, 4, 5, 6} {
			gate.release()
			assert.Len(t, gate.started.atRest(), started)
		}
	})
}

func TestPoolGrowthAdmitsBlockedSubmitters(t *testing.T) {
	eachPair(t, poolKinds, queueSizes, func(t *testing.T, newPool poolMaker, queue int) {
		p := newPool(1, cp.WithQueueSize(queue))
		gate := occupy(t, p, 1+queue)
		var calls []*pendingCall
		for range 3 {
			calls = append(calls, startCall(func() error { return p.Go(gate.task(-1)) }))
		}

		p.Resize(3)
		assert.Len(t, gate.started.atRest(), 3)
		assert.True(t, calls[1].returned())
		assert.False(t, calls[2].returned())
	})
}

func TestPoolResizeOfAnAncestorReachesSubpools(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pools := lineage(1, 2, 3)
		gate := occupy(t, pools[2], 10)
		for i, started := range []int{2, 3, 5} {
			pools[i].Resize(5)
			assert.Len(t, gate.started.atRest(), started)
		}

		pools[0].Resize(1)
		for range 4 {
			gate.release()
		}
		assert.Len(t, gate.started.atRest(), 5)
	})
}

func TestPoolGrowthWidensARunningStage(t *testing.T) {
	widens := func(buffer func(size int) int) func(*testing.T, poolMaker, stageForm) {
		return func(t *testing.T, newPool poolMaker, stage stageForm) {
			var pulls journal[int]
			p, gate := newPool(1), newGate(t)
			call := stage.start(p, counted(30, &pulls), gate)
			assert.Len(t, pulls.atRest(), buffer(1))

			p.Resize(5)
			assert.Len(t, gate.started.atRest(), 5)
			assert.Len(t, pulls.atRest(), buffer(5))
			gate.open()
			assert.NoError(t, call.wait())
		}
	}
	eachPair(t, poolKinds, eagerForms, widens(func(size int) int { return 2 * size }))
	eachPair(t, poolKinds, lazyForms, widens(func(size int) int { return 1 + size }))
}

func TestPoolShrinkingNarrowsARunningStage(t *testing.T) {
	eachPair(t, poolKinds, stageForms, func(t *testing.T, newPool poolMaker, stage stageForm) {
		p, gate := newPool(5), newGate(t)
		call := stage.start(p, cpiter.Range(40), gate)
		p.Resize(1)
		for range 15 {
			gate.release()
		}
		assert.Len(t, gate.started.atRest(), 16)
		assert.LessOrEqual(t, p.Stats().Waiting, 1, "the buffer has shrunk too")

		gate.open()
		assert.NoError(t, call.wait())
		assert.Len(t, gate.started.atRest(), 40)
	})
}

package claypoole_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
)

func TestPoolStartsTasksInOrderAsSlotsComeFree(t *testing.T) {
	eachCase(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		gate := occupy(t, newPool(3), 8)
		for started := 3; started <= 8; started++ {
			require.Equal(t, upTo(started), gate.started.atRest())
			gate.release()
		}
	})
}

func TestPoolServesEveryFormInOrderOfArrival(t *testing.T) {
	eachCase(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		p := newPool(1)
		gate := occupy(t, p, 1)
		group := p.NewGroup(t.Context())

		require.NoError(t, p.Go(gate.task(1)))
		stageForms["PMap"].start(p, slices.Values([]int{2}), gate)
		stageForms["lazy.PMap"].start(p, slices.Values([]int{3}), gate)
		group.Go(gate.job(4))
		mustSubmit(t, p, gate.job(5))
		stageForms["PDoseq"].start(p, slices.Values([]int{6}), gate)
		require.NoError(t, p.TryGo(gate.task(7)))
		group.Go(gate.job(8))

		gate.open()
		assert.Equal(t, upTo(9), gate.started.atRest())
	})
}

func TestPoolLimitHoldsAcrossManySubmitters(t *testing.T) {
	sizes := map[string]int{"1": 1, "3": 3}
	eachPair(t, poolKinds, sizes, func(t *testing.T, newPool poolMaker, size int) {
		p := newPool(size)
		var working gauge
		var submitters sync.WaitGroup
		for _, way := range waitWays {
			submitters.Go(func() {
				assert.NoError(t, p.Go(working.work))
				assert.NoError(t, way(p, 5, func(int) { working.work() }))
			})
		}
		submitters.Wait()
		p.StopAndWait()
		assert.Equal(t, size, working.peak())
	})
}

func TestPoolRunsTasksThatWaitForEachOther(t *testing.T) {
	sizes := map[string]int{"exact": 20, "huge": 1 << 30, "unlimited": cp.Unlimited}
	eachPair(t, poolKinds, sizes, func(t *testing.T, newPool poolMaker, size int) {
		p, gate := newPool(size), newGate(t)
		for id := range 20 {
			require.NoError(t, p.Go(gate.task(id)))
		}
		assert.ElementsMatch(t, upTo(20), gate.started.atRest())
	})
}

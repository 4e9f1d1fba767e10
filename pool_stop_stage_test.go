//go:build go1.25

package claypoole_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
	"github.com/claypoole/claypoole/lazy"
)

func TestPoolStopLetsABegunStageRunToItsEnd(t *testing.T) {
	poolEachPair(t, poolKinds, poolStages, func(t *testing.T, newPool poolMaker, stage poolStage) {
		p, gate := newPool(2), poolNewGate(t)
		items := make(chan int)
		call := stage.start(p, cpiter.FromChan(items), gate)
		gate.open()

		stopped := p.Stop()
		for i := range 20 {
			require.False(t, poolClosed(stopped), "the stage is idle, but not over")
			items <- i
		}
		close(items)
		assert.NoError(t, call.wait())
		assert.ElementsMatch(t, poolUpTo(20), gate.started.all())
		assert.True(t, poolClosed(stopped))
	})
}

func TestPoolStopNeedsNoReaderForAnEagerStage(t *testing.T) {
	poolEach(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		p := newPool(2)
		results := cp.PMap(p, poolSame, cp.PMap(p, poolSame, cpiter.Range(1000)))
		p.StopAndWait()
		assert.EqualValues(t, 2000, p.Stats().Succeeded)
		assert.Equal(t, poolUpTo(1000), slices.Collect(results))
	})
}

func TestPoolStopRefusesALazyStageNotYetBegun(t *testing.T) {
	poolEach(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		p := newPool(2)
		results := lazy.PMap(p, poolSame, cpiter.Range(3))
		assert.Equal(t, poolUpTo(3), slices.Collect(results))
		assert.True(t, poolClosed(p.Stop()))
		assert.ErrorIs(t, poolPanicAsError(func() { _ = slices.Collect(results) }), cp.ErrPoolStopped)
	})
}

func TestPoolStopEndsOnceTheReaderBreaks(t *testing.T) {
	forms := map[string]poolMap[int]{"eager": cp.PMap[int, int], "lazy": lazy.PMap[int, int]}
	poolEachPair(t, poolKinds, forms, func(t *testing.T, newPool poolMaker, form poolMap[int]) {
		p := newPool(2)
		for i := range form(p, poolSame, cpiter.Count()) {
			require.False(t, poolClosed(p.Stop()))
			if i == 3 {
				break
			}
		}
		assert.True(t, poolClosed(p.Stop()))
	})
}

func TestPoolRefusalOfAPlainMapPanicsInTheReader(t *testing.T) {
	poolEach(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		p := newPool(1)
		p.Stop()
		results := cp.PMap(p, poolSame, cpiter.Range(3))
		assert.ErrorIs(t, poolPanicAsError(func() { _ = slices.Collect(results) }), cp.ErrPoolStopped)
	})
}

func TestPoolRefusedStageStopsTheStageThatFeedsIt(t *testing.T) {
	poolEach(t, poolStages, func(t *testing.T, stage poolStage) {
		upstream, stopped := cp.NewPool(2), cp.NewPool(2)
		stopped.Stop()
		feed := cp.PMap(upstream, poolSame, cpiter.Count(), cp.WithBacklog(4))

		assert.ErrorIs(t, stage.start(stopped, feed, poolNewGate(t)).wait(), cp.ErrPoolStopped)
		assert.True(t, poolClosed(upstream.Stop()))
	})
}

func TestPoolAbortEndsARunningStageWithAnError(t *testing.T) {
	poolEachPair(t, poolAborts, poolStages, func(t *testing.T, abortable poolAbortable, stage poolStage) {
		for kind, newPool := range poolKinds {
			p, abort := abortable(newPool, 2)
			cleanUp := poolNewGate(t)
			call := poolStart(func() error {
				return stage(p, cpiter.Count(), func(ctx context.Context, i int) {
					<-ctx.Done()
					cleanUp.hold(i)
				})
			})

			abort()
			assert.False(t, call.returned(), kind)
			cleanUp.open()
			assert.ErrorIs(t, call.wait(), cp.ErrPoolStopped, kind)
			assert.ErrorIs(t, call.wait(), poolErrCause, kind)
			assert.ElementsMatch(t, []int{0, 1}, cleanUp.started.all(), kind)
			assert.True(t, poolClosed(p.Stop()), kind)
		}
	})
}

func TestPoolAbortEndsAnIdleStage(t *testing.T) {
	poolEachPair(t, poolAborts, poolStages, func(t *testing.T, abortable poolAbortable, stage poolStage) {
		p, abort := abortable(cp.NewPool, 2)
		call := stage.start(p.NewSubpool(1), cpiter.FromChan(make(chan int)), poolNewGate(t))

		abort()
		require.True(t, call.returned())
		assert.ErrorIs(t, call.err, cp.ErrPoolStopped)
	})
}

func TestPoolAbortFromATaskEndsItsStage(t *testing.T) {
	poolEachPair(t, poolKindsAndSerial, poolStages, func(t *testing.T, newPool poolMaker, stage poolStage) {
		p := newPool(1)
		var ran poolLog[int]
		err := stage(p, cpiter.Range(10), func(_ context.Context, i int) {
			ran.add(i)
			if i == 2 {
				assert.Error(t, p.Shutdown(poolEnded()))
			}
		})
		assert.ErrorIs(t, err, cp.ErrPoolStopped)
		assert.Equal(t, poolUpTo(3), ran.all())
	})
}

func TestPoolAbortEndsAStageThatNobodyReads(t *testing.T) {
	poolEach(t, poolAborts, func(t *testing.T, abortable poolAbortable) {
		p, abort := abortable(cp.NewPool, 2)
		results := cp.PMap(p, poolSame, cpiter.Count(), cp.WithBacklog(4))

		abort()
		assert.True(t, poolClosed(p.Stop()))
		assert.ErrorIs(t, poolPanicAsError(func() { _ = slices.Collect(results) }), cp.ErrPoolStopped)
	})
}

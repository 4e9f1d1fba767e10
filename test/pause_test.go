package claypoole_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
)

func TestPauseStartsNoTaskUntilItIsResumed(t *testing.T) {
	eachPair(t, shapedWays, poolKinds, func(t *testing.T, way shapedWay, newPool poolMaker) {
		var running gauge
		p := newPool(2)
		resume := p.Pause()
		call := startCall(func() error { return way(p, 5, func(context.Context) { running.work() }) })
		time.Sleep(time.Hour)
		assert.Zero(t, running.peak())
		resume()
		assert.NoError(t, call.wait())
		assert.Equal(t, 2, running.peak())
	})
}

func TestPauseLetsRunningTasksEndAndStartsNoMore(t *testing.T) {
	eachCase(t, shapedWays, func(t *testing.T, way shapedWay) {
		p, gate := cp.NewPool(2), newGate(t)
		call := startCall(func() error { return way(p, 6, func(context.Context) { gate.hold(0) }) })
		resume := p.Pause()
		gate.open()
		assert.Equal(t, 2, gate.started.count())
		assert.Zero(t, p.Stats().Running)
		resume()
		assert.NoError(t, call.wait())
		assert.Equal(t, 6, gate.started.count())
	})
}

func TestPauseHoldsAParkedItemWhoseKeyComesFree(t *testing.T) {
	eachShaped(t, takesSingles, func(t *testing.T, s *trial) {
		p := s.newPool(2)
		r := beginReading(s.start(p, s.items(3), secondTask, cp.LimitBy(sameKey, 1)), keepReading)
		synctest.Wait()
		resume := p.Pause()
		time.Sleep(time.Hour)
		assert.Equal(t, []int{0}, s.started.all())
		if s.is(hasReader) {
			s.assertDelivered([]int{0}, r)
		}
		resume()
		s.assertComplete(3, r)
	})
}

func TestPauseReachesSubpoolsAndViewsAndNoOtherRelative(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		parent := cp.NewPool(8)
		p := parent.NewSubpool(4)
		pools := map[string]*cp.Pool{
			"parent": parent, "sibling": parent.NewSubpool(1),
			"itself": p, "subpool": p.NewSubpool(1), "subpool's subpool": p.NewSubpool(1).NewSubpool(1),
		}
		resume := p.WithPriority(1).Pause()
		pools["later subpool"] = p.NewSubpool(1)

		var ran journal[string]
		for name, pool := range pools {
			require.NoError(t, pool.Go(func() { ran.add(name) }))
		}
		assert.ElementsMatch(t, []string{"parent", "sibling"}, ran.atRest())
		resume()
		assert.Len(t, ran.atRest(), len(pools))
	})
}

func TestPauseLastsUntilEveryPauseIsResumed(t *testing.T) {
	eachCase(t, map[string]bool{"of one pool": false, "of a pool and its parent": true}, func(t *testing.T, apart bool) {
		parent := cp.NewPool(1)
		p := parent
		if apart {
			p = parent.NewSubpool(1)
		}
		first, second := parent.Pause(), p.Pause()
		task := mustSubmit(t, p, succeedingJob)
		first()
		first()
		assert.False(t, isClosed(task.Done()), "resuming twice ends no other pause")
		second()
		assert.True(t, isClosed(task.Done()))

		second()
		third := p.Pause()
		task = mustSubmit(t, p, succeedingJob)
		assert.False(t, isClosed(task.Done()), "nor a later one")
		third()
		assert.NoError(t, task.Wait())
	})
}

func TestPauseLetsARunningTaskFinishItsNestedWork(t *testing.T) {
	inner := map[string]func(*cp.Pool) *cp.Pool{
		"on its pool":  func(p *cp.Pool) *cp.Pool { return p },
		"on a subpool": func(p *cp.Pool) *cp.Pool { return p.NewSubpool(2) },
	}
	eachPair(t, shapedNestingWays(), inner, func(t *testing.T, way shapedWay, innerPool func(*cp.Pool) *cp.Pool) {
		var ran atomic.Int32
		p := cp.NewPool(2)
		outer := mustSubmit(t, p, func(context.Context) error {
			time.Sleep(time.Second)
			return way(innerPool(p), 4, func(context.Context) { ran.Add(1) })
		})
		synctest.Wait()
		resume := p.Pause()
		other := mustSubmit(t, p, succeedingJob)
		assert.NoError(t, outer.Wait())
		assert.EqualValues(t, 4, ran.Load())
		assert.False(t, isClosed(other.Done()))
		resume()
		assert.NoError(t, other.Wait())
	})
}

func TestPauseIsOverriddenByAStop(t *testing.T) {
	type pools = func(parent, sub *cp.Pool) (paused, stopped *cp.Pool)
	eachPair(t, shapedWays, map[string]pools{
		"of the pool":        func(_, sub *cp.Pool) (_, _ *cp.Pool) { return sub, sub },
		"of its parent":      func(parent, sub *cp.Pool) (_, _ *cp.Pool) { return sub, parent },
		"of a paused parent": func(parent, _ *cp.Pool) (_, _ *cp.Pool) { return parent, parent },
	}, func(t *testing.T, way shapedWay, choose pools) {
		var running gauge
		parent := cp.NewPool(2)
		sub := parent.NewSubpool(2)
		paused, stopped := choose(parent, sub)
		resume := paused.Pause()
		call := startCall(func() error { return way(sub, 5, func(context.Context) { running.work() }) })
		done := stopped.Stop()
		late := paused.Pause()
		<-done
		assert.NoError(t, call.wait())
		assert.Equal(t, 2, running.peak())
		resume()
		late()
	})
}

func TestPauseDoesNotDelayAnAbort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, abort := context.WithCancelCause(t.Context())
		p := cp.NewPool(1, cp.WithContext(ctx))
		defer p.Pause()()
		task := mustSubmit(t, p, forbiddenJob(t))
		abort(errCause)
		assert.ErrorIs(t, task.Wait(), cp.ErrPoolStopped)
	})
}

func TestPauseDoesNotDelayACancellation(t *testing.T) {
	eachShaped(t, hasError, func(t *testing.T, s *trial) {
		p := s.newPool(2)
		defer p.Pause()()
		r := beginReading(s.start(p, s.endless(), echoTask, s.hooks()...), keepReading)
		synctest.Wait()
		s.cancel(errCause)
		assert.Equal(t, []error{errCause}, r.wait().errs)
		assert.Empty(t, s.started.all())
		s.assertAccounted(nil)
	})
}

func TestPauseKeepsTheQueuesBoundAndOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ran journal[int]
		p := cp.NewPool(1, cp.WithQueueSize(3))
		resume := p.Pause()
		for id, priority := range []int{0, 5, 0} {
			require.NoError(t, p.WithPriority(priority).TryGo(func() { ran.add(id) }))
		}
		assert.ErrorIs(t, p.TryGo(func() { ran.add(3) }), cp.ErrQueueFull)
		assert.Equal(t, 3, p.Stats().Waiting)
		resume()
		assert.Equal(t, []int{1, 0, 2}, ran.atRest())
	})
}

func TestPauseOutlastsAResize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := cp.NewPool(1)
		resume := p.Pause()
		gate := occupy(t, p, 5)
		p.Resize(3)
		assert.Empty(t, gate.started.atRest())
		resume()
		assert.ElementsMatch(t, upTo(3), gate.started.atRest())
	})
}

func TestPauseDoesNothingOnSerial(t *testing.T) {
	eachCase(t, shapedWays, func(t *testing.T, way shapedWay) {
		p, ran := cp.Serial(), 0
		defer p.Pause()()
		assert.NoError(t, way(p, 3, func(context.Context) { ran++ }))
		assert.Equal(t, 3, ran)
	})
}

//go:build go1.25

package claypoole_test

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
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

// A poolLevel is the pool for one level of a tree, with the limits that bind it.
type poolLevel struct {
	pool   *cp.Pool
	limits []*poolLimit
}

type poolLimit struct {
	poolGauge
	size int
}

func poolRootLevel(size int, opts ...cp.PoolOption) poolLevel {
	return poolLevel{cp.NewPool(size, opts...), []*poolLimit{{size: size}}}
}

func (l poolLevel) sub(size int) poolLevel {
	return poolLevel{l.pool.NewSubpool(size), append(slices.Clone(l.limits), &poolLimit{size: size})}
}

func (l poolLevel) view(priority int) poolLevel {
	return poolLevel{l.pool.WithPriority(priority), l.limits}
}

// work counts against every limit while it calls do.
func (l poolLevel) work(do func()) {
	for _, limit := range l.limits {
		limit.add(1)
		defer limit.add(-1)
	}
	do()
}

// A poolRoute gives the pools for the four levels of a tree.
type poolRoute func(size int) []poolLevel

var poolRoutes = map[string]poolRoute{
	"one pool": func(size int) []poolLevel {
		return slices.Repeat([]poolLevel{poolRootLevel(size)}, 4)
	},
	"no queue": func(size int) []poolLevel {
		return slices.Repeat([]poolLevel{poolRootLevel(size, cp.WithQueueSize(0))}, 4)
	},
	"priorities": func(size int) []poolLevel {
		p := poolRootLevel(size)
		return []poolLevel{p.view(2), p.view(-1), p, p.view(-2)}
	},
	"down subpools": func(size int) []poolLevel {
		a := poolRootLevel(size)
		b := a.sub(size)
		c := b.sub(2)
		return []poolLevel{a, b, c, c.sub(1)}
	},
	"up parents": func(size int) []poolLevel {
		a := poolRootLevel(size)
		b := a.sub(2)
		c := b.sub(size)
		return []poolLevel{c, c, b, a}
	},
	"subpool, parent, subpool": func(size int) []poolLevel {
		parent := poolRootLevel(size)
		sub := parent.sub(max(1, size/2))
		return []poolLevel{sub, parent, sub, parent}
	},
	"parent, subpool, parent": func(size int) []poolLevel {
		parent := poolRootLevel(size)
		sub := parent.sub(1)
		return []poolLevel{parent, sub, parent, sub}
	},
	"serial": func(int) []poolLevel {
		return slices.Repeat([]poolLevel{{pool: cp.Serial()}}, 4)
	},
}

func TestNestTreeFinishesWithinTheLimits(t *testing.T) {
	poolEachPair(t, poolRoutes, poolWays, func(t *testing.T, route poolRoute, way poolWay) {
		for _, size := range []int{1, 2, 5} {
			poolGrowTree(t, route(size), slices.Repeat([]poolWay{way}, 4))
		}
	})
}

func TestNestTreeOfMixedWaysFinishesWithinTheLimits(t *testing.T) {
	names := slices.Sorted(maps.Keys(poolWays))
	poolEach(t, poolRoutes, func(t *testing.T, route poolRoute) {
		random := rand.New(rand.NewPCG(1, 2))
		for _, size := range slices.Repeat([]int{1, 2, 5}, 4) {
			ways := make([]poolWay, 4)
			for i := range ways {
				ways[i] = poolWays[names[random.IntN(len(names))]]
			}
			poolGrowTree(t, route(size), ways)
		}
	})
}

// poolGrowTree runs a tree whose tasks work both before and after they wait
// for their children.
func poolGrowTree(t *testing.T, levels []poolLevel, ways []poolWay) {
	fanOut := []int{3, 2, 2, 2}
	pause := func() { time.Sleep(time.Millisecond) }
	var leaves atomic.Int32
	var grow func(depth int)
	grow = func(depth int) {
		if depth == len(levels) {
			leaves.Add(1)
			return
		}
		level := levels[depth]
		assert.NoError(t, ways[depth](level.pool, fanOut[depth], func(int) {
			level.work(pause)
			grow(depth + 1)
			level.work(pause)
		}))
	}
	grow(0)

	assert.EqualValues(t, 24, leaves.Load())
	for depth, level := range levels {
		for _, limit := range level.limits {
			assert.LessOrEqual(t, limit.peak, limit.size, "working at depth %d", depth)
		}
		stats := poolCounts(level.pool)
		assert.Equal(t, cp.Stats{Submitted: stats.Submitted, Succeeded: stats.Submitted}, stats)
	}
}

func TestNestGoesToAnyDepth(t *testing.T) {
	poolEach(t, poolWays, func(t *testing.T, way poolWay) {
		p, deepest := cp.NewPool(1), 0
		var descend func(int)
		descend = func(int) {
			if deepest++; deepest < 100 {
				assert.NoError(t, way(p, 1, descend))
			}
		}
		descend(0)
		assert.Equal(t, 100, deepest)
	})
}

func TestNestUsesFreeSlotsAndItsOwn(t *testing.T) {
	poolEach(t, poolWays, func(t *testing.T, way poolWay) {
		p, gate := cp.NewPool(3), poolNewGate(t)
		call := poolStart(func() error {
			return poolInside(p, func() error { return way(p, 3, gate.hold) })
		})
		assert.Len(t, gate.started.all(), 3)
		gate.open()
		assert.NoError(t, call.wait())
	})
}

func TestNestLetsNoFurtherOuterTaskStart(t *testing.T) {
	poolEach(t, poolWays, func(t *testing.T, way poolWay) {
		for _, size := range []int{1, 2, 5} {
			p := cp.NewPool(size)
			var outer poolGauge
			for range 8 {
				require.NoError(t, p.Go(func() {
					outer.add(1)
					defer outer.add(-1)
					assert.NoError(t, way(p.WithPriority(-1), 3, func(int) { time.Sleep(time.Second) }))
				}))
			}
			p.StopAndWait()
			assert.LessOrEqual(t, outer.peak, size)
		}
	})
}

func TestNestRunsOnlyTheAwaitedWork(t *testing.T) {
	poolEachPair(t, poolKinds, poolWays, func(t *testing.T, newPool poolMaker, way poolWay) {
		p := newPool(1)
		var order poolLog[string]
		require.NoError(t, poolInside(p, func() error {
			defer order.add("outer")
			assert.NoError(t, p.WithPriority(9).Go(func() { order.add("other") }))
			return way(p, 2, func(int) { order.add("inner") })
		}))
		assert.Equal(t, []string{"inner", "inner", "outer", "other"}, order.all())
	})
}

func TestNestLoopBodyCountsAsWork(t *testing.T) {
	poolEach(t, poolLinks, func(t *testing.T, link poolLink) {
		for _, size := range []int{1, 2, 5} {
			p := cp.NewPool(size)
			var gauge poolGauge
			slow := func(i int) int {
				for range 1 + i%3 {
					gauge.work()
				}
				return i
			}
			require.NoError(t, poolInside(p, func() error {
				for range link(cp.UPMap(p, slow, link(cp.UPMap(p, slow, cpiter.Range(20))))) {
					gauge.work()
				}
				return nil
			}))
			assert.Equal(t, size, gauge.peak)
		}
	})
}

func TestNestIsAcceptedDuringAGracefulStop(t *testing.T) {
	poolEachPair(t, poolKindsAndSerial, poolWays, func(t *testing.T, newPool poolMaker, way poolWay) {
		p := newPool(1)
		var ran poolLog[int]
		require.NoError(t, poolInside(p, func() error {
			p.Stop()
			return errors.Join(
				way(p, 2, ran.add),
				way(p.NewSubpool(1), 2, ran.add),
				p.Go(func() { ran.add(2) }),
			)
		}))
		<-p.Stop()
		assert.ElementsMatch(t, []int{0, 1, 0, 1, 2}, ran.all())
	})
}

func TestNestIsEndedByAnAbort(t *testing.T) {
	poolEachPair(t, poolAborts, poolWays, func(t *testing.T, abortable poolAbortable, way poolWay) {
		p, abort := abortable(cp.NewPool, 1, poolQuiet())
		gate := poolNewGate(t)
		outer := poolSubmit(t, p, func(context.Context) error {
			assert.ErrorIs(t, way(p, 5, gate.hold), cp.ErrPoolStopped)
			return way(p, 5, gate.hold)
		})

		abort()
		synctest.Wait()
		gate.open()
		assert.ErrorIs(t, outer.Wait(), cp.ErrPoolStopped)
		assert.Len(t, gate.started.all(), 1)
	})
}

func TestNestTryFormsStillSeeAFullQueue(t *testing.T) {
	poolEach(t, poolTryOffers, func(t *testing.T, offer poolOffer) {
		p := cp.NewPool(1, cp.WithQueueSize(0))
		err := poolInside(p, func() error { return offer(t.Context(), p, poolNever(t)) })
		assert.ErrorIs(t, err, cp.ErrQueueFull)
	})
}

func TestNestPanicIsWrappedAndHandledOnce(t *testing.T) {
	crashes := map[string]struct {
		job   poolJob
		value any
	}{"panic": {poolPanic, "boom"}, "Goexit": {poolExit, cp.ErrGoexit}}

	poolEach(t, poolWays, func(t *testing.T, way poolWay) {
		for name, crash := range crashes {
			var handled poolLog[*cp.PanicError]
			p := cp.NewPool(1, cp.WithPanicHandler(handled.add))
			raised := poolRaised(t, func() error {
				return poolInside(p, func() error {
					// Some ways return the panic that they caught.
					panic(way(p, 1, func(int) { _ = crash.job(t.Context()) }))
				})
			})
			assert.Equal(t, crash.value, raised.Value, name)
			assert.Equal(t, []*cp.PanicError{raised}, handled.all(), name)
			assert.NoError(t, poolSubmit(t, p, poolSucceed).Wait(), name)
		}
	})
}

func TestNestGivesATaskOfAnotherPoolNoSlot(t *testing.T) {
	poolEach(t, poolWays, func(t *testing.T, way poolWay) {
		p := cp.NewPool(1)
		gate := poolOccupy(t, p, 1)
		var ran poolLog[int]
		stranger := poolSubmit(t, cp.NewPool(1), func(context.Context) error { return way(p, 3, ran.add) })
		assert.Empty(t, ran.all())

		gate.open()
		assert.NoError(t, stranger.Wait())
		assert.ElementsMatch(t, poolUpTo(3), ran.all())
	})
}

func TestNestGivesATaskOfAnotherPoolNoQueueRoomOrGrace(t *testing.T) {
	poolEach(t, poolWaitingOffers, func(t *testing.T, offer poolOffer) {
		p := cp.NewPool(1, cp.WithQueueSize(0))
		poolOccupy(t, p, 1)
		job := func(ctx context.Context) error { return offer(ctx, p, poolNever(t)) }
		stranger := poolSubmit(t, cp.NewPool(1), job)
		assert.False(t, poolClosed(stranger.Done()))

		p.Stop()
		assert.ErrorIs(t, stranger.Wait(), cp.ErrPoolStopped)
		assert.ErrorIs(t, poolSubmit(t, cp.NewPool(1), job).Wait(), cp.ErrPoolStopped)
	})
}

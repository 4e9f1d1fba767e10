package claypoole_test

import (
	"context"
	"errors"
	"iter"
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

// A treeLevel is the pool for one level of a tree, with the limits that bind it.
type treeLevel struct {
	pool   *cp.Pool
	limits []*sizeLimit
}

type sizeLimit struct {
	gauge
	size int
}

func rootLevel(size int, opts ...cp.PoolOption) treeLevel {
	return treeLevel{cp.NewPool(size, opts...), []*sizeLimit{{size: size}}}
}

func (l treeLevel) sub(size int) treeLevel {
	return treeLevel{l.pool.NewSubpool(size), append(slices.Clone(l.limits), &sizeLimit{size: size})}
}

func (l treeLevel) view(priority int) treeLevel {
	return treeLevel{l.pool.WithPriority(priority), l.limits}
}

// work counts against every limit while it calls do.
func (l treeLevel) work(do func()) {
	for _, limit := range l.limits {
		limit.enter()
		defer limit.leave()
	}
	do()
}

// A treeRoute gives the pools for the four levels of a tree.
type treeRoute func(size int) []treeLevel

var treeRoutes = map[string]treeRoute{
	"one pool": func(size int) []treeLevel {
		return slices.Repeat([]treeLevel{rootLevel(size)}, 4)
	},
	"no queue": func(size int) []treeLevel {
		return slices.Repeat([]treeLevel{rootLevel(size, cp.WithQueueSize(0))}, 4)
	},
	"priorities": func(size int) []treeLevel {
		p := rootLevel(size)
		return []treeLevel{p.view(2), p.view(-1), p, p.view(-2)}
	},
	"down subpools": func(size int) []treeLevel {
		a := rootLevel(size)
		b := a.sub(size)
		c := b.sub(2)
		return []treeLevel{a, b, c, c.sub(1)}
	},
	"up parents": func(size int) []treeLevel {
		a := rootLevel(size)
		b := a.sub(2)
		c := b.sub(size)
		return []treeLevel{c, c, b, a}
	},
	"subpool, parent, subpool": func(size int) []treeLevel {
		parent := rootLevel(size)
		sub := parent.sub(max(1, size/2))
		return []treeLevel{sub, parent, sub, parent}
	},
	"parent, subpool, parent": func(size int) []treeLevel {
		parent := rootLevel(size)
		sub := parent.sub(1)
		return []treeLevel{parent, sub, parent, sub}
	},
	"serial": func(int) []treeLevel {
		return slices.Repeat([]treeLevel{{pool: cp.Serial()}}, 4)
	},
}

func TestNestTreeFinishesWithinTheLimits(t *testing.T) {
	eachPair(t, treeRoutes, waitWays, func(t *testing.T, route treeRoute, way waitWay) {
		for _, size := range []int{1, 2, 5} {
			growTree(t, route(size), slices.Repeat([]waitWay{way}, 4))
		}
	})
}

func TestNestTreeOfMixedWaysFinishesWithinTheLimits(t *testing.T) {
	names := slices.Sorted(maps.Keys(waitWays))
	eachCase(t, treeRoutes, func(t *testing.T, route treeRoute) {
		random := rand.New(rand.NewPCG(1, 2))
		for _, size := range slices.Repeat([]int{1, 2, 5}, 4) {
			ways := make([]waitWay, 4)
			for i := range ways {
				ways[i] = waitWays[names[random.IntN(len(names))]]
			}
			growTree(t, route(size), ways)
		}
	})
}

// growTree runs a tree whose tasks work both before and after they wait
// for their children.
func growTree(t *testing.T, levels []treeLevel, ways []waitWay) {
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
			assert.LessOrEqual(t, limit.peak(), limit.size, "working at depth %d", depth)
		}
		stats := countsOf(level.pool)
		assert.Equal(t, cp.Stats{Submitted: stats.Submitted, Succeeded: stats.Submitted}, stats)
	}
}

func TestNestGoesToAnyDepth(t *testing.T) {
	eachCase(t, waitWays, func(t *testing.T, way waitWay) {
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
	eachCase(t, waitWays, func(t *testing.T, way waitWay) {
		p, gate := cp.NewPool(3), newGate(t)
		call := startCall(func() error {
			return inTask(p, func() error { return way(p, 3, gate.hold) })
		})
		assert.Len(t, gate.started.atRest(), 3)
		gate.open()
		assert.NoError(t, call.wait())
	})
}

func TestNestLetsNoFurtherOuterTaskStart(t *testing.T) {
	eachCase(t, waitWays, func(t *testing.T, way waitWay) {
		for _, size := range []int{1, 2, 5} {
			p := cp.NewPool(size)
			var outer gauge
			for range 8 {
				require.NoError(t, p.Go(func() {
					outer.enter()
					defer outer.leave()
					assert.NoError(t, way(p.WithPriority(-1), 3, func(int) { time.Sleep(time.Second) }))
				}))
			}
			p.StopAndWait()
			assert.LessOrEqual(t, outer.peak(), size)
		}
	})
}

func TestNestRunsOnlyTheAwaitedWork(t *testing.T) {
	eachPair(t, poolKinds, waitWays, func(t *testing.T, newPool poolMaker, way waitWay) {
		p := newPool(1)
		var order journal[string]
		outer := mustSubmit(t, p, func(context.Context) error {
			defer order.add("outer")
			time.Sleep(time.Second)
			return way(p, 2, func(int) { order.add("inner") })
		})
		synctest.Wait()
		require.NoError(t, p.WithPriority(9).Go(func() { order.add("other") }))
		require.NoError(t, outer.Wait())
		assert.Equal(t, []string{"inner", "inner", "outer", "other"}, order.atRest())
	})
}

func TestNestLoopBodyPutsThePoolOneOverAtMost(t *testing.T) {
	eachCase(t, detours, func(t *testing.T, link detour) {
		for _, size := range []int{1, 2, 5} {
			p := cp.NewPool(size)
			var working gauge
			slow := func(i int) int {
				for range 1 + i%3 {
					working.work()
				}
				return i
			}
			require.NoError(t, inTask(p, func() error {
				for range link(cp.UPMap(p, slow, link(cp.UPMap(p, slow, cpiter.Range(20))))) {
					working.work()
				}
				return nil
			}))
			assert.Contains(t, []int{size, size + 1}, working.peak())
		}
	})
}

func TestNestIsAcceptedDuringAGracefulStop(t *testing.T) {
	eachPair(t, poolKindsAndSerial, waitWays, func(t *testing.T, newPool poolMaker, way waitWay) {
		p := newPool(1)
		var ran journal[int]
		require.NoError(t, inTask(p, func() error {
			p.Stop()
			return errors.Join(
				way(p, 2, ran.add),
				way(p.NewSubpool(1), 2, ran.add),
				p.Go(func() { ran.add(2) }),
			)
		}))
		<-p.Stop()
		assert.ElementsMatch(t, []int{0, 1, 0, 1, 2}, ran.atRest())
	})
}

func TestNestIsEndedByAnAbort(t *testing.T) {
	eachPair(t, poolAborts, waitWays, func(t *testing.T, abortable endableMaker, way waitWay) {
		p, abort := abortable(cp.NewPool, 1, quietPanics())
		gate := newGate(t)
		outer := mustSubmit(t, p, func(context.Context) error {
			assert.ErrorIs(t, way(p, 5, gate.hold), cp.ErrPoolStopped)
			return way(p, 5, gate.hold)
		})

		abort()
		synctest.Wait()
		gate.open()
		assert.ErrorIs(t, outer.Wait(), cp.ErrPoolStopped)
		assert.Len(t, gate.started.atRest(), 1)
	})
}

func TestNestTryFormsStillSeeAFullQueue(t *testing.T) {
	eachCase(t, tryOffers, func(t *testing.T, offer offerForm) {
		p := cp.NewPool(1, cp.WithQueueSize(0))
		err := inTask(p, func() error { return offer(t.Context(), p, forbiddenJob(t)) })
		assert.ErrorIs(t, err, cp.ErrQueueFull)
	})
}

func TestNestPanicIsWrappedAndHandledOnce(t *testing.T) {
	crashes := map[string]struct {
		job   jobFunc
		value any
	}{"panic": {panickingJob, "boom"}, "Goexit": {exitingJob, cp.ErrGoexit}}

	eachCase(t, waitWays, func(t *testing.T, way waitWay) {
		for name, crash := range crashes {
			var handled journal[*cp.PanicError]
			p := cp.NewPool(1, cp.WithPanicHandler(handled.add))
			raised := raisedBy(t, func() error {
				return inTask(p, func() error {
					// Some ways return the panic that they caught.
					panic(way(p, 1, func(int) { _ = crash.job(t.Context()) }))
				})
			})
			assert.Equal(t, crash.value, raised.Value, name)
			// A task that ran the exiting one on its own goroutine has exited too.
			if all := handled.atRest(); name == "Goexit" && len(all) == 2 {
				assert.Contains(t, all, raised)
			} else {
				assert.Equal(t, []*cp.PanicError{raised}, all, name)
			}
			assert.NoError(t, mustSubmit(t, p, succeedingJob).Wait(), name)
		}
	})
}

func TestNestGivesATaskOfAnotherPoolNoSlot(t *testing.T) {
	eachCase(t, waitWays, func(t *testing.T, way waitWay) {
		p := cp.NewPool(1)
		gate := occupy(t, p, 1)
		var ran journal[int]
		stranger := mustSubmit(t, cp.NewPool(1), func(context.Context) error { return way(p, 3, ran.add) })
		assert.Empty(t, ran.atRest())

		gate.open()
		assert.NoError(t, stranger.Wait())
		assert.ElementsMatch(t, upTo(3), ran.atRest())
	})
}

func TestNestGivesATaskOfAnotherPoolNoQueueRoomOrGrace(t *testing.T) {
	eachCase(t, waitingOffers, func(t *testing.T, offer offerForm) {
		p := cp.NewPool(1, cp.WithQueueSize(0))
		occupy(t, p, 1)
		job := func(ctx context.Context) error { return offer(ctx, p, forbiddenJob(t)) }
		stranger := mustSubmit(t, cp.NewPool(1), job)
		assert.False(t, isClosed(stranger.Done()))

		p.Stop()
		assert.ErrorIs(t, stranger.Wait(), cp.ErrPoolStopped)
		assert.ErrorIs(t, mustSubmit(t, cp.NewPool(1), job).Wait(), cp.ErrPoolStopped)
	})
}

func TestNestWorksThroughSourcesHooksAndStops(t *testing.T) {
	const want = 3
	ways := map[string]func(t *testing.T, p *cp.Pool, count func()){
		"through an eager serial map": func(_ *testing.T, p *cp.Pool, count func()) {
			cp.PDoseq(p, builtLater(func() iter.Seq[int] {
				return cp.PMap(cp.Serial(), itself, cp.PMap(p, itself, cpiter.Range(want)))
			}), func(int) { count() })
		},
		"through a serial task in a source": func(t *testing.T, p *cp.Pool, count func()) {
			cp.PDoseq(p, func(func(int) bool) {
				assert.NoError(t, cp.Serial().Go(func() { cp.PDoseq(p, cpiter.Range(want), func(int) { count() }) }))
			}, func(int) {})
		},
		"from a hook": func(t *testing.T, p *cp.Pool, count func()) {
			hook := func(int) { runInTask(t, p, count) }
			for range cp.PMap(p, itself, cpiter.Range(want+1), cp.WithBuffer(9), cp.OnSkip(hook), cp.OnDiscard(hook)) {
				time.Sleep(time.Second)
				break
			}
		},
		"in a subpool's StopAndWait": func(t *testing.T, p *cp.Pool, count func()) {
			sub := p.NewSubpool(1)
			assert.NoError(t, sub.Go(count))
			assert.NoError(t, sub.NewSubpool(1).Go(count))
			_ = cp.PFor(sub, cp.PMap(p, itself, cpiter.Range(1)), func(i int) int { count(); return i })
			sub.StopAndWait()
		},
	}
	for name, way := range ways {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var ran atomic.Int32
				p := cp.NewPool(1, cp.WithQueueSize(0))
				runInTask(t, p, func() { way(t, p, func() { ran.Add(1) }) })
				assert.EqualValues(t, want, ran.Load())
			})
		})
	}
}

func TestNestLeavesAFreeSlotToOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const items = 50_000_000 // never reached, unless the slot stays empty
		var ran atomic.Bool
		p, gate, pulled := cp.NewPool(2), make(chan struct{}), 0
		require.NoError(t, p.Go(func() { <-gate }))
		runInTask(t, p, func() {
			cp.PDoseq(p, func(yield func(int) bool) {
				for ; pulled < items && !ran.Load() && yield(0); pulled++ {
					if pulled == 1000 {
						close(gate)
						assert.NoError(t, p.WithPriority(9).Go(func() { ran.Store(true) }))
					}
				}
			}, func(int) {}, cp.WithBuffer(256))
		})
		assert.Less(t, pulled, items)
	})
}

// Each case is named for the task that begins to wait first.
func TestNestReturnsToAFullSubpoolWhicheverTaskWaitsFirst(t *testing.T) {
	delays := map[string][2]time.Duration{"the middle task": {0, time.Second}, "the inner task": {time.Second, 0}}
	eachCase(t, delays, func(t *testing.T, delay [2]time.Duration) {
		parent := cp.NewPool(10)
		sub := parent.NewSubpool(1)
		inner := func(ctx context.Context) error {
			time.Sleep(delay[1])
			return submitAndWait(ctx, sub, succeedingJob)
		}
		middle := func(ctx context.Context) error {
			task, err := parent.Submit(ctx, inner)
			if err != nil {
				return err
			}
			time.Sleep(delay[0])
			return task.Wait()
		}
		assert.NoError(t, submitAndWait(withinAnHour(t), sub, func(ctx context.Context) error {
			return submitAndWait(ctx, parent, middle)
		}))
	})
}

func TestNestServesASourceThatAlreadyWaitsForQueueRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, ctx := cp.NewPool(1, cp.WithQueueSize(0)), withinAnHour(t)
		var sourceErr error
		results := cp.PMap(p, itself, func(yield func(int) bool) {
			time.Sleep(time.Second)
			sourceErr = submitAndWait(ctx, p, succeedingJob)
			yield(0)
		})
		require.NoError(t, submitAndWait(ctx, p, func(context.Context) error {
			time.Sleep(2 * time.Second)
			assert.Equal(t, []int{0}, slices.Collect(results))
			return nil
		}))
		assert.NoError(t, sourceErr)
	})
}

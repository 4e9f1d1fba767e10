// The core of the contract on the real clock. These tests run where synctest does
// not exist, and reach the code that measures how long tasks take.

package claypoole_test

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// A coreRun is one stage on the real clock, with the hooks that its variant takes.
type coreRun struct {
	pulled, started, succeeded, skipped, discarded journal[int]
	running                                        gauge
	sourceOpen                                     atomic.Bool
}

// start calls v on the items 0 to n-1.
func (c *coreRun) start(ctx context.Context, v variant[int], p *cp.Pool, n int, task work[int]) stream[int] {
	src := func(yield func(int) bool) {
		c.sourceOpen.Store(true)
		defer c.sourceOpen.Store(false)
		counted(n, &c.pulled)(yield)
	}
	var hooks []cp.Option
	if v.is(takesSingles) {
		hooks = append(hooks, cp.OnSkip(c.skipped.add))
	}
	if v.is(hasReader | hasSource) {
		hooks = append(hooks, cp.OnDiscard(c.discarded.add))
	}
	return v.call(stageArgs[int]{ctx, p, plainStream(src), func(ctx context.Context, i int) (int, error) {
		c.started.add(i)
		c.running.enter()
		defer c.running.leave()
		result, err := task(ctx, i)
		if err == nil {
			c.succeeded.add(result)
		}
		return result, err
	}, hooks})
}

// finish waits for the loop, and checks that the stage is over and has lost nothing.
func (c *coreRun) finish(t *testing.T, v variant[int], r *reading) {
	t.Helper()
	received(t, r.done)
	assert.Zero(t, c.running.now(), "tasks running")
	assert.False(t, c.sourceOpen.Load(), "the source has not returned")
	if v.is(takesSingles) {
		assert.Equal(t, c.pulled.all(), sortedUnion(&c.started, &c.skipped), "each item is run or skipped")
	}
	if v.is(hasReader | hasSource) {
		assert.Equal(t, sortedUnion(&c.succeeded), sortedUnion(&r.values, &c.discarded), "each result is delivered or discarded")
	}
}

func sortedUnion(journals ...*journal[int]) (all []int) {
	for _, j := range journals {
		all = append(all, j.all()...)
	}
	slices.Sort(all)
	return all
}

func TestCoreEveryItemIsProcessedWithinTheLimit(t *testing.T) {
	const n = 200
	eachRealVariant(t, anyVariant, func(t *testing.T, v variant[int]) {
		for _, p := range []*cp.Pool{cp.NewPool(1), cp.NewPool(3), cp.Serial()} {
			var c coreRun
			r := beginReading(c.start(context.Background(), v, p, n, echoTask), keepReading)
			c.finish(t, v, r)
			require.NoError(t, r.failure())
			assert.Equal(t, upTo(n), sortedUnion(&c.succeeded))
			assert.LessOrEqual(t, c.running.peak(), p.Stats().Size)
			if v.is(isOrdered) {
				assert.Equal(t, upTo(n), r.values.all())
			}
		}
	})
}

func TestCoreTasksThatWaitForEachOtherFinishAfterTrivialOnes(t *testing.T) {
	// The last tasks need every slot, when the earlier ones were too short to need more than one.
	const size, n = 4, 500
	for name, way := range waitWays {
		t.Run(name, func(t *testing.T) {
			_, inAnyOrder := sliceForms[name]
			var calls atomic.Int32
			var arrived sync.WaitGroup
			arrived.Add(size)
			outcome := make(chan error, 1)
			go func() {
				outcome <- way(cp.NewPool(size), n, func(place int) {
					// In a stage, the last calls may include an item that was overtaken, and that
					// the reader must have before the last item may be pulled.
					if inAnyOrder {
						place = int(calls.Add(1)) - 1
					}
					if place >= n-size {
						arrived.Done()
						arrived.Wait()
					}
				})
			}()
			assert.NoError(t, received(t, outcome))
		})
	}
}

func TestCoreBreakLosesNothing(t *testing.T) {
	eachRealVariant(t, hasReader, func(t *testing.T, v variant[int]) {
		for _, last := range []int{0, 1, 50, 299} {
			var c coreRun
			r := beginReading(c.start(context.Background(), v, cp.NewPool(3), 300, echoTask), func(i int) bool { return i != last })
			c.finish(t, v, r)
			assert.NoError(t, r.failure())
		}
	})
}

func TestCoreErrorArrivesAfterTheEarlierResults(t *testing.T) {
	eachRealVariant(t, hasError, func(t *testing.T, v variant[int]) {
		for _, bad := range []int{0, 1, 50, 299} {
			var c coreRun
			r := beginReading(c.start(context.Background(), v, cp.NewPool(3), 300, onItem(bad, failingTask, echoTask)), keepReading)
			c.finish(t, v, r)
			assert.Equal(t, []error{errTask}, r.errs)
			if v.is(isOrdered) {
				assert.Equal(t, upTo(bad), r.values.all())
			}
		}
	})
}

func TestCoreCancellationGivesItsCause(t *testing.T) {
	eachRealVariant(t, hasError, func(t *testing.T, v variant[int]) {
		var c coreRun
		ctx, cancel := cancellable(t)
		r := beginReading(c.start(ctx, v, cp.NewPool(3), cp.Unlimited, func(ctx context.Context, i int) (int, error) {
			if i == 50 {
				cancel(errCause)
			}
			return i, ctx.Err()
		}), keepReading)
		c.finish(t, v, r)
		assert.Equal(t, []error{errCause}, r.errs)
	})
}

func TestCorePanicIsHandledOnceAndRaised(t *testing.T) {
	eachRealVariant(t, anyVariant, func(t *testing.T, v variant[int]) {
		for value, crash := range map[error]work[int]{errTask: panickingTask, cp.ErrGoexit: exitingTask} {
			var c coreRun
			var handled journal[*cp.PanicError]
			p := cp.NewPool(3, cp.WithPanicHandler(handled.add))
			r := beginReading(c.start(context.Background(), v, p, 300, onItem(50, crash, echoTask)), keepReading)
			c.finish(t, v, r)
			require.Equal(t, 1, handled.count())
			assert.Same(t, handled.all()[0], r.panicked)
			assert.ErrorIs(t, r.failure(), value)
			received(t, p.Stop())
		}
	})
}

func TestCoreTasksWaitOnTheirOwnPool(t *testing.T) {
	eachRealCase(t, waitWays, func(t *testing.T, way waitWay) {
		for _, size := range []int{1, 3} {
			p, outcome := cp.NewPool(size), make(chan error, 1)
			var leaves atomic.Int32
			go func() {
				outcome <- way(p, 4, func(int) {
					assert.NoError(t, way(p, 4, func(int) {
						assert.NoError(t, way(p, 4, func(int) { leaves.Add(1) }))
					}))
				})
			}()
			require.NoError(t, received(t, outcome))
			assert.EqualValues(t, 64, leaves.Load())
			received(t, p.Stop())
		}
	})
}

func TestCoreStopTravelsToAnIdleChannel(t *testing.T) {
	eachRealVariant(t, hasReader|takesSingles, func(t *testing.T, v variant[int]) {
		queue, p := make(chan int, 1), cp.NewPool(2)
		queue <- 0
		src := plainStream(cp.PMap(p, itself, cpiter.FromChan(queue), cp.WithSourceWait(-1))).glued()
		r := beginReading(v.call(stageArgs[int]{context.Background(), p, src, echoTask, nil}), stopReading)
		received(t, r.done)
		assert.NoError(t, r.failure())
		received(t, p.Stop())
	})
}

func TestCoreSlowSourceIsAwaitedBesideBusyTasks(t *testing.T) {
	for _, name := range []string{"PMap", "lazy.UPMapErr(Seq2)"} {
		t.Run(name, func(t *testing.T) {
			var open atomic.Bool
			src := plainStream(func(yield func(int) bool) {
				open.Store(true)
				defer open.Store(false)
				for i := 0; yield(i); i++ {
					time.Sleep(2 * time.Millisecond)
				}
			})
			busy := func(_ context.Context, i int) (int, error) {
				keepCoreBusy(40 * time.Millisecond)
				return i, nil
			}
			r := beginReading(variantNamed(name).call(stageArgs[int]{context.Background(), cp.NewPool(16), src, busy, nil}), stopReading)
			received(t, r.done)
			assert.False(t, open.Load(), "the source is still in use after the loop")
		})
	}
}

func TestPoolWithNoQueueHasRoomAsSoonAsALoopIsOver(t *testing.T) {
	for i := range 20_000 {
		p, gate := cp.NewPool(2, cp.WithQueueSize(0)), make(chan struct{})
		if i%2 == 0 {
			cp.PDoseq(p, cpiter.Range(2), func(int) {})
		} else {
			cp.PRange(p, 2, func(int) {})
		}
		for range 2 {
			require.NoError(t, p.TryGo(func() { <-gate }))
		}
		close(gate)
		p.StopAndWait()
	}
}

func TestCancellationByATinyTaskStartsNoOther(t *testing.T) {
	for last := 50_000; last < 50_005; last++ {
		ctx, cancel := cancellable(t)
		started := 0
		assert.Same(t, errCause, cp.PDoseqErr(ctx, cp.NewPool(1), cpiter.Count(), func(context.Context, int) error {
			if started++; started == last {
				cancel(errCause)
			}
			return nil
		}, cp.WithBuffer(8)))
		assert.Equal(t, last, started)
	}
}

func TestMeterOfTinyTasksIsNoBusierThanItsPool(t *testing.T) {
	var m cp.Meter
	cp.PDoseq(cp.NewPool(1), cpiter.Range(100_000), func(int) {}, cp.WithMeter(&m))
	assert.LessOrEqual(t, m.Read().Busy, m.Read().Elapsed)
}

func TestDoneOfATaskIsClosedAsSoonAsTheCallerHasCancelled(t *testing.T) {
	for range 100 {
		caller, cancel := cancellable(t)
		ctx := cp.NewPool(1).NewGroup(caller).Context()
		_ = ctx.Done()
		cancel(errCause)
		select {
		case <-ctx.Done():
		default:
			require.Fail(t, "it is open")
		}
	}
}

func TestContextOfAFinishedNestedTaskEndsWithTheOuterOnesCause(t *testing.T) {
	p := cp.NewPool(1)
	var inner context.Context
	g := p.NewGroup(context.Background())
	g.Go(func(ctx context.Context) error {
		_ = submitAndWait(ctx, p, func(ctx context.Context) error { inner, _ = ctx, ctx.Done(); return nil })
		return errTask
	})
	require.Same(t, errTask, g.Wait())
	assert.Same(t, errTask, context.Cause(inner))
}

func TestBacklogStaysSmallBehindASlowReaderThatHasTheOnlyCore(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const size, results = 16, 1000
	var pulled atomic.Int64
	over := 0
	source := func(yield func(int) bool) {
		for yield(int(pulled.Add(1))) {
			continue
		}
	}
	for delivered := range cp.PMap(cp.NewPool(size), func(i int) int { keepCoreBusy(10 * time.Microsecond); return i }, source) {
		if int(pulled.Load())-delivered > 4*2*size {
			over++
		}
		if keepCoreBusy(200 * time.Microsecond); delivered == results {
			break
		}
	}
	assert.Less(t, over, results/4)
}

// Short tasks take a faster way through a stage, but only on the real clock and once many have
// flowed. So these tests let that happen, and then change something.

package claypoole_test

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// warm is enough items for a stage to have found its pace.
const warm = 600

// A flow is one stage of short tasks, which counts what becomes of its items.
type flow struct {
	variant[int]
	t    *testing.T
	pool *cp.Pool
	cost time.Duration

	beforePull func(i int)
	during     func(ctx context.Context, i int) error
	onResult   func(i int)

	pulled, ran, succeeded, skipped, delivered, discarded atomic.Int64
}

// eachFlow runs test with tasks that one worker should run, and with tasks that several should.
func eachFlow(t *testing.T, want trait, test func(*testing.T, *flow)) {
	eachRealVariant(t, want|hasSource, func(t *testing.T, v variant[int]) {
		for _, cost := range []time.Duration{0, time.Microsecond} {
			t.Run(fmt.Sprint(cost), func(t *testing.T) {
				test(t, &flow{
					variant: v, t: t, pool: cp.NewPool(4), cost: cost,
					beforePull: func(int) {}, during: func(context.Context, int) error { return nil }, onResult: func(int) {},
				})
			})
		}
	})
}

func (f *flow) run(opts ...cp.Option) (failure error) {
	src := func(yield func(int) bool) {
		for i := range 2 * warm {
			f.beforePull(i)
			if f.pulled.Add(1); !yield(i) {
				return
			}
		}
	}
	task := func(ctx context.Context, i int) (int, error) {
		if f.cost > 0 {
			keepCoreBusy(f.cost)
		}
		err := f.during(ctx, i)
		if f.ran.Add(1); err == nil {
			f.succeeded.Add(1)
		}
		return i, err
	}
	for i, err := range f.call(stageArgs[int]{context.Background(), f.pool, plainStream(src), task, opts}).fallible() {
		if failure = err; err == nil {
			if place := f.delivered.Add(1) - 1; f.is(isOrdered) && int64(i) != place {
				f.t.Errorf("result %d came in place %d", i, place)
			}
			f.onResult(i)
		}
	}
	return failure
}

// await waits for ch on any goroutine.
func (f *flow) await(ch <-chan struct{}) {
	select {
	case <-ch:
	case <-time.After(patience):
		f.t.Error("still waiting after", patience)
	}
}

// onceWarm returns a function that calls do for one item.
func onceWarm(do func()) func(int) {
	return func(i int) {
		if i == warm {
			do()
		}
	}
}

func (f *flow) inTasks(do func(i int)) {
	f.during = func(_ context.Context, i int) error { do(i); return nil }
}

// afterResults returns a channel that is closed once the loop has had n results.
func (f *flow) afterResults(n int64) <-chan struct{} {
	ch := make(chan struct{})
	f.onResult = func(int) {
		if f.delivered.Load() == n {
			close(ch)
		}
	}
	return ch
}

func TestFlowWithholdsNoResultForAPullThatBlocks(t *testing.T) {
	eachFlow(t, hasReader, func(t *testing.T, f *flow) {
		all := f.afterResults(warm)
		f.beforePull = onceWarm(func() { f.await(all) })
		assert.NoError(t, f.run())
		assert.EqualValues(t, 2*warm, f.delivered.Load())
	})
}

func TestFlowWithholdsNoResultForATaskThatBlocks(t *testing.T) {
	eachFlow(t, hasReader, func(t *testing.T, f *flow) {
		others := int64(warm)
		if f.is(isUnordered) {
			others = 2*warm - 1
		}
		all := f.afterResults(others)
		f.inTasks(onceWarm(func() { f.await(all) }))
		assert.NoError(t, f.run())
		assert.EqualValues(t, 2*warm, f.delivered.Load())
	})
}

func TestFlowFillsEverySlotOnceTasksWaitForEachOther(t *testing.T) {
	eachFlow(t, anyVariant, func(t *testing.T, f *flow) {
		var arrived atomic.Int32
		met := make(chan struct{})
		f.inTasks(func(i int) {
			if i >= warm && i < warm+4 {
				if arrived.Add(1) == 4 {
					close(met)
				}
				f.await(met)
			}
		})
		assert.NoError(t, f.run())
	})
}

func TestFlowGivesItsSlotsUpWhileItsSourceBlocks(t *testing.T) {
	eachFlow(t, anyVariant, func(t *testing.T, f *flow) {
		f.pool = cp.NewPool(1)
		f.beforePull = onceWarm(func() {
			ran := make(chan struct{})
			assert.NoError(t, f.pool.Go(func() { close(ran) }))
			f.await(ran)
		})
		assert.NoError(t, f.run())
	})
}

func TestFlowStartsNoTaskDuringAPause(t *testing.T) {
	eachFlow(t, anyVariant, func(t *testing.T, f *flow) {
		var paused atomic.Bool
		f.inTasks(func(i int) { assert.False(t, i == warm && paused.Load()) })
		f.beforePull = onceWarm(func() {
			resume := f.pool.Pause()
			paused.Store(true)
			time.AfterFunc(time.Millisecond, func() { paused.Store(false); resume() })
		})
		assert.NoError(t, f.run())
	})
}

func TestFlowKeepsToItsBufferAndBacklog(t *testing.T) {
	eachFlow(t, anyVariant, func(t *testing.T, f *flow) {
		const buffer, backlog = 5, 20
		var unfinished, undelivered int64
		f.beforePull = func(i int) {
			unfinished, undelivered = max(unfinished, int64(i)-f.ran.Load()), max(undelivered, int64(i)-f.delivered.Load())
		}
		f.onResult = onceWarm(func() { time.Sleep(time.Millisecond) })
		if f.is(isLazy) {
			assert.NoError(t, f.run(cp.WithBuffer(buffer)))
			assert.LessOrEqual(t, undelivered, int64(buffer))
			return
		}
		assert.NoError(t, f.run(cp.WithBuffer(buffer), cp.WithBacklog(backlog)))
		assert.Less(t, unfinished, int64(buffer))
		if f.is(hasReader) { // one result may be on its way to the loop body
			assert.LessOrEqual(t, undelivered, int64(buffer+backlog))
		}
	})
}

func TestFlowKeepsToItsBudget(t *testing.T) {
	eachFlow(t, takesSingles, func(t *testing.T, f *flow) {
		handled := &f.ran
		if f.is(hasReader) {
			handled = &f.delivered
		}
		var charged int64
		f.beforePull = func(i int) { charged = max(charged, int64(i)-handled.Load()) }
		assert.NoError(t, f.run(cp.WithBudget(3, func(int) int64 { return 1 })))
		assert.LessOrEqual(t, charged, int64(3))
	})
}

func TestFlowParksTheKeyOfATaskThatTurnsSlow(t *testing.T) {
	eachFlow(t, takesSingles|runsAhead, func(t *testing.T, f *flow) {
		last, passed := [3]int{-3, -2, -1}, make(chan struct{})
		f.inTasks(func(i int) {
			switch i {
			case warm:
				f.await(passed)
			case warm + 100:
				close(passed)
			}
			if last[i%3] != i-3 {
				t.Errorf("item %d ran after %d", i, last[i%3])
			}
			last[i%3] = i
		})
		assert.NoError(t, f.run(cp.LimitBy(func(i int) int { return i % 3 }, 1), cp.WithBacklog(200)))
	})
}

func TestFlowAccountsForEveryItemAfterAFailure(t *testing.T) {
	eachFlow(t, hasError, func(t *testing.T, f *flow) {
		f.during = func(ctx context.Context, i int) error {
			if i == warm {
				return errTask
			}
			if i > warm {
				f.await(ctx.Done())
			}
			return nil
		}
		opts := []cp.Option{cp.OnSkip(func(int) { f.skipped.Add(1) })}
		if f.is(hasReader) {
			opts = append(opts, cp.OnDiscard(func(int) { f.discarded.Add(1) }))
		}
		assert.Same(t, errTask, f.run(opts...))
		assert.Equal(t, f.pulled.Load(), f.ran.Load()+f.skipped.Load())
		if f.is(hasReader) {
			assert.Equal(t, f.succeeded.Load(), f.delivered.Load()+f.discarded.Load())
		}
		if f.is(isOrdered) {
			assert.EqualValues(t, warm, f.delivered.Load())
		}
		stats := f.pool.Stats()
		assert.EqualValues(t, f.succeeded.Load(), stats.Succeeded)
		assert.Equal(t, stats.Submitted, stats.Succeeded+1+stats.Canceled)
	})
}

func TestFlowCancelsTheContextsOfJustTheUndeliveredResults(t *testing.T) {
	var made sync.Map
	keep := func(ctx context.Context, i int) (context.Context, error) {
		if i > warm-500 {
			made.Store(i, ctx)
		}
		return ctx, nil
	}
	read := 0
	for _, err := range cp.PMapErr(context.Background(), cp.NewPool(4), keep, cpiter.Count()) {
		assert.NoError(t, err)
		if read++; read == warm {
			break
		}
	}
	made.Range(func(i, ctx any) bool {
		return assert.Equal(t, i.(int) >= warm, ctx.(context.Context).Err() != nil, "item %d", i)
	})
}

func TestFlowKeepsCompletionOrder(t *testing.T) {
	eachFlow(t, isUnordered|hasReader, func(t *testing.T, f *flow) {
		overtaken := make(chan struct{})
		f.inTasks(func(i int) {
			switch i {
			case warm:
				f.await(overtaken)
			case warm + 50:
				close(overtaken)
			}
		})
		f.onResult = onceWarm(func() { assert.Greater(t, f.delivered.Load(), int64(warm+40)) })
		assert.NoError(t, f.run())
	})
}

func TestFlowParksNoMoreThanItsBacklog(t *testing.T) {
	eachFlow(t, takesSingles|isDoseq, func(t *testing.T, f *flow) {
		f.pool = cp.NewPool(32)
		f.inTasks(onceWarm(func() {
			time.Sleep(5 * time.Millisecond)
			assert.LessOrEqual(t, f.pulled.Load(), int64(warm+1+2))
		}))
		assert.NoError(t, f.run(cp.LimitBy(func(i int) int { return min(i, warm) }, 1), cp.WithBacklog(2)))
	})
}

// A worker may not have found out yet that it has nothing to do, so a few calls can be refused.
func TestFlowLeavesAFreeSlotToTryGo(t *testing.T) {
	const rounds, n = 40, 300
	isRefused := func(size int, cost time.Duration) (refused bool) {
		p, over := cp.NewPool(size, cp.WithQueueSize(0)), make(chan struct{})
		defer close(over)
		for range size - 1 {
			assert.NoError(t, p.Go(func() { <-over }))
		}
		var ran atomic.Int32
		cp.PDoseq(p, func(yield func(int) bool) {
			for cpiter.Range(n)(yield); ran.Load() < n; {
				runtime.Gosched()
			}
			for range 200 {
				runtime.Gosched()
			}
			refused = p.TryGo(func() {}) != nil
		}, func(int) { keepCoreBusy(cost); ran.Add(1) })
		return refused
	}
	for _, size := range []int{1, 2} {
		for _, cost := range []time.Duration{0, time.Microsecond} {
			refusals := 0
			for range rounds {
				if isRefused(size, cost) {
					refusals++
				}
			}
			assert.Less(t, refusals, rounds/4, "a pool of %d, and tasks of %v", size, cost)
		}
	}
}

func TestFlowBlamesItsSourceWhileSlotsAreFree(t *testing.T) {
	var m cp.Meter
	cp.PDoseq(cp.NewPool(cp.Unlimited), func(yield func(int) bool) {
		cpiter.Range(100)(yield)
		assert.Zero(t, m.Read().OnTasks)
	}, func(int) {}, cp.WithMeter(&m))
}

func TestFlowOfLargeValuesTakesRoomOnlyForItsBuffer(t *testing.T) {
	type page [16 << 10]byte
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	cp.PDoseq(cp.NewPool(1), func(yield func(page) bool) {
		cpiter.Range(warm)(func(int) bool { return yield(page{}) })
	}, func(page) {})
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(64*len(page{})))
}

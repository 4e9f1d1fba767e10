package claypoole_test

import (
	"context"
	"iter"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// readMeter reads m, and checks that the four shares of the time add up.
func readMeter(t *testing.T, m *cp.Meter) cp.Reading {
	t.Helper()
	r := m.Read()
	assert.Equal(t, r.Elapsed, r.OnSource+r.OnTasks+r.OnOrder+r.OnReader, "the shares of %v", r)
	assert.GreaterOrEqual(t, min(r.OnSource, r.OnTasks, r.OnOrder, r.OnReader), time.Duration(0))
	return r
}

// meterGauges gives Running, Waiting and Ready.
func meterGauges(r cp.Reading) [3]int { return [3]int{r.Running, r.Waiting, r.Ready} }

// meteredSource is a source of 0 to n-1 that takes d for each.
func meteredSource(n int, d time.Duration) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range n {
			time.Sleep(d)
			if !yield(i) {
				return
			}
		}
	}
}

func TestMeterOfNoStageReadsZero(t *testing.T) {
	assert.Zero(t, new(cp.Meter).Read())
}

func TestMeterCountsAndTimesAWholeStage(t *testing.T) {
	eachShaped(t, takesSingles, func(t *testing.T, s *trial) {
		var m cp.Meter
		s.assertComplete(4, s.run(2, s.items(4), sleepingTask(4, 3, 2, 1), cp.WithMeter(&m)))
		r := readMeter(t, &m)
		assert.Equal(t, []uint64{4, 4, 0}, []uint64{r.Pulled, r.Succeeded, r.Failed})
		if s.is(hasReader) {
			assert.EqualValues(t, 4, r.Delivered)
		}
		assert.Zero(t, meterGauges(r))
		assert.Equal(t, 10*time.Second, r.Busy)
		assert.Equal(t, s.elapsed(), r.Elapsed)

		time.Sleep(time.Hour)
		assert.Equal(t, r, m.Read(), "a stage that is over takes no more time")
	}, onSubpool, onSerial)
}

func TestMeterCountsFailures(t *testing.T) {
	eachShaped(t, hasError, func(t *testing.T, s *trial) {
		var m cp.Meter
		s.run(2, s.items(5), delayed(time.Second, failingOnOddItems), cp.WithMeter(&m), cp.ContinueOnError())
		r := readMeter(t, &m)
		assert.Equal(t, []uint64{5, 3, 2}, []uint64{r.Pulled, r.Succeeded, r.Failed})
		assert.Equal(t, 5*time.Second, r.Busy)
	}, onSerial)
}

func TestMeterCountsTheAddedItemsOfAWalk(t *testing.T) {
	eachWalk(t, func(t *testing.T, s *trial) {
		var m cp.Meter
		s.assertComplete(7, s.run(2, s.items(1), walkTree(2, 7, secondTask), cp.WithMeter(&m)))
		r := readMeter(t, &m)
		assert.Equal(t, []uint64{7, 7}, []uint64{r.Succeeded, r.Delivered})
	}, onSerial)
}

func TestMeterShowsAStageAtWork(t *testing.T) {
	eachShaped(t, takesSingles, func(t *testing.T, s *trial) {
		var m cp.Meter
		gate := make(chan struct{})
		r := s.begin(2, s.items(20), heldTask(gate), cp.WithMeter(&m), cp.WithBuffer(5))
		time.Sleep(time.Minute)
		now := readMeter(t, &m)
		assert.EqualValues(t, s.pulled.count(), now.Pulled)
		assert.Equal(t, [3]int{2, s.pulled.count() - 2, 0}, meterGauges(now))
		assert.Equal(t, time.Minute, now.Elapsed)
		assert.Equal(t, time.Minute, now.OnTasks)
		close(gate)
		s.assertComplete(20, r)
	})
}

func TestMeterShowsResultsThatWaitForTheReader(t *testing.T) {
	eachShaped(t, isEager|takesSingles, func(t *testing.T, s *trial) {
		var m cp.Meter
		results := s.start(s.newPool(2), s.items(6), secondTask, cp.WithMeter(&m))
		time.Sleep(time.Minute)
		r := readMeter(t, &m)
		assert.Equal(t, [3]int{0, 0, 6}, meterGauges(r))
		assert.Zero(t, r.Delivered)
		s.assertComplete(6, readAll(results))
	})
}

func TestMeterComesToRestAfterAnyEnding(t *testing.T) {
	eachShapedEnding(t, anyVariant, func(t *testing.T, s *trial, cut shapedCut) {
		var m cp.Meter
		cut(2, s.items(10), lingeringTask, cp.WithMeter(&m))
		r := readMeter(t, &m)
		assert.Zero(t, meterGauges(r))
		assert.EqualValues(t, s.pulled.count(), r.Pulled)
		assert.LessOrEqual(t, r.Elapsed, s.elapsed())
	})
}

func TestMeterCanBeReadFromAnywhereAtFullSpeed(t *testing.T) {
	const n = 500
	for _, v := range variantsWith[int](hasFallibleSource) {
		t.Run(v.name, func(t *testing.T) {
			var m cp.Meter
			var watcher sync.WaitGroup
			var over atomic.Bool
			watcher.Go(func() {
				for !over.Load() && !t.Failed() {
					readMeter(t, &m)
					runtime.Gosched()
				}
			})
			src := cpiter.Filter(cpiter.Range(n), func(int) bool { return m.Read().Pulled <= n })
			task := func(_ context.Context, i int) (int, error) {
				assert.Less(t, readMeter(t, &m).Succeeded, uint64(n))
				return i, nil
			}
			assert.NoError(t, runKeyed(v, src, task, cp.WithMeter(&m)))
			over.Store(true)
			watcher.Wait()
			assert.EqualValues(t, n, m.Read().Succeeded)
		})
	}
}

func TestMeterNamesTheBottleneckOfAStage(t *testing.T) {
	const n = 60
	quick, backlog := delayed(time.Millisecond, echoTask), cp.WithBacklog(4)
	for name, c := range map[string]struct {
		needs      trait
		pull, body time.Duration
		task       work[int]
		opts       []cp.Option
		want       string
	}{
		"slow source": {pull: time.Second, task: quick, want: "source"},
		"slow tasks":  {task: secondTask, want: "tasks"},
		"small buffer": {
			needs: runsAhead, task: secondTask, opts: []cp.Option{cp.WithBuffer(1)}, want: "tasks",
		},
		"slow item": {
			needs: isEager | isOrdered, task: onItem(0, secondTask, quick), opts: []cp.Option{backlog}, want: "order",
		},
		"hot key": {
			needs: runsAhead, task: secondTask, opts: []cp.Option{backlog, cp.LimitBy(sameKey, 1)}, want: "order",
		},
		"slow reader": {needs: hasReader, body: time.Second, task: quick, want: "reader"},
	} {
		t.Run(name, func(t *testing.T) {
			eachShaped(t, c.needs|takesSingles, func(t *testing.T, s *trial) {
				var m cp.Meter
				results := s.start(s.newPool(4), plainStream(meteredSource(n, c.pull)), c.task, append(c.opts, cp.WithMeter(&m))...)
				s.assertComplete(n, readFirstN(results, cp.Unlimited, func(int) { time.Sleep(c.body) }))
				r := readMeter(t, &m)
				assert.Equal(t, c.want, r.Bottleneck(), "%v", r)
			})
		})
	}
}

func TestMeterNamesTheBottleneckOfEachStageOfAChain(t *testing.T) {
	const n = 1200 // Several times what a backlog holds.
	type chain struct {
		pull, body time.Duration
		tasks      [3]work[int]
		want       [3]string
	}
	quick := delayed(time.Millisecond, echoTask)
	straggling := func(ctx context.Context, i int) (int, error) {
		if i%400 == 0 {
			time.Sleep(time.Minute)
		}
		return quick(ctx, i)
	}
	type tasks = [3]work[int]
	eachCase(t, map[string]chain{
		"slow source":       {time.Second, 0, tasks{quick, quick, quick}, [3]string{"source", "source", "source"}},
		"slow first stage":  {0, 0, tasks{secondTask, quick, quick}, [3]string{"tasks", "source", "source"}},
		"slow second stage": {0, 0, tasks{quick, secondTask, quick}, [3]string{"reader", "tasks", "source"}},
		"slow third stage":  {0, 0, tasks{quick, quick, secondTask}, [3]string{"reader", "reader", "tasks"}},
		"slow reader":       {0, time.Second, tasks{quick, quick, quick}, [3]string{"reader", "reader", "reader"}},
		"first straggles":   {0, 0, tasks{straggling, quick, quick}, [3]string{"order", "source", "source"}},
		"second straggles":  {0, 0, tasks{quick, straggling, quick}, [3]string{"reader", "order", "source"}},
		"third straggles":   {0, 0, tasks{quick, quick, straggling}, [3]string{"reader", "reader", "order"}},
	}, func(t *testing.T, c chain) {
		var meters [3]cp.Meter
		results := plainStream(meteredSource(n, c.pull)).fallible()
		for i, task := range c.tasks {
			results = cp.PMapErr(t.Context(), cp.NewPool(4), task, results, cp.WithMeter(&meters[i]))
		}
		for _, err := range results {
			require.NoError(t, err)
			time.Sleep(c.body)
		}
		for i := range meters {
			r := readMeter(t, &meters[i])
			t.Logf("stage %d: %v", i+1, r)
			assert.Equal(t, c.want[i], r.Bottleneck(), "stage %d", i+1)
		}
	})
}

func TestReadingNamesItsLargestShare(t *testing.T) {
	for want, r := range map[string]cp.Reading{
		"source": {Elapsed: 10, OnSource: 4, OnTasks: 3, OnOrder: 2, OnReader: 1},
		"tasks":  {Elapsed: 10, OnSource: 1, OnTasks: 4, OnOrder: 3, OnReader: 2},
		"order":  {Elapsed: 10, OnSource: 2, OnTasks: 1, OnOrder: 4, OnReader: 3},
		"reader": {Elapsed: 10, OnSource: 3, OnTasks: 2, OnOrder: 1, OnReader: 4},
	} {
		assert.Equal(t, want, r.Bottleneck())
	}
}

func TestReadingPrintsOnOneLine(t *testing.T) {
	for _, r := range []cp.Reading{{}, {Pulled: 9, Succeeded: 7, Running: 2, Elapsed: time.Hour, OnTasks: time.Hour}} {
		assert.Regexp(t, `^[^\n]+$`, r.String())
		assert.NotContains(t, r.String(), "NaN")
	}
}

func TestMeterOfAWalkBlamesNoSourceOnceTheSeedsHaveEnded(t *testing.T) {
	visit := func(ctx context.Context, i int, _ func(int)) (int, error) { return secondTask(ctx, i) }
	for want, seeds := range map[string]int{"tasks": 1, "order": 20} {
		runInBubble(t, want, func(t *testing.T) {
			var m cp.Meter
			oneKey := cp.LimitBy(func(int) int { return 0 }, 1)
			_, err := cpiter.Collect(cp.UPWalk(t.Context(), cp.NewPool(8), visit, cpiter.Range(seeds), oneKey, cp.WithMeter(&m)))
			assert.NoError(t, err)
			assert.Equal(t, want, m.Read().Bottleneck())
		})
	}
}

func TestMeterBlamesNoOrderWhileTheBacklogHasRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m cp.Meter
		_, err := cpiter.Collect(cp.PMapErr(t.Context(), cp.NewPool(2), onItem(0, secondTask, echoTask), cpiter.Range(3), cp.WithMeter(&m)))
		assert.NoError(t, err)
		assert.Equal(t, time.Second, m.Read().OnTasks)
	})
}

//go:build go1.25

package claypoole_test

import (
	"context"
	"iter"
	"runtime"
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

// holdingGlue is glue that holds a further item while its reader has the first.
var holdingGlue = map[string]func() iter.Seq[int]{
	"Merge": func() iter.Seq[int] {
		return cpiter.Merge([]iter.Seq[int]{cpiter.Count(), cpiter.Count()})
	},
	"BatchBy": func() iter.Seq[int] {
		return cpiter.Flatten(cpiter.BatchBy(cpiter.Count(), 3, func(int) int64 { return 2 }, 0))
	},
}

func TestUntilKeepsTheBodysPanicWhileGlueHoldsAnItem(t *testing.T) {
	eachCase(t, holdingGlue, func(t *testing.T, glue func() iter.Seq[int]) {
		assert.PanicsWithValue(t, "body", func() {
			for range cpiter.Until(t.Context(), glue()) {
				synctest.Wait()
				panic("body")
			}
		})
	})
}

func TestUntilLetsTheBodyExitWhileGlueHoldsAnItem(t *testing.T) {
	eachCase(t, holdingGlue, func(t *testing.T, glue func() iter.Seq[int]) {
		raised := make(chan any)
		go func() {
			defer func() { raised <- recover() }()
			for range cpiter.Until(t.Context(), glue()) {
				time.Sleep(time.Second)
				runtime.Goexit()
			}
		}()
		assert.Nil(t, <-raised)
	})
}

func TestWrapperKeepsItsPanicWhileAMergeHoldsAnItem(t *testing.T) {
	runInBubble(t, "MergeErr", func(t *testing.T) {
		side := func() iter.Seq2[int, error] { return cpiter.Until(t.Context(), cpiter.Count()) }
		merged := cpiter.MergeErr([]iter.Seq2[int, error]{side(), side()})
		wrapper := func(func(int) bool) {
			for range merged {
				time.Sleep(time.Second)
				panic("wrapper")
			}
		}
		raised := recovered(func() { cp.PDoseq(cp.NewPool(1, quietPanics()), wrapper, func(int) {}) })
		require.IsType(t, &cp.PanicError{}, raised)
		assert.Equal(t, "wrapper", raised.(*cp.PanicError).Value)
	})
}

func stuckFor(d time.Duration) iter.Seq[int] {
	return func(yield func(int) bool) {
		time.Sleep(d)
		yield(7)
	}
}

func TestUntilYieldsNothingOnceItsLoopIsOver(t *testing.T) {
	runInBubble(t, "Merge", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		var calls atomic.Int32
		merged := cpiter.Merge([]iter.Seq[int]{stuckFor(time.Minute)}, cp.WithSourceWait(time.Second))
		cpiter.Until(ctx, merged)(func(int, error) bool {
			calls.Add(1)
			return true
		})
		require.EqualValues(t, 1, calls.Load(), "the cause")
		time.Sleep(time.Hour)
		assert.EqualValues(t, 1, calls.Load())
	})
}

func TestUntilGivesTheLateItemOfAMergeToTheStagesOnSkip(t *testing.T) {
	runInBubble(t, "ContinueOnError", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		var skipped journal[int]
		src := cpiter.Until(ctx, cpiter.Merge([]iter.Seq[int]{stuckFor(time.Minute)}))
		err := cp.PDoseqErr(t.Context(), cp.NewPool(1), src, doNothing,
			cp.ContinueOnError(), cp.OnSkip(skipped.add), cp.WithSourceWait(time.Second))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		time.Sleep(time.Hour)
		assert.Equal(t, []int{7}, skipped.all())
	})
}

func TestWrapperOfAnErrFormHasItsCleanUpAwaitedWithoutLimit(t *testing.T) {
	runInBubble(t, "break", func(t *testing.T) {
		pool := cp.NewPool(2)
		inner := cp.PMapErr(t.Context(), pool, echoTask, cpiter.Count(), cp.WithBacklog(0))
		var cleaned atomic.Bool
		wrapper := func(yield func(int, error) bool) {
			defer func() {
				time.Sleep(time.Minute)
				cleaned.Store(true)
			}()
			for v, err := range inner {
				if !yield(v, err) {
					return
				}
			}
		}
		for range cp.PMapErr(t.Context(), pool, echoTask, wrapper) {
			break
		}
		assert.True(t, cleaned.Load())
		time.Sleep(time.Hour)
	})
}

func TestContextThatEndsDoesNotHideAFailureThatGlueHolds(t *testing.T) {
	sizes := func(batches iter.Seq2[[]int, error]) iter.Seq2[int, error] {
		return cpiter.MapErr(batches, func(b []int) (int, error) { return len(b), nil })
	}
	type glue func(iter.Seq2[int, error]) iter.Seq2[int, error]
	eachCase(t, map[string]glue{
		"none":     func(s iter.Seq2[int, error]) iter.Seq2[int, error] { return s },
		"BatchErr": func(s iter.Seq2[int, error]) iter.Seq2[int, error] { return sizes(cpiter.BatchErr(s, 10, 0)) },
		"MergeErr": func(s iter.Seq2[int, error]) iter.Seq2[int, error] {
			return cpiter.MergeErr([]iter.Seq2[int, error]{
				cpiter.FilterErr(s, func(int) bool { return false }),
				cpiter.Until(context.Background(), cpiter.Range(1)),
			})
		},
	}, func(t *testing.T, through glue) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		pool := cp.NewPool(4)
		first := cp.PMapErr(ctx, pool, onItem(1, delayed(time.Second, failingTask), echoTask), cpiter.Range(2))
		err := cp.PDoseqErr(ctx, pool, through(first), func(ctx context.Context, _ int) error {
			return waitingJob(ctx)
		}, cp.WithBuffer(1))
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.ErrorIs(t, err, errTask)
	})
}

func TestContextCancelledRefusesTheNextItemOfALongStream(t *testing.T) {
	runInBubble(t, "PDoseqErr", func(t *testing.T) {
		most := 0
		for last := 200; last < 300; last++ {
			ctx, cancel := context.WithCancel(t.Context())
			accepted := 0
			src := func(yield func(int) bool) {
				for i := 0; ; i++ {
					if i == last {
						cancel()
					}
					if !yield(i) {
						return
					}
					if i >= last {
						accepted++
					}
				}
			}
			err := cp.PDoseqErr(ctx, cp.NewPool(2), src, func(context.Context, int) error {
				time.Sleep(time.Second)
				return nil
			}, cp.WithBuffer(64))
			require.ErrorIs(t, err, context.Canceled)
			cancel()
			most = max(most, accepted)
		}
		assert.Zero(t, most, "items accepted after the cancellation")
	})
}

func TestParkedItemStopsThePullsOfALongStream(t *testing.T) {
	runInBubble(t, "Blocking", func(t *testing.T) {
		const parks = 200
		var pulled atomic.Int32
		more, end := make(chan struct{}), make(chan struct{})
		src := func(yield func(int) bool) {
			for i := range 2 * parks {
				if i == parks+3 {
					<-more
				}
				if pulled.Add(1); !yield(i) {
					return
				}
			}
		}
		call := startCall(func() error {
			return cp.PDoseqErr(t.Context(), cp.NewPool(1), src, func(ctx context.Context, i int) error {
				time.Sleep(time.Second)
				if i == parks {
					return cp.Blocking(ctx, func() error { <-end; return nil })
				} else if i > parks {
					<-end
				}
				return nil
			}, cp.WithBuffer(32), cp.WithBacklog(1))
		})
		time.Sleep(time.Hour)
		close(more)
		synctest.Wait()
		assert.EqualValues(t, parks+4, pulled.Load(), "only the pull that was under way ends")
		close(end)
		assert.NoError(t, call.wait())
	})
}

func sourceThatPanics(func(int) bool) { panic("source") }

func TestPanicOfAMergedSourceKeepsItsStack(t *testing.T) {
	eachCase(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		raised := recovered(func() {
			cp.PDoseq(newPool(1, quietPanics()), cpiter.Merge([]iter.Seq[int]{sourceThatPanics}), func(int) {})
		})
		require.IsType(t, &cp.PanicError{}, raised)
		assert.Contains(t, string(raised.(*cp.PanicError).Stack), "sourceThatPanics")
	})
}

func TestGoexitOfEachHookIsHandled(t *testing.T) {
	runInBubble(t, "OnDiscard", func(t *testing.T) {
		var handled atomic.Int32
		pool := cp.NewPool(2, cp.WithPanicHandler(func(*cp.PanicError) { handled.Add(1) }))
		results := cp.PMap(pool, itself, slices.Values(upTo(4)), cp.OnDiscard(func(int) { runtime.Goexit() }))
		synctest.Wait()
		assert.Panics(t, func() {
			for range results {
				break
			}
		})
		assert.EqualValues(t, 3, handled.Load())
	})
}

func TestStopReachesEachErrFormOfAMergeMadeInASource(t *testing.T) {
	eachCase(t, map[string]bool{"outer first": false, "outer last": true}, func(t *testing.T, reversed bool) {
		idle := make(chan int)
		defer close(idle)
		outer := cpiter.Until(t.Context(), cpiter.FromChan(idle))
		src := func(yield func(int, error) bool) {
			seqs := []iter.Seq2[int, error]{outer, cpiter.Until(t.Context(), cpiter.Range(1))}
			if reversed {
				slices.Reverse(seqs)
			}
			cpiter.MergeErr(seqs)(yield)
		}
		began := time.Now()
		err := cp.PDoseqErr(t.Context(), cp.NewPool(1), src, delayed(time.Second, failingTask).fallibleEffect(),
			cp.WithSourceWait(time.Minute))
		assert.ErrorIs(t, err, errTask)
		assert.Equal(t, time.Second, time.Since(began))
	})
}

func TestResultsThatNobodyCanReadAreDiscardedAmongErrorsOfTheSource(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	step, stepped := make(chan int), make(chan struct{})
	defer close(step)
	src := func(yield func(int, error) bool) {
		yield(0, nil)
		for n := range step {
			for range n {
				yield(0, errTask)
			}
			stepped <- struct{}{}
		}
	}
	cp.PMapErr(ctx, cp.NewPool(2), echoTask, src, cp.ContinueOnError())
	time.Sleep(10 * time.Millisecond)
	collectGarbage()
	collectGarbage()
	before := heapInUse()
	step <- 500_000
	<-stepped
	assert.Less(t, heapInUse()-before, int64(4<<20))
}

package claypoole_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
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

func TestSourceFinishesItsOwnMapWhateverStopsTheStage(t *testing.T) {
	eachEnding(t, anyVariant, func(t *testing.T, _ *trial, run cutShort) {
		var table []int
		fill := sync.OnceFunc(func() {
			table = slices.Collect(cp.PMap(cp.NewPool(2), delayed(200*time.Millisecond, echoTask).plain(), cpiter.Range(20)))
		})
		run(2, plainStream(func(yield func(int) bool) {
			if yield(0) {
				fill()
				assert.False(t, yield(1))
			}
		}))
		assert.Equal(t, upTo(20), table)
	})
}

func TestSourceFinishesAnyWorkThatItStartsForItself(t *testing.T) {
	eachPair(t, poolKindsAndSerial, waitWays, func(t *testing.T, newPool poolMaker, way waitWay) {
		var rows journal[int]
		committed := 0
		p := newPool(2)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := cp.PDoseqErr(ctx, p, func(yield func(int) bool) {
			defer func() { committed = rows.count() }()
			assert.NoError(t, way(p, 20, func(i int) {
				time.Sleep(200 * time.Millisecond)
				rows.add(i)
			}))
			assert.False(t, yield(0))
		}, doNothing)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, 20, committed)
	})
}

// A witness is a user's wrapper that notes what its loop was shown.
type witness struct {
	values  []int
	errs    []error
	refused bool       // its yield returned false
	mu      sync.Mutex // held from before its loop until after it, with no defer
}

// wrap passes on the values that keep accepts, and no error.
func (w *witness) wrap(results stream[int], keep func(int) bool) stream[int] {
	return plainStream(func(yield func(int) bool) {
		w.mu.Lock()
		for v, err := range results.fallible() {
			if err != nil {
				w.errs = append(w.errs, err)
				continue
			}
			w.values = append(w.values, v)
			if w.refused = keep(v) && !yield(v); w.refused {
				break
			}
		}
		w.mu.Unlock()
	})
}

func (w *witness) reachedItsLastLine() bool { return w.mu.TryLock() }

func TestWrapperReachesItsLastLineWhateverStopsTheStage(t *testing.T) {
	eachEnding(t, anyVariant, func(t *testing.T, s *trial, run cutShort) {
		var w witness
		head := s.helper("PMap")
		run(2, w.wrap(head.start(head.newPool(2), head.endless(), onItem(0, echoTask, delayed(3*time.Second, echoTask))), keepAll))
		require.True(t, w.reachedItsLastLine())
		assert.True(t, w.refused)
		assert.Equal(t, []int{0, 1}, w.values)
		head.assertOver()
	})
}

// failBehind reads src with a stage whose task fails after a second.
func (s *trial) failBehind(src stream[int], opts ...cp.Option) {
	s.t.Helper()
	last := s.helper("PDoseqErr(Seq)")
	last.assertEndedWith(errTask, last.run(2, src, delayed(time.Second, failingTask), opts...))
}

func TestWrapperOfAnErrFormGetsTheCauseAtOnce(t *testing.T) {
	eachVariant(t, hasReader|hasError, func(t *testing.T, s *trial) {
		var w witness
		s.failBehind(w.wrap(s.feeding(), keepAll))
		require.True(t, w.reachedItsLastLine())
		assert.Equal(t, []error{errTask}, w.errs)
		s.assertStoppedFeeding()
	})
}

func TestWrapperOfAPlainMapIsAwaitedWhileTheRunningTasksEnd(t *testing.T) {
	eachVariant(t, hasReader|hasNoError, func(t *testing.T, s *trial) {
		var w witness
		s.failBehind(w.wrap(s.feeding(), keepAll))
		require.True(t, w.reachedItsLastLine())
		assert.True(t, w.refused)
		assert.Len(t, w.values, 2)
		s.assertOver()
		s.assertAccounted(w.values)
	})
}

func TestWrapperOfAPlainMapThatNeverYieldsAgainSeesEveryResult(t *testing.T) {
	eachVariant(t, hasReader|hasNoError, func(t *testing.T, s *trial) {
		var w witness
		captureSlog(t)
		results := s.start(s.newPool(2), s.items(100), onItem(0, echoTask, delayed(700*time.Millisecond, echoTask)))
		s.failBehind(w.wrap(results, func(i int) bool { return i == 0 }))
		assert.GreaterOrEqual(t, s.elapsed(), time.Second+sourceWait)
		assert.Less(t, s.elapsed(), 2*time.Second+sourceWait, "tasks that start after the stop buy it no time")

		time.Sleep(time.Hour)
		require.True(t, w.reachedItsLastLine())
		assert.ElementsMatch(t, upTo(100), w.values)
	})
}

func TestWrapperOfAChannelIsLeftBehindAndLosesNoMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w witness
		s := newTrial(t, variantNamed("PMap"), onPool)
		queue := make(chan int, 1)
		queue <- 0
		s.failBehind(w.wrap(plainStream(cpiter.FromChan(queue)), keepAll), cp.OnSkip(s.skipped.add), cp.WithSourceWait(time.Minute))
		assert.Equal(t, time.Second+time.Minute, s.elapsed())

		queue <- 1
		assert.Equal(t, []int{1}, s.skipped.atRest())
		require.True(t, w.reachedItsLastLine())
		assert.True(t, w.refused)
	})
}

func TestWrapperThatUsesGenerateAndUntilPassesTheStopOn(t *testing.T) {
	eachVariant(t, hasReader|hasNoError, func(t *testing.T, s *trial) {
		results, returned := s.feeding().plain(), false
		wrapper := cpiter.Generate(func(ctx context.Context, yield func(int) bool) error {
			defer func() { returned = true }()
			for v, err := range cpiter.Until(ctx, results) {
				if err != nil || !yield(v) {
					return err
				}
			}
			return nil
		})
		last := s.helper("PDoseqErr(Seq2)")
		last.assertEndedWith(errTask, last.run(2, fallibleStream(wrapper), delayed(time.Second, failingTask)))
		assert.True(t, returned)
		s.assertStoppedFeeding()
	})
}

func TestErrorThatAWrapperHandledIsNotReportedLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, own := cp.NewPool(2), fmt.Errorf("the task's own call: %w", context.Canceled)
		wrapper := func(yield func(int) bool) {
			assert.Error(t, cp.PDoseqErr(t.Context(), pool, cpiter.Range(1), func(context.Context, int) error {
				return errors.New("handled")
			}))
			yield(0)
		}
		assert.Same(t, own, cp.PDoseqErr(t.Context(), pool, wrapper, func(context.Context, int) error { return own }))
	})
}

func TestWrapperKeepsItsPanicWhileAMergeHoldsAnItem(t *testing.T) {
	runInBubble(t, "MergeErr", func(t *testing.T) {
		side := func() iter.Seq2[int, error] { return cpiter.Until(t.Context(), cpiter.Count()) }
		merged := cpiter.MergeErr([]iter.Seq2[int, error]{side(), side()})
		wrapper := func(func(int) bool) {
			for _, err := range merged {
				assert.NoError(t, err)
				time.Sleep(time.Second)
				panic("wrapper")
			}
		}
		raised := recovered(func() { cp.PDoseq(cp.NewPool(1, quietPanics()), wrapper, func(int) {}) })
		require.IsType(t, &cp.PanicError{}, raised)
		assert.Equal(t, "wrapper", raised.(*cp.PanicError).Value)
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
		for _, err := range cp.PMapErr(t.Context(), pool, echoTask, wrapper) {
			assert.NoError(t, err)
			break
		}
		assert.True(t, cleaned.Load())
		time.Sleep(time.Hour)
	})
}

func TestWrapperOfAPlainMapIsTimedOnlyWhileItIsInItsOwnCode(t *testing.T) {
	eachVariant(t, hasReader|hasNoError, func(t *testing.T, s *trial) {
		results := s.start(s.newPool(2), s.items(2), sleepingTask(0, 60)).plain()
		// The stop comes at 1 s. The wrapper uses a second of its five, waits for a running
		// task until 60 s, and is then stuck.
		s.failBehind(plainStream(func(yield func(int) bool) {
			for i := range results {
				if i == 0 && yield(i) {
					time.Sleep(2 * time.Second)
				} else {
					time.Sleep(time.Hour)
				}
			}
		}), cp.WithSourceWait(5*time.Second))
		assert.Equal(t, 64*time.Second, s.elapsed())
		time.Sleep(time.Hour)
	})
}

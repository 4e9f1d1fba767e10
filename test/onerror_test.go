package claypoole_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

var errGivenUp error = &testError{"the dead letter could not be stored"}

// A deadLetter is what an OnError function was given once.
type deadLetter struct {
	item int
	err  cp.ItemError
}

// A deadLetterBox records the calls of an OnError function. They take time, so
// that calls which overlap are seen to.
type deadLetterBox struct {
	journal[deadLetter]
	inside gauge
}

// answering is an OnError option whose function returns answer.
func (b *deadLetterBox) answering(answer error) cp.Option {
	return cp.OnError(func(item int, err *cp.ItemError) error {
		b.inside.work()
		b.add(deadLetter{item, *err})
		return answer
	})
}

// deadLettersOf is what OnError is given when these items of 0, 1, 2 and so on fail with errTask.
func deadLettersOf(items ...int) (letters []deadLetter) {
	for _, i := range items {
		letters = append(letters, deadLetter{i, cp.ItemError{Index: i, Err: errTask}})
	}
	return letters
}

func failingOnOddItems(_ context.Context, i int) (int, error) {
	if i%2 == 1 {
		return i, errTask
	}
	return i, nil
}

var onErrorModes = map[string][]cp.Option{"alone": nil, "with ContinueOnError": {cp.ContinueOnError()}}

func TestOnErrorDealsWithFailedItemsOneAtATime(t *testing.T) {
	eachShapedCase(t, onErrorModes, hasError, func(t *testing.T, s *trial, mode []cp.Option) {
		var box deadLetterBox
		src := plainStream(slices.Values([]int{11, 20, 31, 41, 50, 61}))
		opts := slices.Concat(mode, s.hooks(), []cp.Option{box.answering(nil)})
		r := s.run(6, src, delayed(time.Second, failingOnOddItems), opts...)

		assert.NoError(t, r.failure())
		s.assertDelivered([]int{20, 50}, r)
		var want []deadLetter
		for index, item := range map[int]int{0: 11, 2: 31, 3: 41, 5: 61} {
			want = append(want, deadLetter{item, cp.ItemError{Index: index, Err: errTask}})
		}
		assert.ElementsMatch(t, want, box.all())
		assert.Equal(t, 1, box.inside.peak())
		assert.Empty(t, slices.Concat(s.skipped.all(), s.discarded.all()))
	}, onSubpool, onSerial)
}

func TestOnErrorThatDealsWithAnItemCancelsNoOther(t *testing.T) {
	eachShaped(t, hasError, func(_ *testing.T, s *trial) {
		slow := func(ctx context.Context, i int) (int, error) {
			time.Sleep(time.Minute)
			return i, ctx.Err()
		}
		task := onItem(1, delayed(time.Second, failingTask), slow)
		s.assertDelivered([]int{0, 2}, s.run(3, s.items(3), task, cp.OnError(dealWithError)))
	})
}

func TestOnErrorGivesBackThePlaceOfAnItemWithNoResult(t *testing.T) {
	const n = 50
	eachShaped(t, hasError, func(t *testing.T, s *trial) {
		opts := []cp.Option{cp.OnError(dealWithError), cp.WithBuffer(1)}
		if s.is(isEager) {
			opts = append(opts, cp.WithBacklog(0))
		}
		r := s.run(2, s.items(n), onItem(n-1, echoTask, failingTask), opts...)
		assert.NoError(t, r.failure())
		s.assertDelivered([]int{n - 1}, r)
	})
}

func TestOnErrorMakesItsResultTheTasksError(t *testing.T) {
	eachShaped(t, hasError, func(t *testing.T, s *trial) {
		var box deadLetterBox
		task := onItem(2, delayed(time.Minute, failingTask), secondTask)
		r := s.run(4, s.items(3), task, box.answering(errGivenUp))
		s.assertDelivered(upTo(2), r)
		require.Len(t, r.errs, 1)
		assert.Same(t, errGivenUp, r.errs[0])
		assert.Equal(t, deadLettersOf(2), box.all())
	}, onSerial)
}

func TestOnErrorsResultComesAsAnItemErrorWithContinueOnError(t *testing.T) {
	eachShaped(t, hasError, func(t *testing.T, s *trial) {
		var box deadLetterBox
		r := s.run(2, s.items(3), failingOnOddItems, box.answering(errGivenUp), cp.ContinueOnError())
		s.assertDelivered([]int{0, 2}, r)
		var item *cp.ItemError
		require.ErrorAs(t, r.failure(), &item)
		assert.Equal(t, cp.ItemError{Index: 1, Err: errGivenUp}, *item)
	}, onSerial)
}

func TestOnErrorIsGivenAnEarlierItemThatFailsAfterALaterOne(t *testing.T) {
	eachShaped(t, isOrdered|hasError, func(t *testing.T, s *trial) {
		var given journal[int]
		onError := cp.OnError(func(item int, _ *cp.ItemError) error {
			given.add(item)
			if item == 0 {
				return nil
			}
			return errGivenUp
		})
		task := onItem(0, delayed(time.Minute, failingTask), onItem(2, delayed(time.Second, failingTask), echoTask))
		r := s.run(3, s.items(3), task, onError)
		s.assertDelivered([]int{1}, r)
		assert.Equal(t, []error{errGivenUp}, r.errs)
		assert.ElementsMatch(t, []int{0, 2}, given.all())
	})
}

func TestOnErrorIsGivenACancellationThatIsTheTasksOwn(t *testing.T) {
	eachShaped(t, hasError, func(t *testing.T, s *trial) {
		var box deadLetterBox
		task := func(_ context.Context, i int) (int, error) { return i, context.Canceled }
		assert.NoError(t, s.run(1, s.items(1), task, box.answering(nil)).failure())
		assert.Equal(t, []deadLetter{{0, cp.ItemError{Err: context.Canceled}}}, box.all())
	}, onSerial)
}

func TestOnErrorIsNotGivenTheSourcesError(t *testing.T) {
	eachShapedCase(t, onErrorModes, hasFallibleSource, func(t *testing.T, s *trial, mode []cp.Option) {
		var box deadLetterBox
		r := s.run(2, itemsThenSourceError(3), secondTask, append(mode, box.answering(nil))...)
		s.assertDelivered(upTo(3), r)
		assert.ErrorIs(t, r.failure(), errSource)
		assert.Empty(t, box.all())
	}, onSerial)
}

func TestOnErrorIsNotGivenAnEarlierStagesItemError(t *testing.T) {
	eachShaped(t, hasFallibleSource, func(t *testing.T, s *trial) {
		var box deadLetterBox
		earlier := cp.PMapErr(s.ctx, cp.NewPool(1), failingOnOddItems, cpiter.Range(2), cp.ContinueOnError())
		assert.ErrorIs(t, s.run(2, fallibleStream(earlier), secondTask, box.answering(nil)).failure(), errTask)
		assert.Empty(t, box.all())
	}, onSerial)
}

func TestOnErrorIsNotGivenPanicsOrTheErrorsOfCancelledTasks(t *testing.T) {
	for _, e := range earlyEndings {
		t.Run(e.name, func(t *testing.T) {
			eachShaped(t, e.needs|hasError, func(t *testing.T, s *trial) {
				var box deadLetterBox
				var causes journal[error]
				shapedCutBy(e, s)(3, s.items(3), awaitCancel(&causes), box.answering(errGivenUp))
				assert.Equal(t, 2, causes.count())
				if e.name == "task fails" {
					assert.Equal(t, deadLettersOf(0), box.all())
				} else {
					assert.Empty(t, box.all())
				}
			})
		})
	}
}

func TestOnErrorIsAwaitedWhenTheLoopIsLeft(t *testing.T) {
	eachShaped(t, hasReader|hasError|isUnordered, func(t *testing.T, s *trial) {
		var inside gauge
		slow := cp.OnError(func(int, *cp.ItemError) error {
			inside.enter()
			defer inside.leave()
			time.Sleep(time.Minute)
			return nil
		})
		r := readFirst(s.start(s.newPool(2), s.items(2), onItem(0, secondTask, failingTask), slow))
		s.assertDelivered([]int{0}, r)
		assert.Equal(t, 1, inside.peak())
		assert.Zero(t, inside.now())
	})
}

func TestOnErrorThatPanicsEndsTheStage(t *testing.T) {
	eachShapedCase(t, onErrorModes, hasError, func(t *testing.T, s *trial, mode []cp.Option) {
		onError := cp.OnError(func(int, *cp.ItemError) error { panic(errTask) })
		task := delayed(time.Second, onItem(1, failingTask, echoTask))
		assertOptionPanic(t, s, s.run(2, s.endless(), task, append(mode, onError)...))
		s.assertOver()
	})
}

func TestOnErrorLeavesAZeroInASliceForAnItemItDealsWith(t *testing.T) {
	eachPair(t, shapedSlices, poolKindsAndSerial, func(t *testing.T, form shapedSlice, newPool poolMaker) {
		var box deadLetterBox
		results, err := form(t.Context(), newPool(6), 6, delayed(time.Second, failingOnOddItems), box.answering(nil))
		assert.NoError(t, err)
		assert.Equal(t, []int{0, 0, 2, 0, 4, 0}, results)
		assert.ElementsMatch(t, deadLettersOf(1, 3, 5), box.all())
		assert.Equal(t, 1, box.inside.peak())
	})
}

func TestOnErrorsResultCancelsTheRestOfASlice(t *testing.T) {
	eachCase(t, shapedSlices, func(t *testing.T, form shapedSlice) {
		var box deadLetterBox
		var causes journal[error]
		task := onItem(1, delayed(time.Second, failingTask), awaitCancel(&causes))
		_, err := form(t.Context(), cp.NewPool(3), 3, task, box.answering(errGivenUp))
		assert.Same(t, errGivenUp, err)
		assert.Equal(t, 2, causes.count())
		assert.Equal(t, deadLettersOf(1), box.all())
	})
}

func TestOnErrorsResultsAreJoinedInASliceWithContinueOnError(t *testing.T) {
	eachPair(t, shapedSlices, poolKindsAndSerial, func(t *testing.T, form shapedSlice, newPool poolMaker) {
		onError := cp.OnError(func(item int, _ *cp.ItemError) error {
			if item == 3 {
				return errGivenUp
			}
			return nil
		})
		results, err := form(t.Context(), newPool(2), 5, failingOnOddItems, onError, cp.ContinueOnError())
		assert.Equal(t, []int{0, 0, 2, 0, 4}, results)
		assert.NotErrorIs(t, err, errTask)
		var item *cp.ItemError
		require.ErrorAs(t, err, &item)
		assert.Equal(t, cp.ItemError{Index: 3, Err: errGivenUp}, *item)
	})
}

func TestOnErrorCannotHideTheCancellationOfASlice(t *testing.T) {
	eachCase(t, shapedSlices, func(t *testing.T, form shapedSlice) {
		var box deadLetterBox
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, errCause)
		defer cancel()
		_, err := form(ctx, cp.NewPool(3), 3, awaitCancel(new(journal[error])), box.answering(nil))
		assert.ErrorIs(t, err, errCause)
		assert.Empty(t, box.all())
	})
}

func TestOnErrorCannotHideAPanicInASlice(t *testing.T) {
	cases := map[string]struct {
		task    work[int]
		onError func(int, *cp.ItemError) error
	}{
		"of a task":  {panickingTask, dealWithError},
		"of its own": {failingTask, func(int, *cp.ItemError) error { panic(errTask) }},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			eachCase(t, shapedSlices, func(t *testing.T, form shapedSlice) {
				raised := raisedBy(t, func() error {
					_, err := form(t.Context(), cp.NewPool(2, quietPanics()), 3, c.task, cp.OnError(c.onError))
					return err
				})
				assert.Same(t, errTask, raised.Value)
			})
		})
	}
}

func TestOnErrorMaySleep(t *testing.T) {
	fail := func(context.Context, int) error { return errTask }
	eachCase(t, map[string]func(context.Context, *cp.Pool, cp.Option) error{
		"PRangeErr": func(ctx context.Context, p *cp.Pool, o cp.Option) error { return cp.PRangeErr(ctx, p, 10, fail, o) },
		"PDoseqErr": func(ctx context.Context, p *cp.Pool, o cp.Option) error {
			return cp.PDoseqErr(ctx, p, cpiter.Range(10), fail, o)
		},
	}, func(t *testing.T, form func(context.Context, *cp.Pool, cp.Option) error) {
		ctx := withinAnHour(t)
		assert.NoError(t, form(ctx, cp.NewPool(4), cp.OnError(func(int, *cp.ItemError) error {
			return cp.Sleep(ctx, time.Second)
		})))
	})
}

func TestOnErrorThatIsSlowKeepsTheBuffersBound(t *testing.T) {
	runInBubble(t, "PDoseqErr", func(t *testing.T) {
		var ran atomic.Int64
		errDown := errors.New("the server is down")
		err := cp.PDoseqErr(context.Background(), cp.NewPool(2), cpiter.Count(), func(context.Context, int) error {
			ran.Add(1)
			return errDown
		}, cp.OnError(func(_ int, err *cp.ItemError) error {
			time.Sleep(time.Second)
			return err
		}))
		require.ErrorIs(t, err, errDown)
		assert.LessOrEqual(t, ran.Load(), int64(4))
	})
}

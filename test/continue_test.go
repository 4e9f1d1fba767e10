package claypoole_test

import (
	"context"
	"errors"
	"iter"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

func TestContinueOnErrorReportsTheItemAndGoesOn(t *testing.T) {
	eachVariantAndSerial(t, hasError, func(t *testing.T, s *trial) {
		s.eachPosition(func(s *trial, n, bad int) {
			r := s.run(2, s.items(n), onItem(bad, failingTask, echoTask), cp.ContinueOnError())
			assert.ElementsMatch(t, slices.Delete(upTo(n), bad, bad+1), r.values.all())
			assert.Len(t, r.errs, 1)
			assert.ErrorIs(t, r.failure(), errTask)

			var item *cp.ItemError
			assert.ErrorAs(t, r.failure(), &item)
			assert.Equal(t, &cp.ItemError{Index: bad, Err: errTask}, item)
		})
	})
}

func TestContinueOnErrorPassesASourcesErrorAsItIs(t *testing.T) {
	eachVariantAndSerial(t, hasFallibleSource, func(t *testing.T, s *trial) {
		s.eachPosition(func(s *trial, n, bad int) {
			r := s.run(3, s.itemsFailingAt(n, bad), secondTask, cp.ContinueOnError())
			assert.ElementsMatch(t, slices.Delete(upTo(n), bad, bad+1), r.values.all())
			assert.ErrorIs(t, r.failure(), errSource)
			assert.NotErrorAs(t, r.failure(), new(*cp.ItemError))
			if s.is(hasReader) {
				assert.Equal(t, []error{errSource}, r.errs)
				assert.Subset(t, r.turns[:slices.Index(r.turns, turn{0, errSource})], successes(bad))
			}
		})
	})
}

// successes returns the turns that give 0 to n-1.
func successes(n int) []turn {
	turns := make([]turn, n)
	for i := range turns {
		turns[i].value = i
	}
	return turns
}

func TestContinueOnErrorGivesEachErrorInItsPlace(t *testing.T) {
	eachVariantAndSerial(t, hasFallibleSource|hasReader, func(t *testing.T, s *trial) {
		r := s.run(1, s.itemsFailingAt(5, 1), onItem(3, delayed(time.Second, failingTask), secondTask),
			cp.ContinueOnError())
		want := successes(5)
		want[1] = turn{0, errSource}
		want[3].err = &cp.ItemError{Index: 3, Err: errTask}
		assert.Equal(t, want, r.turns)
	})
}

func TestContinueOnErrorCancelsNoSibling(t *testing.T) {
	eachVariant(t, hasError, func(t *testing.T, s *trial) {
		r := s.run(2, s.items(2), onItem(0, failingTask, lingeringTask), cp.ContinueOnError())
		assert.Equal(t, []int{1}, r.values.all())
		assert.Equal(t, time.Minute+time.Second, s.elapsed())
	})
}

func TestContinueOnErrorKeepsAnEarlierStagesItemError(t *testing.T) {
	eachVariantAndSerial(t, hasFallibleSource|hasReader, func(t *testing.T, s *trial) {
		p, first := s.newPool(2), s.helper("PMapErr(Seq)")
		results := first.start(p, first.items(4), onItem(2, failingTask, echoTask), cp.ContinueOnError())
		r := readAll(s.start(p, results, echoTask, cp.ContinueOnError()))
		s.assertDelivered([]int{0, 1, 3}, r)
		assert.Equal(t, []error{&cp.ItemError{Index: 2, Err: errTask}}, r.errs)
	})
}

// itemErrorsIn lists the index of each ItemError in a tree of joined errors.
func itemErrorsIn(err error) (indexes []int) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			indexes = append(indexes, itemErrorsIn(part)...)
		}
	} else if item := new(cp.ItemError); errors.As(err, &item) {
		indexes = []int{item.Index}
	}
	return indexes
}

func TestContinueOnErrorJoinsAHundredErrorsAndCountsTheRest(t *testing.T) {
	eachVariantAndSerial(t, isDoseq|hasError, func(t *testing.T, s *trial) {
		hundred := s.run(1, s.items(100), failingTask, cp.ContinueOnError()).failure()
		assert.Equal(t, upTo(100), itemErrorsIn(hundred))

		more := s.run(1, s.items(100+137), failingTask, cp.ContinueOnError()).failure()
		assert.Equal(t, upTo(100), itemErrorsIn(more))
		assert.ErrorContains(t, more, "137")
	})
}

func TestContinueOnErrorJoinsWhatEndedTheStage(t *testing.T) {
	eachVariantAndSerial(t, isDoseq|hasError, func(t *testing.T, s *trial) {
		task := onItem(150, delayed(time.Second, s.cancellingTask), failingTask)
		err := s.run(1, s.endless(), task, cp.ContinueOnError()).failure()
		assert.Equal(t, upTo(100), itemErrorsIn(err))
		assert.ErrorIs(t, err, errCause)
	})
}

func TestContinueOnErrorJoinsTheSourcesLastErrorPastAHundred(t *testing.T) {
	eachVariantAndSerial(t, isDoseq|hasFallibleSource, func(t *testing.T, s *trial) {
		err := s.run(1, s.itemsFailingAt(151, 150), failingTask, cp.ContinueOnError()).failure()
		assert.Equal(t, upTo(100), itemErrorsIn(err))
		assert.ErrorIs(t, err, errSource)
	})
}

func TestContinueOnErrorEndsCleanlyWhenNothingFails(t *testing.T) {
	eachVariantAndSerial(t, hasError, func(_ *testing.T, s *trial) {
		s.assertComplete(5, s.run(2, s.items(5), echoTask, cp.ContinueOnError()))
	})
}

func TestItemErrorNamesItsItemAndCause(t *testing.T) {
	err := &cp.ItemError{Index: 42, Err: errTask}
	assert.ErrorContains(t, err, "42")
	assert.ErrorContains(t, err, errTask.Error())
	assert.Same(t, errTask, errors.Unwrap(err))
}

func TestContinueOnErrorJoinsARealFailureAfterACancellation(t *testing.T) {
	eachVariant(t, isDoseq|hasError, func(t *testing.T, s *trial) {
		task := onItem(1, delayed(time.Minute, failingTask), awaitCancel(new(journal[error])))
		r := s.begin(2, s.items(2), task, cp.ContinueOnError())
		s.cancel(errCause)
		assert.ErrorIs(t, r.wait().failure(), errCause)
		assert.Equal(t, []int{1}, itemErrorsIn(r.failure()), "item 0 only echoes the cancellation")
	})
}

func TestContinueOnErrorKeepsTheOrderOfALongStreamWhileAnItemIsParked(t *testing.T) {
	eachVariant(t, isEager|isOrdered|hasFallibleSource, func(t *testing.T, s *trial) {
		for parks := 60; parks < 64; parks++ {
			want := successes(parks + 8)
			want[parks+2] = turn{err: errSource}
			src := fallibleStream(func(yield func(int, error) bool) {
				for _, item := range want {
					time.Sleep(time.Second)
					if !yield(item.value, item.err) {
						return
					}
				}
			})
			r := s.run(2, src, onItem(parks, sleepOffSlot(time.Hour), echoTask), cp.ContinueOnError(), cp.WithBuffer(32))
			assert.Equal(t, want, r.turns)
		}
	})
}

func TestCancellationIsNotTakenForABadItemThatGlueHolds(t *testing.T) {
	type ints = iter.Seq2[int, error]
	type holder struct {
		glue  func(ints) ints
		after int // results, by when the glue holds an error
	}
	eachCase(t, map[string]holder{
		"Merge": {func(seq ints) ints {
			return cpiter.MergeErr([]ints{seq, cpiter.Until(context.Background(), cpiter.Count())})
		}, 60},
		"Batch": {func(seq ints) ints { return cpiter.FlattenErr(cpiter.BatchErr(seq, 100, 0)) }, 1},
	}, func(t *testing.T, h holder) {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		p := cp.NewPool(1)
		parsed := cp.PMapErr(ctx, p, func(_ context.Context, i int) (int, error) {
			if i >= 20 {
				return 0, errors.New("bad item")
			}
			return i, nil
		}, cpiter.Count(), cp.ContinueOnError())
		saved := cp.PMapErr(ctx, p, func(_ context.Context, i int) (int, error) { return i, nil },
			h.glue(parsed), cp.ContinueOnError())

		var last error
		seen := 0
		for _, last = range saved {
			synctest.Wait()
			seen++
			if seen == h.after {
				cancel()
			}
		}
		require.ErrorIs(t, last, context.Canceled)
		var bad *cp.ItemError
		assert.NotErrorAs(t, last, &bad)
	})
}

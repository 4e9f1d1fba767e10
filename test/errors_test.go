package claypoole_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// eachPosition calls test with a fresh trial for each item of inputs of 1, 2 and 3.
func (s *trial) eachPosition(test func(s *trial, n, bad int)) {
	for n := 1; n <= 3; n++ {
		for bad := range n {
			test(s.another(), n, bad)
		}
	}
}

// itemsFailingAt is a source of 0 to n-1 that gives errSource in place of one of them.
func (s *trial) itemsFailingAt(n, bad int) stream[int] {
	return fallibleStream(func(yield func(int, error) bool) {
		s.items(n).plain()(func(i int) bool {
			if i == bad {
				return yield(0, errSource)
			}
			return yield(i, nil)
		})
	})
}

// assertEndedWith checks that the loop's last turn gave its only error, unwrapped.
func (s *trial) assertEndedWith(want error, r *reading) {
	s.t.Helper()
	assert.Nil(s.t, r.wait().panicked)
	if assert.Equal(s.t, []error{want}, r.errs) {
		assert.Equal(s.t, want, r.turns[len(r.turns)-1].err, "the last turn")
	}
}

func TestErrorOfATaskEndsTheLoop(t *testing.T) {
	eachVariantAndSerial(t, hasError, func(_ *testing.T, s *trial) {
		s.eachPosition(func(s *trial, n, bad int) {
			r := s.run(2, s.items(n), onItem(bad, failingTask, echoTask), s.hooks()...)
			s.assertEndedWith(errTask, r)
			s.assertOver()
			s.assertAccounted(r.values.all())
			if s.is(isOrdered) {
				s.assertDelivered(upTo(bad), r)
			}
		})
	})
}

func TestErrorComesAfterEarlierResultsWithTheTasksValue(t *testing.T) {
	eachVariantAndSerial(t, hasError|hasReader, func(t *testing.T, s *trial) {
		r := s.run(1, s.items(5), onItem(2, delayed(time.Second, failingTask), secondTask))
		assert.Equal(t, []turn{{0, nil}, {1, nil}, {2, errTask}}, r.turns)
	})
}

func TestErrorStopsPullsAndLaterTasksAtOnce(t *testing.T) {
	eachVariant(t, hasError, func(t *testing.T, s *trial) {
		// An ordered reader hears of the failure only after item 0's minute.
		r := s.begin(2, s.endless(), onItem(1, delayed(time.Second, failingTask), delayed(time.Minute, echoTask)))
		pulled := s.pulled.count()
		s.assertEndedWith(errTask, r)
		assert.Equal(t, pulled, s.pulled.count())
		assert.ElementsMatch(t, []int{0, 1}, s.started.all())
	})
}

func TestErrorStopsAStageThatNobodyReads(t *testing.T) {
	eachVariantAndSerial(t, isEager|hasError, func(t *testing.T, s *trial) {
		results := s.start(s.newPool(1), s.items(100), onItem(3, failingTask, echoTask))
		synctest.Wait()
		s.assertOver()
		assert.Equal(t, upTo(4), s.started.all())

		r := readAll(results)
		s.assertDelivered(upTo(3), r)
		s.assertEndedWith(errTask, r)
	})
}

func TestErrorOfTheEarliestItemWinsInOrder(t *testing.T) {
	eachVariant(t, hasError|isOrdered, func(t *testing.T, s *trial) {
		errs := []error{nil, errTask, errors.New("a later item failed sooner")}
		r := s.run(3, s.items(3), func(ctx context.Context, i int) (int, error) {
			time.Sleep(time.Duration(3-i) * time.Second)
			assert.NoError(t, ctx.Err(), "a later failure must not cancel item %d", i)
			return i, errs[i]
		})
		assert.Equal(t, []turn{{0, nil}, {1, errTask}}, r.turns)
	})
}

func TestErrorInOrderStillRunsEarlierItemsThatWait(t *testing.T) {
	eachVariant(t, hasError|isOrdered, func(t *testing.T, s *trial) {
		r := s.run(1, s.items(6), onItem(4, failingTask, secondTask),
			cp.WithBuffer(6), cp.PriorityBy(func(i int) int { return i % 5 }))
		s.assertDelivered(upTo(4), r)
		s.assertEndedWith(errTask, r)
		assert.NotContains(t, s.started.all(), 5)
	})
}

func TestErrorIsNotMaskedByTheSiblingsItCancels(t *testing.T) {
	eachVariant(t, hasError, func(t *testing.T, s *trial) {
		bad := 2
		if s.is(isOrdered) {
			bad = 0 // In order, items before the failure are left to finish.
		}
		var causes journal[error]
		r := s.run(3, s.items(3), onItem(bad, delayed(time.Second, failingTask), awaitCancel(&causes)))
		s.assertEndedWith(errTask, r)
		assert.Equal(t, []error{errTask, errTask}, causes.all())
		assert.NoError(t, s.ctx.Err(), "the caller's context")
	})
}

func TestErrorCancelsUnorderedSiblingsUnread(t *testing.T) {
	eachVariant(t, isEager|isUnordered|hasError, func(t *testing.T, s *trial) {
		var causes journal[error]
		results := s.start(s.newPool(2), s.items(2), onItem(1, delayed(time.Second, failingTask), awaitCancel(&causes)))
		time.Sleep(time.Minute)
		assert.Equal(t, []error{errTask}, causes.all())
		s.assertEndedWith(errTask, readAll(results))
	})
}

func TestErrorOfATaskMayBeContextCanceled(t *testing.T) {
	eachVariantAndSerial(t, hasError, func(_ *testing.T, s *trial) {
		s.assertEndedWith(context.Canceled, s.run(2, s.items(3), func(context.Context, int) (int, error) {
			return 0, context.Canceled
		}))
	})
}

func TestErrorOfTheSourceComesAfterEarlierItems(t *testing.T) {
	eachVariantAndSerial(t, hasFallibleSource, func(t *testing.T, s *trial) {
		s.eachPosition(func(s *trial, n, bad int) {
			r := s.run(3, s.itemsFailingAt(n, bad), func(ctx context.Context, i int) (int, error) {
				time.Sleep(time.Second)
				return i, ctx.Err()
			}, s.hooks()...)
			s.assertDelivered(upTo(bad), r)
			s.assertEndedWith(errSource, r)
			s.assertOver()
			assert.Equal(t, bad+1, s.pulled.count())
			assert.Empty(t, s.skipped.all())
		})
	})
}

func TestErrorOfAnEarlierTaskBeatsTheSources(t *testing.T) {
	eachVariantAndSerial(t, hasFallibleSource, func(_ *testing.T, s *trial) {
		s.assertEndedWith(errTask, s.run(2, s.itemsFailingAt(3, 1), delayed(time.Second, failingTask)))
	})
}

func TestErrorFlowsDownAChain(t *testing.T) {
	eachVariantAndSerial(t, hasFallibleSource, func(_ *testing.T, s *trial) {
		p, first, middle := s.newPool(2), s.helper("PMapErr(Seq)"), s.helper("lazy.PMapErr(Seq2)")
		results := first.start(p, first.endless(), onItem(5, failingTask, secondTask))
		r := readAll(s.start(p, middle.start(p, results, secondTask), secondTask))
		s.assertDelivered(upTo(5), r)
		s.assertEndedWith(errTask, r)
		first.assertOver()
	})
}

func TestErrorIsNeverLostToACleanEnd(t *testing.T) {
	eachVariantOn(t, hasError|isUnordered, func(t *testing.T, s *trial) {
		p := s.newPool(3)
		for round := 0; round < 500 && !t.Failed(); round++ {
			s, n, bad := s.another(), 1+round%4, round%7
			r := readAll(s.start(p, s.items(n), onItem(bad, failingTask, echoTask)))
			if bad < n {
				s.assertEndedWith(errTask, r)
			} else {
				s.assertComplete(n, r)
			}
		}
	}, onPool)
}

func TestErrorOfARefusedStageIsReported(t *testing.T) {
	eachVariantAndSerial(t, anyVariant, func(t *testing.T, s *trial) {
		p := s.newPool(2)
		p.StopAndWait()
		r := readAll(s.start(p, s.items(3), echoTask, s.hooks()...))
		assert.ErrorIs(t, r.failure(), cp.ErrPoolStopped)
		assert.Equal(t, s.is(hasNoError), r.panicked != nil, "it comes as a panic")
		assert.Empty(t, s.started.all())
		s.assertAccounted(nil)
	})
}

func TestErrorOfAnAbortedStageIsReported(t *testing.T) {
	eachVariant(t, anyVariant, func(t *testing.T, s *trial) {
		life, abort := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, abort)
		r := readAll(s.start(s.newPool(2, cp.WithContext(life)), s.items(10), lingeringTask, s.hooks()...))
		assert.ErrorIs(t, r.failure(), cp.ErrPoolStopped)
		assert.Equal(t, s.is(hasNoError), r.panicked != nil, "it comes as a panic")
		assert.Equal(t, 2, s.started.count())
		s.assertOver()
		s.assertAccounted(r.values.all())
	})
}

func TestPDoseqErrReportsOnlyTheFirstError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		assert.Same(t, errTask, cp.PDoseqErr(t.Context(), cp.NewPool(2), cpiter.Range(2), func(_ context.Context, i int) error {
			time.Sleep(time.Duration(1+i) * time.Second)
			return []error{errTask, errCause}[i]
		}))
	})
}

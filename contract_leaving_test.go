//go:build go1.25

package claypoole_test

import (
	"iter"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
)

// lingering is how long a stage of lingering tasks lasts if it is stopped after a second.
func (s *trial) lingering() time.Duration {
	if s.is(hasError) {
		return 2 * time.Second
	}
	return time.Minute + time.Second // Its tasks have no context to cancel.
}

func TestLeavingCancelsAndAwaitsRunningTasks(t *testing.T) {
	eachEnding(t, anyVariant, func(t *testing.T, s *trial, run cutShort) {
		run(3, s.endless(), cp.WithBuffer(10))
		s.assertOver()
		assert.Subset(t, upTo(4), s.started.all(), "only item 0's slot may pass on before the stop")
		if s.is(hasError) {
			assert.Equal(t, s.lingering(), s.elapsed())
		}
	})
}

func TestLeavingAwaitsTheSourcesCleanUpWithoutLimit(t *testing.T) {
	eachEnding(t, anyVariant, func(t *testing.T, s *trial, run cutShort) {
		run(3, s.itemsThen(cp.Unlimited, func() { time.Sleep(time.Hour) }))
		s.assertOver()
		assert.Equal(t, time.Second+time.Hour, s.elapsed())
	})
}

func TestLeavingGivesEveryItemOneFate(t *testing.T) {
	eachEnding(t, anyVariant, func(t *testing.T, s *trial, run cutShort) {
		r := run(3, s.endless(), append(s.hooks(), cp.WithBuffer(10))...)
		s.assertAccounted(r.values.all())
		assert.Equal(t, s.is(takesSingles), s.skipped.count() >= 6, "the items that waited are skipped")
		assert.Equal(t, s.is(hasReader), s.discarded.count() >= 2, "the lingering results are discarded")
	})
}

func TestLeavingAtFullSpeedGivesEveryItemOneFate(t *testing.T) {
	eachVariant(t, hasReader|hasSource, func(_ *testing.T, s *trial) {
		for n := 1; n <= 20; n++ {
			s := s.another()
			r := readFirstN(s.start(s.newPool(3), s.items(30), echoTask, s.hooks()...), n, func(int) {})
			s.assertOver()
			s.assertAccounted(r.values.all())
		}
	})
}

func TestLeavingDiscardsResultsThatWereKept(t *testing.T) {
	eachVariantAndSerial(t, isEager|hasSource, func(t *testing.T, s *trial) {
		results := s.start(s.newPool(1), s.items(10), echoTask, s.hooks()...)
		synctest.Wait()
		readFirst(results)
		assert.ElementsMatch(t, upTo(10)[1:], s.discarded.all())
		assert.Empty(t, s.skipped.all())
	})
}

func TestLeavingDiscardsNoFailedResult(t *testing.T) {
	eachVariant(t, hasError|hasReader, func(t *testing.T, s *trial) {
		task := onItem(0, secondTask, onItem(1, delayed(time.Minute, failingTask), delayed(time.Minute, echoTask)))
		readFirst(s.start(s.newPool(3), s.items(3), task, append(s.hooks(), cp.ContinueOnError())...))
		assert.Equal(t, []int{2}, s.discarded.all())
	})
}

func TestLeavingFreesThePoolForOtherWork(t *testing.T) {
	eachVariant(t, hasReader, func(t *testing.T, s *trial) {
		p, other := s.newPool(2), s.another()
		r := beginReading(other.start(p, other.items(20), secondTask), keepReading)
		assert.Equal(t, 1, readFirst(s.start(p, s.items(20), secondTask)).values.count())
		other.assertComplete(20, r)

		stats := p.Stats()
		assert.Zero(t, stats.Running+stats.Waiting)
		assert.Equal(t, uint64(20+s.started.count()), stats.Succeeded)
		assert.Equal(t, stats.Submitted, stats.Succeeded+stats.Canceled)
	})
}

func TestLeavingByReturnEndsTheStage(t *testing.T) {
	eachVariant(t, hasReader, func(t *testing.T, s *trial) {
		firstResult := func() int {
			for v := range s.start(s.newPool(2), s.items(10), onItem(0, secondTask, lingeringTask)).plain() {
				return v
			}
			return -1
		}
		assert.Zero(t, firstResult())
		s.assertOver()
	})
}

func TestLeavingKeepsTheBodysPanicAsItIs(t *testing.T) {
	eachVariantAndSerial(t, hasReader, func(t *testing.T, s *trial) {
		r := beginReading(s.start(s.newPool(2), s.items(10), secondTask), func(int) bool { panic("body") })
		assert.Equal(t, "body", r.wait().panicked)
		assert.Empty(t, s.handled.all())
		s.assertOver()
	})
}

func TestLeavingYieldsNothingMore(t *testing.T) {
	eachVariantAndSerial(t, hasReader, func(t *testing.T, s *trial) {
		// A range statement would panic at a second yield. A bare call counts them.
		yields := 0
		s.start(s.newPool(3), s.items(10), echoTask).fallible()(func(int, error) bool {
			yields++
			s.cancel(errCause)
			synctest.Wait()
			return false
		})
		assert.Equal(t, 1, yields)
	})
}

func TestLeavingThroughIterPull(t *testing.T) {
	eachVariantAndSerial(t, hasReader, func(t *testing.T, s *trial) {
		next, stop := iter.Pull2(s.start(s.newPool(1), s.items(10), secondTask, s.hooks()...).fallible())
		for want := range 3 {
			v, err, ok := next()
			assert.True(t, ok)
			assert.Equal(t, turn{want, nil}, turn{v, err})
		}
		stop()
		s.assertOver()
		s.assertAccounted(upTo(3))
	})
}

// stuckAfterOne is a source that gives item 0, blocks for the given time, and offers item 1.
func (s *trial) stuckAfterOne(d time.Duration) stream[int] {
	return plainStream(func(yield func(int) bool) {
		defer s.sourceReturned.Store(true)
		if yield(0) {
			time.Sleep(d)
			assert.False(s.t, yield(1), "the source is told to stop")
		}
	})
}

func TestStuckSourceIsLeftBehind(t *testing.T) {
	eachEnding(t, anyVariant, func(t *testing.T, s *trial, run cutShort) {
		run(2, s.stuckAfterOne(time.Hour), s.hooks()...)
		assert.InDelta(t, time.Second+250*time.Millisecond, s.elapsed(), float64(time.Microsecond))
		assert.False(t, s.sourceReturned.Load())

		time.Sleep(time.Hour)
		s.assertOver()
		assert.Equal(t, []int{0}, s.started.all())
		if s.is(takesSingles) {
			assert.Equal(t, []int{1}, s.skipped.all())
		}
	})
}

func TestStuckSourceIsAwaitedAsLongAsAsked(t *testing.T) {
	for _, c := range []struct {
		name       string
		wait, want time.Duration
	}{
		{"not at all", 0, time.Second},
		{"a minute", time.Minute, time.Second + time.Minute},
		{"longer than it takes", 2 * time.Hour, time.Hour},
		{"for ever", -1, time.Hour},
	} {
		t.Run(c.name, func(t *testing.T) {
			eachVariant(t, hasSource, func(t *testing.T, s *trial) {
				r := s.run(2, s.stuckAfterOne(time.Hour), delayed(time.Second, panickingTask), cp.WithSourceWait(c.wait))
				assert.ErrorIs(t, r.failure(), errTask)
				assert.Equal(t, c.want, s.elapsed())
				time.Sleep(time.Hour)
			})
		})
	}
}

func TestStuckSourceIsTimedFromTheStop(t *testing.T) {
	eachVariant(t, hasError|isUnordered, func(t *testing.T, s *trial) {
		// Item 0 ignores the cancellation for longer than the source is waited for.
		time.AfterFunc(time.Second, func() { s.cancel(errCause) })
		s.assertEndedWith(errCause, s.run(2, s.stuckAfterOne(time.Hour), delayed(time.Minute, echoTask)))
		assert.Equal(t, time.Minute, s.elapsed())
		time.Sleep(time.Hour)
	})
}

func TestStuckSourceThatReturnsInTimeHasItsCleanUpAwaited(t *testing.T) {
	eachEnding(t, anyVariant, func(t *testing.T, s *trial, run cutShort) {
		const pull = time.Second + 249*time.Millisecond
		run(2, plainStream(func(yield func(int) bool) {
			defer time.Sleep(time.Hour)
			s.stuckAfterOne(pull).plain()(yield)
		}))
		assert.Equal(t, pull+time.Hour, s.elapsed())
	})
}

func TestStuckSourceHasItsLatePanicHandled(t *testing.T) {
	eachVariant(t, hasError, func(t *testing.T, s *trial) {
		src := s.itemsThen(1, func() {
			time.Sleep(time.Hour)
			panic(errSource)
		})
		s.assertEndedWith(errTask, s.run(2, src, delayed(time.Second, failingTask)))
		time.Sleep(time.Hour)
		if assert.Equal(t, 1, s.handled.count()) {
			assert.ErrorIs(t, s.handled.all()[0], errSource)
		}
	})
}

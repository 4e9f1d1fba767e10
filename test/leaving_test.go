package claypoole_test

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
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

func TestCancellingAnUnreadFailedMapDiscardsItsResults(t *testing.T) {
	for failing := range 2 {
		synctest.Test(t, func(t *testing.T) {
			var discarded atomic.Int32
			ctx, cancel := context.WithCancel(t.Context())
			_ = cp.PMapErr(ctx, cp.NewPool(4), func(_ context.Context, i int) (int, error) {
				if i == failing {
					time.Sleep(time.Second)
					return 0, errors.New("failed")
				}
				return i, nil
			}, cpiter.Range(4), cp.OnDiscard(func(int) { discarded.Add(1) }))
			time.Sleep(time.Minute)
			cancel()
			synctest.Wait()
			assert.EqualValues(t, 3, discarded.Load())
		})
	}
}

// To let go of such a context would wake a goroutine of the bubble from a finalizer, which is fatal.
func TestCancellingAHandWrittenContextDiscardsResultsThatNobodyCanRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var discarded journal[int]
		ctx := newHandWrittenContext(t)
		results := cp.PMapErr(ctx, cp.NewPool(2), echoTask, cpiter.Range(3), cp.OnDiscard(discarded.add))
		synctest.Wait()
		runtime.KeepAlive(results)
		collectGarbage()
		collectGarbage()
		ctx.end()
		assert.ElementsMatch(t, upTo(3), discarded.atRest())
	})
}

//go:build go1.25

package claypoole_test

import (
	"context"
	"iter"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
	"github.com/claypoole/claypoole/lazy"
)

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

func TestSourceThatWaitsForASlowStageIsNotStuck(t *testing.T) {
	for name, pool := range map[string]func() *cp.Pool{"pool": func() *cp.Pool { return cp.NewPool(1) }, "Serial": cp.Serial} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				slow := lazy.PMapErr(t.Context(), pool(), func(context.Context, int) (int, error) {
					time.Sleep(time.Hour)
					return 0, nil
				}, cpiter.Range(3))
				returned := false
				wrapper := func(yield func(int, error) bool) {
					defer func() { returned = true }()
					for v, err := range slow {
						if time.Sleep(time.Millisecond); !yield(v, err) {
							return
						}
					}
				}
				assert.ErrorIs(t, cp.PDoseqErr(ctx, cp.NewPool(1), wrapper, doNothing), context.DeadlineExceeded)
				assert.True(t, returned)
			})
		})
	}
}

func TestSourceCannotHangTheExitFromWithin(t *testing.T) {
	sources := map[string]func(stuck chan int) iter.Seq[int]{
		"the body of a lazy serial map": func(stuck chan int) iter.Seq[int] {
			return func(func(int) bool) {
				for range lazy.PMap(cp.Serial(), itself, cpiter.Range(3)) {
					<-stuck
				}
			}
		},
		"the source of an eager serial map": func(stuck chan int) iter.Seq[int] {
			return builtLater(func() iter.Seq[int] { return cp.PMap(cp.Serial(), itself, func(func(int) bool) { <-stuck }) })
		},
		"a channel behind a partial batch": func(stuck chan int) iter.Seq[int] {
			one := make(chan int, 1)
			one <- 1
			pairs := cpiter.Nest(cpiter.Batch(cpiter.FromChan(one), 10, 0), func([]int) iter.Seq[int] { return cpiter.FromChan(stuck) })
			return func(yield func(int) bool) { pairs(func(_ []int, v int) bool { return yield(v) }) }
		},
	}
	for name, source := range sources {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				stuck, start := make(chan int), time.Now()
				defer close(stuck)
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				assert.ErrorIs(t, cp.PDoseqErr(ctx, cp.NewPool(1), source(stuck), doNothing), context.DeadlineExceeded)
				assert.LessOrEqual(t, time.Since(start), 1250*time.Millisecond)
			})
		})
	}
}

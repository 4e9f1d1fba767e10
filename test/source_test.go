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

// sourceWait is how long a stopped stage waits for a pull by default.
const sourceWait = 5 * time.Second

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
		logged := captureSlog(t)
		run(2, s.stuckAfterOne(time.Hour), s.hooks()...)
		assert.InDelta(t, time.Second+sourceWait, s.elapsed(), float64(time.Microsecond))
		assert.False(t, s.sourceReturned.Load())

		time.Sleep(time.Hour)
		s.assertOver()
		assert.Equal(t, 1, logged.count(), "warnings")
		assert.Regexp(t, "level=WARN .*Generate", logged.text())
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
				logged := captureSlog(t)
				r := s.run(2, s.stuckAfterOne(time.Hour), delayed(time.Second, panickingTask), cp.WithSourceWait(c.wait))
				assert.ErrorIs(t, r.failure(), errTask)
				assert.Equal(t, c.want, s.elapsed())
				time.Sleep(time.Hour)
				assert.Empty(t, logged.all(), "only the default wait warns")
			})
		})
	}
}

func TestStuckSourceIsTimedFromTheStop(t *testing.T) {
	eachVariant(t, hasError|isUnordered, func(t *testing.T, s *trial) {
		captureSlog(t)
		// Item 0 ignores the cancellation for longer than the source is waited for.
		time.AfterFunc(time.Second, func() { s.cancel(errCause) })
		s.assertEndedWith(errCause, s.run(2, s.stuckAfterOne(time.Hour), delayed(time.Minute, echoTask)))
		assert.Equal(t, time.Minute, s.elapsed())
		time.Sleep(time.Hour)
	})
}

func TestStuckSourceThatReturnsInTimeHasItsCleanUpAwaited(t *testing.T) {
	eachEnding(t, anyVariant, func(t *testing.T, s *trial, run cutShort) {
		const pull = time.Second + sourceWait - time.Millisecond
		run(2, plainStream(func(yield func(int) bool) {
			defer time.Sleep(time.Hour)
			s.stuckAfterOne(pull).plain()(yield)
		}))
		assert.Equal(t, pull+time.Hour, s.elapsed())
	})
}

func TestStuckSourceHasItsLatePanicHandled(t *testing.T) {
	eachVariant(t, hasError, func(t *testing.T, s *trial) {
		captureSlog(t)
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
	}
	for name, source := range sources {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				captureSlog(t)
				stuck, start := make(chan int), time.Now()
				defer close(stuck)
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				assert.ErrorIs(t, cp.PDoseqErr(ctx, cp.NewPool(1), source(stuck), doNothing), context.DeadlineExceeded)
				assert.LessOrEqual(t, time.Since(start), time.Second+sourceWait)
			})
		})
	}
}

func TestSourceThatIsSlowIsAwaited(t *testing.T) {
	eachEnding(t, anyVariant, func(t *testing.T, s *trial, run cutShort) {
		logged := captureSlog(t)
		run(10, plainStream(func(yield func(int) bool) {
			s.endless().plain()(func(i int) bool {
				if i > 0 {
					time.Sleep(1300 * time.Millisecond)
				}
				return yield(i)
			})
		}), s.hooks()...)
		s.assertOver()
		assert.Equal(t, upTo(2), s.pulled.all())
		assert.Equal(t, []int{0}, s.started.all())
		assert.Empty(t, logged.all())
	})
}

// slowQuery is a source that gives item 0 and then waits 3 s for a query, or until
// its context ends.
func slowQuery(ctx context.Context, yield func(int) bool) error {
	if !yield(0) {
		return nil
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(3 * time.Second):
		return errSource
	}
}

func TestSourceFromGenerateIsCancelledWhateverStopsTheStage(t *testing.T) {
	eachEnding(t, hasFallibleSource, func(t *testing.T, s *trial, run cutShort) {
		r := run(2, fallibleStream(cpiter.Generate(slowQuery)))
		assert.Equal(t, time.Second, s.elapsed())
		assert.NotErrorIs(t, r.failure(), context.Canceled, "the source's echo of the stop")
	})
}

func TestSourceFromGenerateIsCancelledThroughGlueAndStages(t *testing.T) {
	eachVariant(t, hasFallibleSource|hasReader, func(t *testing.T, s *trial) {
		src := cpiter.FlattenErr(cpiter.BatchErr(cpiter.Generate(slowQuery), 5, time.Millisecond))
		last := s.helper("PDoseqErr(Seq2)")
		last.assertEndedWith(errTask, last.run(2, s.start(s.newPool(2), fallibleStream(src), echoTask), delayed(time.Second, failingTask)))
		assert.Equal(t, time.Second+time.Millisecond, s.elapsed())
	})
}

func TestSourceFromGenerateHasTheStagesValuesAndDeadline(t *testing.T) {
	type key struct{}
	eachVariantAndSerial(t, hasFallibleSource, func(t *testing.T, s *trial) {
		deadline := time.Now().Add(time.Second)
		parent, cancel := context.WithDeadline(context.WithValue(s.ctx, key{}, "value"), deadline)
		defer cancel()
		s.ctx = parent

		src := cpiter.Generate(func(ctx context.Context, yield func(int) bool) error {
			got, _ := ctx.Deadline()
			assert.Equal(t, deadline, got)
			assert.Equal(t, "value", ctx.Value(key{}))
			return slowQuery(ctx, yield)
		})
		s.assertEndedWith(context.DeadlineExceeded, s.run(2, fallibleStream(cpiter.FilterErr(src, keepAll)), echoTask))
		assert.Equal(t, time.Second, s.elapsed())
	})
}

func TestStuckSourceIsWarnedOfOnceThoughItBlocksAgain(t *testing.T) {
	eachVariant(t, isDoseq|hasError, func(t *testing.T, s *trial) {
		logged := captureSlog(t)
		stuckOnOne := sleepingTask(0, 60).plain()
		src := cpiter.Map(cpiter.Map(cpiter.Range(2), stuckOnOne), stuckOnOne)
		s.assertEndedWith(errTask, s.run(2, plainStream(src), delayed(time.Second, failingTask)))
		time.Sleep(time.Hour)
		assert.Equal(t, 1, logged.count(), "warnings")
	})
}

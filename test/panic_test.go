package claypoole_test

import (
	"context"
	"errors"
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

// assertRaised checks that a *PanicError with the given value left the loop, and
// that it was handled once. Its stack must pass through the named function.
func (s *trial) assertRaised(value error, function string, r *reading) {
	s.t.Helper()
	raised, ok := r.wait().panicked.(*cp.PanicError)
	if !assert.True(s.t, ok, "the loop panicked with %#v", r.panicked) {
		return
	}
	assert.Equal(s.t, value, raised.Value)
	assert.Contains(s.t, string(raised.Stack), function)
	if s.logged != nil {
		assert.Equal(s.t, 1, s.logged.count(), "panics logged")
	} else if assert.Equal(s.t, 1, s.handled.count(), "panics handled") {
		assert.Same(s.t, raised, s.handled.all()[0])
	}
}

// A crash is a way for user code to end without returning.
type crash struct {
	name     string
	task     work[int]
	value    error
	function string
	venues   []venue
}

// strike crashes the calling goroutine.
func (c crash) strike() { c.task.effect()(0) }

func eachCrash(t *testing.T, want trait, test func(*testing.T, *trial, crash)) {
	for _, c := range []crash{
		{"panic", panickingTask, errTask, "panickingTask", []venue{onPool, onSubpool, onSerial}},
		{"Goexit", exitingTask, cp.ErrGoexit, "exitingTask", []venue{onPool, onSubpool}},
	} {
		t.Run(c.name, func(t *testing.T) {
			eachVariantOn(t, want, func(t *testing.T, s *trial) { test(t, s, c) }, c.venues...)
		})
	}
}

func TestPanicInATaskArrivesWhereAnErrorWould(t *testing.T) {
	eachCrash(t, anyVariant, func(t *testing.T, s *trial, c crash) {
		s.eachPosition(func(s *trial, n, bad int) {
			r := s.run(1, s.items(n), onItem(bad, delayed(time.Second, c.task), echoTask))
			s.assertRaised(c.value, c.function, r)
			s.assertOver()
			assert.Empty(t, r.errs)
			assert.Equal(t, upTo(bad+1), s.started.all())
			if s.is(hasReader) {
				s.assertDelivered(upTo(bad), r)
			}
		})
	})
}

func TestPanicWaitsForEarlierResultsInOrder(t *testing.T) {
	eachVariant(t, isOrdered, func(_ *testing.T, s *trial) {
		r := s.run(3, s.items(10), onItem(2, panickingTask, secondTask))
		s.assertRaised(errTask, "panickingTask", r)
		s.assertDelivered(upTo(2), r)
	})
}

func TestPanicInTheSourceArrivesAfterEarlierItems(t *testing.T) {
	eachCrash(t, hasSource, func(t *testing.T, s *trial, c crash) {
		for _, n := range []int{0, 3} {
			s := s.another()
			r := s.run(2, s.itemsThen(n, c.strike), secondTask)
			s.assertRaised(c.value, c.function, r)
			s.assertOver()
			assert.Equal(t, n, s.succeeded.count())
			if s.is(hasReader) {
				s.assertDelivered(upTo(n), r)
			}
		}
	})
}

func TestPanicInTheSourcesCleanUpIsRaised(t *testing.T) {
	eachCrash(t, hasError, func(_ *testing.T, s *trial, c crash) {
		s.assertRaised(c.value, c.function, s.run(2, s.itemsThen(cp.Unlimited, c.strike), failingTask))
	})
}

func TestPanicInPriorityByIsRaised(t *testing.T) {
	eachCrash(t, hasSource, func(_ *testing.T, s *trial, c crash) {
		rank := s.priorityBy(onItem(2, c.task, echoTask).plain())
		r := s.run(2, s.items(5), echoTask, append(s.hooks(), rank)...)
		s.assertRaised(c.value, c.function, r)
		s.assertOver()
		s.assertAccounted(r.values.all())
	})
}

func TestPanicInOnSkipIsRaisedAndSparesTheOtherItems(t *testing.T) {
	eachCrash(t, hasError, func(t *testing.T, s *trial, c crash) {
		hook := cp.OnSkip(func(i int) {
			if s.skipped.add(i); s.skipped.count() == 1 {
				c.strike()
			}
		})
		src := plainStream(func(yield func(int) bool) {
			s.items(4).plain()(func(i int) bool {
				if s.venue.name == onSerial.name {
					s.cancel(errCause) // Serial pulls no item ahead, so only this skips one.
				}
				return yield(i)
			})
		})
		s.assertRaised(c.value, c.function, s.run(1, src, delayed(time.Second, failingTask), hook, cp.WithBuffer(4)))
		s.assertOver()
		assert.ElementsMatch(t, s.pulled.all(), slices.Concat(s.started.all(), s.skipped.all()))
	})
}

func TestPanicInOnDiscardIsRaisedAndSparesTheOtherResults(t *testing.T) {
	eachCrash(t, isEager|hasSource, func(t *testing.T, s *trial, c crash) {
		results := s.start(s.newPool(1), s.items(4), echoTask, cp.OnDiscard(func(i int) {
			if s.discarded.add(i); i == 1 {
				c.strike()
			}
		}))
		synctest.Wait()
		s.assertRaised(c.value, c.function, readFirst(results))
		assert.ElementsMatch(t, []int{1, 2, 3}, s.discarded.all())
	})
}

func TestPanicIsHandledAtOnceUnread(t *testing.T) {
	eachVariant(t, isEager, func(t *testing.T, s *trial) {
		results := s.start(s.newPool(2), s.items(2), onItem(1, panickingTask, secondTask))
		synctest.Wait()
		assert.Equal(t, 1, s.handled.count())
		s.assertRaised(errTask, "panickingTask", readAll(results))
	})
}

func TestPanicIsLoggedByDefault(t *testing.T) {
	eachVariantAndSerial(t, anyVariant, func(t *testing.T, s *trial) {
		s.logged = captureSlog(t)
		s.assertRaised(errTask, "panickingTask", readAll(s.start(s.venue.open(1), s.items(1), panickingTask)))
		record := s.logged.text()
		assert.Contains(t, record, errTask.Error())
		assert.Contains(t, record, "panickingTask")
	})
}

func TestPanicIsRaisedAsTheLoopIsLeft(t *testing.T) {
	late := delayed(time.Minute, panickingTask)
	t.Run("break", func(t *testing.T) {
		eachVariant(t, hasReader, func(_ *testing.T, s *trial) {
			s.assertRaised(errTask, "panickingTask", readFirst(s.start(s.newPool(2), s.items(2), onItem(0, secondTask, late))))
		})
	})
	t.Run("error", func(t *testing.T) {
		eachVariant(t, hasError, func(_ *testing.T, s *trial) {
			s.assertRaised(errTask, "panickingTask", s.run(2, s.items(2), onItem(0, delayed(time.Second, failingTask), late)))
		})
	})
	t.Run("cancellation", func(t *testing.T) {
		eachVariant(t, hasError, func(_ *testing.T, s *trial) {
			r := s.begin(2, s.items(1), late)
			s.cancel(errCause)
			s.assertRaised(errTask, "panickingTask", r)
		})
	})
	t.Run("stop from a later stage", func(t *testing.T) {
		eachVariant(t, hasReader, func(_ *testing.T, s *trial) {
			p := s.newPool(3)
			results := s.start(p, s.items(2), onItem(0, echoTask, late))
			s.assertRaised(errTask, "panickingTask", readFirst(s.helper("PMap").start(p, results, secondTask)))
		})
	})
}

func TestPanicOfTheLoopBodyWins(t *testing.T) {
	eachVariant(t, hasReader, func(t *testing.T, s *trial) {
		results := s.start(s.newPool(2), s.items(2), onItem(0, secondTask, delayed(time.Minute, panickingTask)))
		r := beginReading(results, func(int) bool { panic("body") }).wait()
		assert.Equal(t, "body", r.panicked)
		assert.Equal(t, 1, s.handled.count())
	})
}

func TestPanicsAreEachHandled(t *testing.T) {
	eachVariant(t, anyVariant, func(t *testing.T, s *trial) {
		r := s.run(3, s.items(3), delayed(time.Second, panickingTask))
		assert.Equal(t, 3, s.handled.count())
		assert.Contains(t, s.handled.all(), r.panicked)
	})
}

func TestPanicEndsAStageThatContinuesOnError(t *testing.T) {
	eachCrash(t, hasError, func(t *testing.T, s *trial, c crash) {
		r := s.run(1, s.items(10), onItem(2, c.task, failingTask), cp.ContinueOnError())
		s.assertRaised(c.value, c.function, r)
		assert.Equal(t, upTo(3), s.started.all())
	})
}

func TestPanicIsWrappedAndHandledOnceAlongAChain(t *testing.T) {
	eachCrash(t, hasSource, func(_ *testing.T, s *trial, c crash) {
		head, middle, s := s.helper("PMap"), s.helper("lazy.UPMapErr(Seq)"), s.another()
		results := head.start(s.newPool(2), head.items(10), onItem(3, c.task, echoTask))
		s.assertRaised(c.value, c.function, s.run(2, middle.start(s.newPool(2), results, echoTask), echoTask))
	})
}

func TestPanicIsWrappedAndHandledOnceThroughGlue(t *testing.T) {
	eachLink(t, hasSource, func(_ *testing.T, s *trial, l link) {
		head := s.helper("PMap")
		results := head.start(s.newPool(2), head.items(10), onItem(3, panickingTask, echoTask))
		s.assertRaised(errTask, "panickingTask", s.run(2, l.join(results), echoTask))
	})
}

func TestPanicIsWrappedAndHandledOnceThroughATask(t *testing.T) {
	eachCrash(t, anyVariant, func(_ *testing.T, s *trial, c crash) {
		s.assertRaised(c.value, c.function, s.run(1, s.items(1), func(_ context.Context, i int) (int, error) {
			cp.PRun(s.newPool(1), c.task.effect(), cpiter.Range(1))
			return i, nil
		}))
	})
}

func TestPanicLeavesThePoolItsCapacity(t *testing.T) {
	eachCrash(t, anyVariant, func(t *testing.T, s *trial, c crash) {
		p := s.newPool(1)
		r := beginReading(s.start(p, s.items(1), delayed(time.Second, c.task)), keepReading)
		time.Sleep(time.Second / 2)

		behind := s.another()
		behind.assertComplete(3, readAll(behind.start(p, behind.items(3), echoTask)))
		assert.ErrorIs(t, r.wait().failure(), c.value)
		p.StopAndWait()
	})
}

func TestPanicWithNilIsStillAPanic(t *testing.T) {
	eachVariantAndSerial(t, anyVariant, func(t *testing.T, s *trial) {
		r := s.run(1, s.items(1), func(context.Context, int) (int, error) { panic(nil) })
		assert.ErrorAs(t, r.failure(), new(*runtime.PanicNilError))
	})
}

func TestPanicErrorPrintsBothPartsAndUnwrapsAnError(t *testing.T) {
	err := &cp.PanicError{Value: "the value", Stack: []byte("the stack")}
	assert.ErrorContains(t, err, "the value")
	assert.ErrorContains(t, err, "the stack")
	assert.NoError(t, errors.Unwrap(err))
	assert.Same(t, errTask, errors.Unwrap(&cp.PanicError{Value: errTask}))
}

func TestPoolKeepsItsCapacityAfterAPanic(t *testing.T) {
	crashes := map[string]jobFunc{"panic": panickingJob, "Goexit": exitingJob}
	eachPair(t, poolKinds, crashes, func(t *testing.T, newPool poolMaker, crash jobFunc) {
		var handled journal[*cp.PanicError]
		p := newPool(1, cp.WithPanicHandler(handled.add))
		first, rest := occupy(t, p, 1), newGate(t)
		for range 3 {
			require.NoError(t, p.Go(func() { _ = crash(t.Context()) }))
		}
		rest.fill(t, p, 3)

		first.open()
		assert.Len(t, handled.atRest(), 3)
		assert.Equal(t, []int{0}, rest.started.atRest())
		rest.open()
		assert.Equal(t, upTo(3), rest.started.atRest())
		assert.True(t, isClosed(p.Stop()))
	})
}

func TestPoolLogsAPanicByDefault(t *testing.T) {
	eachCase(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		out, p := captureSlog(t), newPool(1)
		require.NoError(t, p.Go(func() { _ = panickingJob(t.Context()) }))
		p.StopAndWait()
		assert.Contains(t, out.text(), "boom")
		assert.Contains(t, out.text(), "panickingJob", "the stack")
	})
}

func TestPoolSurvivesAPanicInItsHandler(t *testing.T) {
	eachCase(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		out := captureSlog(t)
		p := newPool(1, cp.WithPanicHandler(func(*cp.PanicError) { panic("broken handler") }))

		assert.Equal(t, "boom", raisedBy(t, mustSubmit(t, p, panickingJob).Wait).Value)
		assert.NoError(t, mustSubmit(t, p, succeedingJob).Wait())
		p.StopAndWait()
		assert.Contains(t, out.text(), "broken handler")
	})
}

func TestPoolCanBeUsedFromItsPanicHandler(t *testing.T) {
	eachCase(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		var sizes journal[int]
		var p *cp.Pool
		p = newPool(1, cp.WithPanicHandler(func(*cp.PanicError) {
			assert.NoError(t, p.Go(func() { sizes.add(p.Stats().Size) }))
		}))
		mustSubmit(t, p, panickingJob)
		assert.Equal(t, []int{1}, sizes.atRest())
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

func TestGoexitIsHandledOnceThoughADeferredCallUsesTheLibrary(t *testing.T) {
	eachCase(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		var handled journal[*cp.PanicError]
		p := newPool(1, cp.WithPanicHandler(handled.add))
		raised := raisedBy(t, func() error {
			return inTask(p, func() error {
				defer cp.PDoseq(cp.Serial(), cpiter.Range(1), func(int) {})
				cp.PRange(p, 1, func(int) { runtime.Goexit() })
				return nil
			})
		})
		assert.ErrorIs(t, raised, cp.ErrGoexit)
		assert.Equal(t, 1, handled.count())
	})
}

func TestPanicAfterAnAbortIsStillRaised(t *testing.T) {
	eachVariant(t, anyVariant, func(t *testing.T, s *trial) {
		p := s.newPool(2)
		r := readAll(s.start(p, s.items(1), func(ctx context.Context, i int) (int, error) {
			time.Sleep(time.Second)
			_ = p.Shutdown(endedContext())
			return delayed(time.Second, panickingTask)(ctx, i)
		}))
		assert.IsType(t, new(cp.PanicError), r.panicked)
		assert.ErrorIs(t, r.failure(), errTask)
	})
}

// The pool's refusal of a plain map is a panic in the source that ranges over it.
func TestPanicOfASourceIsRaisedOnLeavingAndALaterOneOfATaskIsHandled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var handled journal[*cp.PanicError]
		stopped := cp.NewPool(1)
		stopped.StopAndWait()
		source := func(yield func(int) bool) {
			_ = yield(0) && yield(1)
			for range cp.PMap(stopped, func(i int) int { return i }, cpiter.Range(1)) {
			}
		}
		raised := recovered(func() {
			for range cp.UPMap(cp.NewPool(2, cp.WithPanicHandler(handled.add)), func(i int) int {
				if time.Sleep(time.Duration(1+i) * time.Second); i == 1 {
					panic(errTask)
				}
				return i
			}, source) {
				break
			}
		})
		require.Len(t, handled.all(), 2)
		assert.Same(t, handled.all()[0], raised)
		assert.ErrorIs(t, handled.all()[0], cp.ErrPoolStopped)
		assert.ErrorIs(t, handled.all()[1], errTask)
	})
}

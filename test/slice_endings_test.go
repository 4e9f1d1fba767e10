package claypoole_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
)

func TestSliceErrorCancelsTheRestAndAwaitsThem(t *testing.T) {
	eachPair(t, poolKinds, fallibleSliceForms, func(t *testing.T, newPool poolMaker, form sliceForm) {
		for bad := range 3 {
			s, p := sliceTrial(t), newPool(3)
			task := onCall(bad, delayed(time.Second, failingTask), func(ctx context.Context, i int) (int, error) {
				_, _ = lingeringTask(ctx, i)
				return i, ctx.Err()
			})
			_, err := form(t.Context(), p, 50, s.recorded(task))
			assert.Same(t, errTask, err)
			assert.Equal(t, 2*time.Second, s.elapsed())
			assert.Equal(t, 3, s.started.count())
			assert.Zero(t, s.running.now())

			stats := p.Stats()
			assert.True(t, addsUp(stats) && stats.Running+stats.Waiting == 0 && stats.Succeeded == 0 && stats.Failed > 0, "%+v", stats)
		}
	})
}

func TestSliceErrorComesBesideAFullSliceWithZerosForTheRest(t *testing.T) {
	eachCase(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		for n := 1; n <= 4; n++ {
			for bad := range n {
				s, items := sliceTrial(t), upTo(n + 1)[1:]
				results, err := cp.PMapSliceErr(t.Context(), newPool(1), s.recorded(onCall(bad, failingTask, echoTask)), items)
				assert.Same(t, errTask, err)
				assert.Equal(t, bad+1, s.started.count())

				want := make([]int, n)
				for _, item := range s.succeeded.all() {
					want[item-1] = item
				}
				assert.Equal(t, want, results)
			}
		}
	})
}

func TestSliceErrorIsNotHiddenByALaterCancellation(t *testing.T) {
	eachCase(t, fallibleSliceForms, func(t *testing.T, form sliceForm) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		_, err := form(ctx, cp.NewPool(2), 2, onItem(1, delayed(time.Second, failingTask), delayed(time.Minute, echoTask)))
		assert.ErrorIs(t, err, errTask)
	})
}

func TestSliceContinueOnErrorRunsEveryItemAndJoinsTheErrors(t *testing.T) {
	eachPair(t, poolKindsAndSerial, fallibleSliceForms, func(t *testing.T, newPool poolMaker, form sliceForm) {
		p := newPool(2)
		results, err := form(t.Context(), p, 6, func(ctx context.Context, i int) (int, error) {
			if i%3 == 1 {
				return 0, errTask
			}
			time.Sleep(time.Second)
			return i, ctx.Err()
		}, cp.ContinueOnError())
		assert.Equal(t, []int{0, 0, 2, 3, 0, 5}, results)
		assert.ErrorIs(t, err, errTask)
		assert.ElementsMatch(t, []int{1, 4}, itemErrorsIn(err))
		assert.Equal(t, cp.Stats{Submitted: 6, Succeeded: 4, Failed: 2}, countsOf(p))

		_, err = form(t.Context(), p, 6, echoTask, cp.ContinueOnError())
		assert.NoError(t, err)
	})
}

func TestSliceContinueOnErrorJoinsAHundredErrorsAndCountsTheRest(t *testing.T) {
	eachPair(t, poolKindsAndSerial, fallibleSliceForms, func(t *testing.T, newPool poolMaker, form sliceForm) {
		_, err := form(t.Context(), newPool(2), 100+137, failingTask, cp.ContinueOnError())
		indexes := itemErrorsIn(err)
		assert.Len(t, slices.Compact(slices.Sorted(slices.Values(indexes))), 100)
		assert.ErrorContains(t, err, "137")
	})
}

func TestSliceCancelledGivesTheCause(t *testing.T) {
	modes := map[string][]cp.Option{"stop on error": nil, "continue": {cp.ContinueOnError()}}
	eachPair(t, modes, fallibleSliceForms, func(t *testing.T, opts []cp.Option, form sliceForm) {
		var causes journal[error]
		s := sliceTrial(t)
		time.AfterFunc(time.Second, func() { s.cancel(errCause) })
		results, err := form(s.ctx, cp.NewPool(2), 50, awaitCancel(&causes), opts...)
		assert.ErrorIs(t, err, errCause)
		assert.Len(t, results, 50)
		assert.Equal(t, []error{errCause, errCause}, causes.all())
	})
}

func TestSliceCancelledRunsNothingMore(t *testing.T) {
	eachPair(t, poolKindsAndSerial, fallibleSliceForms, func(t *testing.T, newPool poolMaker, form sliceForm) {
		s := sliceTrial(t)
		for _, moment := range []string{"by a task", "before the call"} {
			results, err := form(s.ctx, newPool(1), 50, s.recorded(onCall(2, s.cancellingTask, echoTask)))
			assert.Same(t, errCause, err, moment)
			assert.Len(t, results, 50, moment)
			assert.Equal(t, 3, s.started.count(), moment)
		}
	})
}

func TestSliceCancelledWhileItWaitsForASlotReturnsAtOnce(t *testing.T) {
	eachCase(t, fallibleSliceForms, func(t *testing.T, form sliceForm) {
		s := sliceTrial(t)
		time.AfterFunc(time.Second, func() { s.cancel(errCause) })
		_, err := form(s.ctx, fullPool(t), 5, s.recorded(echoTask))
		assert.Same(t, errCause, err)
		assert.Equal(t, time.Second, s.elapsed())
		assert.Zero(t, s.started.count())
	})
}

func TestSlicePanicIsRaisedOnceTheOtherTasksHaveEnded(t *testing.T) {
	eachPair(t, poolKinds, sliceForms, func(t *testing.T, newPool poolMaker, form sliceForm) {
		for bad := range 3 {
			s := sliceTrial(t)
			p := newPool(3, cp.WithPanicHandler(s.handled.add))
			task := onCall(bad, delayed(time.Second, panickingTask), func(_ context.Context, i int) (int, error) {
				time.Sleep(time.Minute)
				assert.Equal(t, 1, s.handled.count(), "the handler has it at once")
				return i, nil
			})
			raised := raisedBy(t, func() error {
				_, err := form(t.Context(), p, 50, s.recorded(task), cp.ContinueOnError())
				return err
			})
			assert.Equal(t, errTask, raised.Value)
			assert.Contains(t, string(raised.Stack), "panickingTask")
			assert.Equal(t, []*cp.PanicError{raised}, s.handled.all())
			assert.Equal(t, 3, s.started.count())
			assert.Zero(t, s.running.now())
		}
	})
}

func TestSlicePanicOnSerialIsAsOnAnyPool(t *testing.T) {
	eachCase(t, sliceForms, func(t *testing.T, form sliceForm) {
		var handled journal[*cp.PanicError]
		err := form.wait(newSerial(1, cp.WithPanicHandler(handled.add)), 5, func(int) { panic(errTask) })
		require.Equal(t, 1, handled.count())
		assert.Same(t, handled.all()[0], err)
		assert.ErrorIs(t, err, errTask)
	})
}

func TestSlicePanicIsNotHiddenByAnEarlierError(t *testing.T) {
	eachCase(t, fallibleSliceForms, func(t *testing.T, form sliceForm) {
		task := onItem(0, delayed(time.Second, failingTask), delayed(time.Minute, panickingTask))
		assert.Equal(t, errTask, raisedBy(t, func() error {
			_, err := form(t.Context(), cp.NewPool(2, quietPanics()), 2, task)
			return err
		}).Value)
	})
}

func TestSlicePanicInCombineReachesTheCaller(t *testing.T) {
	eachCase(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		p := newPool(2, quietPanics())
		assert.ErrorIs(t, panicAsError(func() {
			cp.PReduce(p, secondTask.plain(), func(int, int) int { panic(errTask) }, upTo(10))
		}), errTask)
		assert.True(t, isClosed(p.Stop()))
	})
}

func TestSliceGoexitIsRaisedOrEndsTheCallerThatRanIt(t *testing.T) {
	eachPair(t, poolKinds, sliceForms, func(t *testing.T, newPool poolMaker, form sliceForm) {
		for bad := range 3 {
			s := sliceTrial(t)
			p := newPool(3, cp.WithPanicHandler(s.handled.add))
			var caller, exited string
			task := onCall(bad, func(ctx context.Context, i int) (int, error) {
				exited = goroutineName()
				return delayed(time.Second, exitingTask)(ctx, i)
			}, delayed(time.Minute, echoTask))

			ending := make(chan any)
			go func() {
				defer func() { ending <- recover() }()
				caller = goroutineName()
				_, err := form(t.Context(), p, 50, s.recorded(task))
				t.Errorf("the call returned, with the error %v", err)
			}()
			raised := <-ending
			assert.Zero(t, s.running.now())
			require.Equal(t, 1, s.handled.count())
			assert.ErrorIs(t, s.handled.all()[0], cp.ErrGoexit)
			if exited != caller {
				assert.Same(t, s.handled.all()[0], raised)
			}

			var working gauge
			require.NoError(t, form.wait(p, 6, func(int) { working.work() }))
			assert.Equal(t, 3, working.peak(), "the pool keeps its capacity")
		}
	})
}

// A stoppedForm runs a slice form that its pool will stop. It gives the error that
// the form returns or, if it has no error result, panics with.
type stoppedForm func(p *cp.Pool, task work[int]) error

var stoppedForms = func() map[string]stoppedForm {
	forms := map[string]stoppedForm{}
	for name, form := range plainSliceForms {
		forms[name] = func(p *cp.Pool, task work[int]) error {
			return panicAsError(func() { _, _ = form(context.Background(), p, 50, task) })
		}
	}
	for name := range fallibleSliceForms {
		forms[name] = func(p *cp.Pool, task work[int]) error { return callForms[name](context.Background(), p, 50, task) }
	}
	return forms
}()

func TestSliceIsRefusedByAStoppedPool(t *testing.T) {
	eachPair(t, poolKindsAndSerial, stoppedForms, func(t *testing.T, newPool poolMaker, form stoppedForm) {
		p := newPool(2)
		p.Stop()
		assert.ErrorIs(t, form(p, echoTask), cp.ErrPoolStopped)
		assert.Equal(t, cp.Stats{Rejected: 1}, countsOf(p))
	})
}

func TestSliceThatHasBegunOutlastsAGracefulStop(t *testing.T) {
	eachPair(t, poolKinds, sliceForms, func(t *testing.T, newPool poolMaker, form sliceForm) {
		p, gate := newPool(2), newGate(t)
		call := startCall(func() error { return form.wait(p, 10, gate.hold) })
		stopped := p.Stop()
		for range 10 {
			require.False(t, isClosed(stopped))
			gate.release()
		}
		assert.NoError(t, call.wait())
		assert.True(t, isClosed(stopped))
	})
}

func TestSliceIsEndedByAnAbort(t *testing.T) {
	eachPair(t, poolAborts, stoppedForms, func(t *testing.T, abortable endableMaker, form stoppedForm) {
		s := sliceTrial(t)
		p, abort := abortable(cp.NewPool, 2)
		call := startCall(func() error {
			return form(p, s.recorded(func(ctx context.Context, i int) (int, error) {
				defer func() { assert.Equal(t, ctx.Done() != nil, ctx.Err() != nil, "a task with a context is cancelled") }()
				return lingeringTask(ctx, i)
			}))
		})
		abort()
		assert.ErrorIs(t, call.wait(), cp.ErrPoolStopped)
		assert.ErrorIs(t, call.wait(), errCause)
		assert.Equal(t, 2, s.started.count())
		assert.Zero(t, s.running.now())
		assert.True(t, isClosed(p.Stop()))
	})
}

package claypoole_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
)

func TestFutureGivesWhatItsTaskReturned(t *testing.T) {
	eachCase(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		p := newPool(2)
		for _, want := range []error{nil, errTask} {
			future, err := cp.Submit(t.Context(), p, func(context.Context) (string, error) { return "value", want })
			require.NoError(t, err)
			for range 2 {
				value, err := future.Wait()
				assert.Equal(t, "value", value)
				assert.Equal(t, want, err)
			}
			assert.True(t, isClosed(future.Done()))
		}
	})
}

func TestFutureWakesEveryWaiter(t *testing.T) {
	eachPair(t, poolKinds, submitForms, func(t *testing.T, newPool poolMaker, submit submitForm) {
		gate := newGate(t)
		handle := submit.must(t, newPool(1), func(context.Context) error {
			gate.hold(0)
			return errTask
		})
		waiters := []*pendingCall{startCall(handle.Wait), startCall(handle.Wait), startCall(handle.Wait)}
		done, doneAgain := handle.Done(), handle.Done()
		assert.False(t, isClosed(done))
		assert.False(t, waiters[0].returned())

		gate.open()
		assert.True(t, isClosed(done))
		assert.True(t, isClosed(doneAgain))
		for _, waiter := range waiters {
			assert.Same(t, errTask, waiter.wait())
		}
	})
}

func TestFutureIsRefusedOnAnEndedContext(t *testing.T) {
	eachPair(t, poolKindsAndSerial, submitForms, func(t *testing.T, newPool poolMaker, submit submitForm) {
		_, err := submit(endedContext(), newPool(1), forbiddenJob(t))
		assert.Same(t, errCause, err)
	})
}

func TestFutureResolvesAtOnceIfCancelledWhileWaiting(t *testing.T) {
	eachPair(t, poolKinds, submitForms, func(t *testing.T, newPool poolMaker, submit submitForm) {
		p := newPool(1)
		gate := occupy(t, p, 1)
		ctx, cancel := context.WithCancelCause(t.Context())
		byContext, err := submit(ctx, p, forbiddenJob(t))
		require.NoError(t, err)
		submit.must(t, p, gate.job(1))
		byCancel := submit.must(t, p, forbiddenJob(t))
		submit.must(t, p, gate.job(2))

		cancel(errCause)
		byCancel.Cancel()
		byCancel.Cancel()
		assert.True(t, isClosed(byContext.Done()))
		assert.Same(t, errCause, byContext.Wait())
		assert.ErrorIs(t, byCancel.Wait(), context.Canceled)

		gate.open()
		assert.Equal(t, upTo(3), gate.started.atRest(), "their neighbours still run")
	})
}

func TestFutureNeverRunsOnceItsContextHasEnded(t *testing.T) {
	eachPair(t, poolKinds, submitForms, func(t *testing.T, newPool poolMaker, submit submitForm) {
		p := newPool(1)
		gate := occupy(t, p, 1)
		ctx, cancel := context.WithCancelCause(t.Context())
		require.NoError(t, p.Go(func() { cancel(errCause) }))
		handle, err := submit(ctx, p, forbiddenJob(t))
		require.NoError(t, err)

		gate.open()
		assert.Same(t, errCause, handle.Wait())
	})
}

func TestFutureCancelledWhileRunningAwaitsItsTask(t *testing.T) {
	eachPair(t, poolKinds, submitForms, func(t *testing.T, newPool poolMaker, submit submitForm) {
		p, cleanUp := newPool(2), newGate(t)
		var causes journal[error]
		job := func(ctx context.Context) error {
			<-ctx.Done()
			causes.add(context.Cause(ctx))
			cleanUp.hold(0)
			return errTask
		}
		ctx, cancel := context.WithCancelCause(t.Context())
		byContext, err := submit(ctx, p, job)
		require.NoError(t, err)
		byCancel := submit.must(t, p, job)
		synctest.Wait()

		cancel(errCause)
		assert.Equal(t, []error{errCause}, causes.atRest())
		byCancel.Cancel()
		assert.Equal(t, []error{errCause, context.Canceled}, causes.atRest())
		assert.False(t, isClosed(byContext.Done()))
		assert.False(t, isClosed(byCancel.Done()))

		cleanUp.open()
		assert.Same(t, errTask, byContext.Wait())
		assert.Same(t, errTask, byCancel.Wait())
	})
}

func TestFutureSuccessNeverCancelsTheContext(t *testing.T) {
	eachPair(t, poolKindsAndSerial, submitForms, func(t *testing.T, newPool poolMaker, submit submitForm) {
		p := newPool(1)
		var given context.Context
		handle := submit.must(t, p, func(ctx context.Context) error {
			given = ctx
			return nil
		})
		require.NoError(t, handle.Wait())

		handle.Cancel()
		p.StopAndWait()
		assert.False(t, isClosed(given.Done()))
		assert.NoError(t, handle.Wait())
	})
}

func TestFutureRaisesAPanicInEveryWaiter(t *testing.T) {
	eachPair(t, poolKindsAndSerial, submitForms, func(t *testing.T, newPool poolMaker, submit submitForm) {
		var handled journal[*cp.PanicError]
		handle := submit.must(t, newPool(1, cp.WithPanicHandler(handled.add)), panickingJob)
		require.Len(t, handled.atRest(), 1, "handled before anyone waits")
		assert.True(t, isClosed(handle.Done()))

		raised := raisedBy(t, handle.Wait)
		assert.Equal(t, "boom", raised.Value)
		assert.Contains(t, string(raised.Stack), "panickingJob")
		assert.Same(t, raised, raisedBy(t, handle.Wait))
		assert.Equal(t, []*cp.PanicError{raised}, handled.atRest())
	})
}

func TestFutureTreatsGoexitAsAPanic(t *testing.T) {
	eachPair(t, poolKinds, submitForms, func(t *testing.T, newPool poolMaker, submit submitForm) {
		p := newPool(1, quietPanics())
		assert.ErrorIs(t, raisedBy(t, submit.must(t, p, exitingJob).Wait), cp.ErrGoexit)
		assert.NoError(t, submit.must(t, p, succeedingJob).Wait())
	})
}

func TestFutureIsSettledOnceWhenCancelRacesTheStart(t *testing.T) {
	eachCase(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		const n = 500
		p := newPool(2)
		var finished uint64
		for range n {
			runs := 0
			handle := mustSubmit(t, p, func(context.Context) error {
				runs++
				return nil
			})
			go handle.Cancel()
			if err := handle.Wait(); err != nil {
				require.ErrorIs(t, err, context.Canceled)
				require.Zero(t, runs)
			} else {
				require.Equal(t, 1, runs)
				finished++
			}
		}
		assert.Equal(t, cp.Stats{Submitted: n, Succeeded: finished, Canceled: n - finished}, countsOf(p))
	})
}

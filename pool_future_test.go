//go:build go1.25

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
	poolEach(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		p := newPool(2)
		for _, want := range []error{nil, poolErrTask} {
			future, err := cp.Submit(t.Context(), p, func(context.Context) (string, error) { return "value", want })
			require.NoError(t, err)
			for range 2 {
				value, err := future.Wait()
				assert.Equal(t, "value", value)
				assert.Equal(t, want, err)
			}
			assert.True(t, poolClosed(future.Done()))
		}
	})
}

func TestFutureWakesEveryWaiter(t *testing.T) {
	poolEachPair(t, poolKinds, poolSubmitters, func(t *testing.T, newPool poolMaker, submit poolSubmitter) {
		gate := poolNewGate(t)
		handle := submit.must(t, newPool(1), func(context.Context) error {
			gate.hold(0)
			return poolErrTask
		})
		waiters := []*poolCall{poolStart(handle.Wait), poolStart(handle.Wait), poolStart(handle.Wait)}
		done := handle.Done()
		assert.False(t, poolClosed(done))
		assert.False(t, waiters[0].returned())

		gate.open()
		assert.True(t, poolClosed(done))
		for _, waiter := range waiters {
			assert.Same(t, poolErrTask, waiter.wait())
		}
	})
}

func TestFutureIsRefusedOnAnEndedContext(t *testing.T) {
	poolEachPair(t, poolKindsAndSerial, poolSubmitters, func(t *testing.T, newPool poolMaker, submit poolSubmitter) {
		_, err := submit(poolEnded(), newPool(1), poolNever(t))
		assert.Same(t, poolErrCause, err)
	})
}

func TestFutureResolvesAtOnceIfCancelledWhileWaiting(t *testing.T) {
	poolEachPair(t, poolKinds, poolSubmitters, func(t *testing.T, newPool poolMaker, submit poolSubmitter) {
		p := newPool(1)
		gate := poolOccupy(t, p, 1)
		ctx, cancel := context.WithCancelCause(t.Context())
		byContext, err := submit(ctx, p, poolNever(t))
		require.NoError(t, err)
		submit.must(t, p, gate.job(1))
		byCancel := submit.must(t, p, poolNever(t))
		submit.must(t, p, gate.job(2))

		cancel(poolErrCause)
		byCancel.Cancel()
		byCancel.Cancel()
		assert.True(t, poolClosed(byContext.Done()))
		assert.Same(t, poolErrCause, byContext.Wait())
		assert.ErrorIs(t, byCancel.Wait(), context.Canceled)

		gate.open()
		assert.Equal(t, poolUpTo(3), gate.started.all(), "their neighbours still run")
	})
}

func TestFutureNeverRunsOnceItsContextHasEnded(t *testing.T) {
	poolEachPair(t, poolKinds, poolSubmitters, func(t *testing.T, newPool poolMaker, submit poolSubmitter) {
		p := newPool(1)
		gate := poolOccupy(t, p, 1)
		ctx, cancel := context.WithCancelCause(t.Context())
		require.NoError(t, p.Go(func() { cancel(poolErrCause) }))
		handle, err := submit(ctx, p, poolNever(t))
		require.NoError(t, err)

		gate.open()
		assert.Same(t, poolErrCause, handle.Wait())
	})
}

func TestFutureCancelledWhileRunningAwaitsItsTask(t *testing.T) {
	poolEachPair(t, poolKinds, poolSubmitters, func(t *testing.T, newPool poolMaker, submit poolSubmitter) {
		p, cleanUp := newPool(2), poolNewGate(t)
		var causes poolLog[error]
		job := func(ctx context.Context) error {
			<-ctx.Done()
			causes.add(context.Cause(ctx))
			cleanUp.hold(0)
			return poolErrTask
		}
		ctx, cancel := context.WithCancelCause(t.Context())
		byContext, err := submit(ctx, p, job)
		require.NoError(t, err)
		byCancel := submit.must(t, p, job)
		synctest.Wait()

		cancel(poolErrCause)
		assert.Equal(t, []error{poolErrCause}, causes.all())
		byCancel.Cancel()
		assert.Equal(t, []error{poolErrCause, context.Canceled}, causes.all())
		assert.False(t, poolClosed(byContext.Done()))
		assert.False(t, poolClosed(byCancel.Done()))

		cleanUp.open()
		assert.Same(t, poolErrTask, byContext.Wait())
		assert.Same(t, poolErrTask, byCancel.Wait())
	})
}

func TestFutureSuccessNeverCancelsTheContext(t *testing.T) {
	poolEachPair(t, poolKindsAndSerial, poolSubmitters, func(t *testing.T, newPool poolMaker, submit poolSubmitter) {
		p := newPool(1)
		var given context.Context
		handle := submit.must(t, p, func(ctx context.Context) error {
			given = ctx
			return nil
		})
		require.NoError(t, handle.Wait())

		handle.Cancel()
		p.StopAndWait()
		assert.False(t, poolClosed(given.Done()))
		assert.NoError(t, handle.Wait())
	})
}

func TestFutureRaisesAPanicInEveryWaiter(t *testing.T) {
	poolEachPair(t, poolKindsAndSerial, poolSubmitters, func(t *testing.T, newPool poolMaker, submit poolSubmitter) {
		var handled poolLog[*cp.PanicError]
		handle := submit.must(t, newPool(1, cp.WithPanicHandler(handled.add)), poolPanic)
		require.Len(t, handled.all(), 1, "handled before anyone waits")
		assert.True(t, poolClosed(handle.Done()))

		raised := poolRaised(t, handle.Wait)
		assert.Equal(t, "boom", raised.Value)
		assert.Contains(t, string(raised.Stack), "poolPanic")
		assert.Same(t, raised, poolRaised(t, handle.Wait))
		assert.Equal(t, []*cp.PanicError{raised}, handled.all())
	})
}

func TestFutureTreatsGoexitAsAPanic(t *testing.T) {
	poolEachPair(t, poolKinds, poolSubmitters, func(t *testing.T, newPool poolMaker, submit poolSubmitter) {
		p := newPool(1, poolQuiet())
		assert.ErrorIs(t, poolRaised(t, submit.must(t, p, poolExit).Wait), cp.ErrGoexit)
		assert.NoError(t, submit.must(t, p, poolSucceed).Wait())
	})
}

func TestFutureIsSettledOnceWhenCancelRacesTheStart(t *testing.T) {
	poolEach(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		const n = 500
		p := newPool(2)
		var finished uint64
		for range n {
			runs := 0
			handle := poolSubmit(t, p, func(context.Context) error {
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
		assert.Equal(t, cp.Stats{Submitted: n, Succeeded: finished, Canceled: n - finished}, poolCounts(p))
	})
}

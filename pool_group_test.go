//go:build go1.25

package claypoole_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
)

func TestGroupWaitsForEveryTask(t *testing.T) {
	poolEachPair(t, poolKinds, poolGroupers, func(t *testing.T, newPool poolMaker, newGroup poolGrouper) {
		group, gate := newGroup(t.Context(), newPool(2)), poolNewGate(t)
		require.NoError(t, group.Wait(), "an empty group")
		for id := range 5 {
			group.Go(gate.job(id))
		}

		waiters := []*poolCall{poolStart(group.Wait), poolStart(group.Wait)}
		for range 5 {
			require.False(t, waiters[0].returned())
			gate.release()
		}
		assert.NoError(t, waiters[0].wait())
		assert.NoError(t, waiters[1].wait())
	})
}

// A poolGroupEnding ends a group early, and returns the error that it must give.
type poolGroupEnding func(g poolGroup, p *cp.Pool, cancel context.CancelCauseFunc) error

var poolGroupEndings = map[string]poolGroupEnding{
	"Stop": func(g poolGroup, _ *cp.Pool, _ context.CancelCauseFunc) error {
		g.Stop()
		return cp.ErrGroupStopped
	},
	"context": func(_ poolGroup, _ *cp.Pool, cancel context.CancelCauseFunc) error {
		cancel(poolErrCause)
		return poolErrCause
	},
	"refused Go": func(g poolGroup, p *cp.Pool, _ context.CancelCauseFunc) error {
		p.Stop()
		g.Go(poolSucceed)
		return cp.ErrPoolStopped
	},
	"abort": func(_ poolGroup, p *cp.Pool, _ context.CancelCauseFunc) error {
		_ = p.Shutdown(poolEnded())
		return cp.ErrPoolStopped
	},
}

func TestGroupEndedEarlySkipsCancelsAndAwaits(t *testing.T) {
	poolEachPair(t, poolKinds, poolGroupEndings, func(t *testing.T, newPool poolMaker, end poolGroupEnding) {
		for name, newGroup := range poolGroupers {
			ctx, cancel := context.WithCancelCause(t.Context())
			p, cleanUp := newPool(1), poolNewGate(t)
			group := newGroup(ctx, p)
			group.Go(func(ctx context.Context) error {
				defer cleanUp.hold(0)
				return poolAwaitCancel(ctx)
			})
			group.Go(poolNever(t))
			waiter := poolStart(group.Wait)

			want := end(group, p, cancel)
			assert.Len(t, cleanUp.started.all(), 1, name)
			assert.ErrorIs(t, context.Cause(group.Context()), want, name)
			assert.Zero(t, p.Stats().Waiting, name)
			assert.False(t, waiter.returned(), name)

			cleanUp.open()
			assert.ErrorIs(t, waiter.wait(), want, name)
			group.Go(poolNever(t))
			assert.ErrorIs(t, group.TryGo(poolNever(t)), want, name)
			assert.ErrorIs(t, group.Wait(), want, name)
		}
	})
}

func TestGroupReportsTheFirstErrorNotItsEchoes(t *testing.T) {
	poolEachPair(t, poolKinds, poolGroupers, func(t *testing.T, newPool poolMaker, newGroup poolGrouper) {
		group := newGroup(t.Context(), newPool(3))
		group.Go(poolAwaitCancel)
		group.Go(poolAwaitCancel)
		group.Go(func(context.Context) error {
			time.Sleep(time.Second)
			return poolErrTask
		})
		group.Go(poolNever(t))

		assert.Same(t, poolErrTask, group.Wait())
		assert.Same(t, poolErrTask, context.Cause(group.Context()))
	})
}

func TestGroupFailureLeavesOtherWorkAlone(t *testing.T) {
	poolEachPair(t, poolKindsAndSerial, poolGroupers, func(t *testing.T, newPool poolMaker, newGroup poolGrouper) {
		p := newPool(1)
		failing, other := newGroup(t.Context(), p), newGroup(t.Context(), p)
		failing.Go(poolFail)
		other.Go(poolSucceed)
		failing.Go(poolNever(t))

		assert.Same(t, poolErrTask, failing.Wait())
		assert.NoError(t, other.Wait())
		assert.EqualValues(t, 1, p.Stats().Succeeded)
	})
}

func TestGroupOnAnEndedContextRunsNothing(t *testing.T) {
	poolEachPair(t, poolKindsAndSerial, poolGroupers, func(t *testing.T, newPool poolMaker, newGroup poolGrouper) {
		p := newPool(1)
		group := newGroup(poolEnded(), p)
		group.Go(poolNever(t))
		assert.Same(t, poolErrCause, group.Wait())
		assert.Equal(t, cp.Stats{Rejected: 1}, poolCounts(p))
	})
}

func TestGroupFailureWakesItsBlockedGo(t *testing.T) {
	poolEachPair(t, poolKinds, poolGroupers, func(t *testing.T, newPool poolMaker, newGroup poolGrouper) {
		group := newGroup(t.Context(), newPool(1, cp.WithQueueSize(0)))
		group.Go(func(context.Context) error {
			time.Sleep(time.Second)
			return poolErrTask
		})
		group.Go(poolNever(t))
		assert.Same(t, poolErrTask, group.Wait())
	})
}

func TestGroupTasksMayAddTasks(t *testing.T) {
	poolEachPair(t, poolKindsAndSerial, poolGroupers, func(t *testing.T, newPool poolMaker, newGroup poolGrouper) {
		group := newGroup(t.Context(), newPool(2, cp.WithQueueSize(0)))
		var visited atomic.Int32
		var visit func(depth int) poolJob
		visit = func(depth int) poolJob {
			return func(context.Context) error {
				time.Sleep(time.Second)
				visited.Add(1)
				if depth > 0 {
					group.Go(visit(depth - 1))
					group.Go(visit(depth - 1))
				}
				return nil
			}
		}
		group.Go(visit(4))
		assert.NoError(t, group.Wait())
		assert.EqualValues(t, 31, visited.Load())
	})
}

func TestGroupStaysUsableAfterSuccess(t *testing.T) {
	poolEachPair(t, poolKindsAndSerial, poolGroupers, func(t *testing.T, newPool poolMaker, newGroup poolGrouper) {
		ctx, cancel := context.WithCancelCause(t.Context())
		group := newGroup(ctx, newPool(1))
		var given context.Context
		group.Go(func(ctx context.Context) error {
			given = ctx
			return nil
		})
		require.NoError(t, group.Wait())
		assert.False(t, poolClosed(given.Done()), "success never cancels")
		assert.False(t, poolClosed(group.Context().Done()), "success never cancels")

		time.AfterFunc(time.Second, func() { cancel(poolErrCause) })
		group.Go(poolAwaitCancel)
		assert.Same(t, poolErrCause, group.Wait(), "the caller's context still counts")
	})
}

func TestGroupRaisesAPanicInWait(t *testing.T) {
	poolEachPair(t, poolKindsAndSerial, poolGroupers, func(t *testing.T, newPool poolMaker, newGroup poolGrouper) {
		var handled poolLog[*cp.PanicError]
		group := newGroup(t.Context(), newPool(1, cp.WithPanicHandler(handled.add)))
		group.Go(poolPanic)
		group.Go(poolNever(t))
		require.Len(t, handled.all(), 1, "handled before anyone waits")
		assert.Error(t, group.Context().Err())

		raised := poolRaised(t, group.Wait)
		assert.Equal(t, "boom", raised.Value)
		assert.Contains(t, string(raised.Stack), "poolPanic")
		assert.Equal(t, []*cp.PanicError{raised}, handled.all())
	})
}

func TestGroupErrorDoesNotHideALaterPanic(t *testing.T) {
	poolEachPair(t, poolKinds, poolGroupers, func(t *testing.T, newPool poolMaker, newGroup poolGrouper) {
		group := newGroup(t.Context(), newPool(2, poolQuiet()))
		group.Go(func(ctx context.Context) error {
			<-ctx.Done()
			return poolExit(ctx)
		})
		synctest.Wait()
		group.Go(poolFail)
		assert.ErrorIs(t, poolRaised(t, group.Wait), cp.ErrGoexit)
	})
}

// poolAfter makes a task that returns n after n seconds.
func poolAfter(n int, err error) func(context.Context) (int, error) {
	return func(context.Context) (int, error) {
		time.Sleep(time.Duration(n) * time.Second)
		return n, err
	}
}

func TestGroupResultsComeInSubmissionOrder(t *testing.T) {
	poolEach(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		group := cp.NewResultGroup[int](t.Context(), newPool(7))
		want := poolUpTo(1000)
		slices.Reverse(want)
		for _, n := range want {
			group.Go(poolAfter(n, nil))
		}
		results, err := group.Wait()
		assert.NoError(t, err)
		assert.Equal(t, want, results)
	})
}

func TestGroupResultsAreZeroForFailedAndSkippedTasks(t *testing.T) {
	poolEach(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		group := cp.NewResultGroup[int](t.Context(), newPool(1))
		group.Go(poolAfter(1, nil))
		group.Go(poolAfter(2, poolErrTask))
		group.Go(poolAfter(3, nil))
		results, err := group.Wait()
		assert.Same(t, poolErrTask, err)
		assert.Equal(t, []int{1, 0, 0}, results)
	})
}

func TestGroupKeepsAPlaceForARefusedGoButNotTryGo(t *testing.T) {
	poolEach(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		p := newPool(1, cp.WithQueueSize(0))
		group := cp.NewResultGroup[int](t.Context(), p)
		group.Go(poolAfter(1, nil))
		assert.ErrorIs(t, group.TryGo(poolAfter(2, nil)), cp.ErrQueueFull)
		assert.NoError(t, group.Context().Err())
		group.Go(poolAfter(3, nil))

		p.StopAndWait()
		group.Go(poolAfter(4, nil))
		results, err := group.Wait()
		assert.ErrorIs(t, err, cp.ErrPoolStopped)
		assert.Equal(t, []int{1, 3, 0}, results)
	})
}

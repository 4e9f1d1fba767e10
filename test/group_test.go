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
	eachPair(t, poolKinds, groupKinds, func(t *testing.T, newPool poolMaker, newGroup groupMaker) {
		group, gate := newGroup(t.Context(), newPool(2)), newGate(t)
		require.NoError(t, group.Wait(), "an empty group")
		for id := range 5 {
			group.Go(gate.job(id))
		}

		waiters := []*pendingCall{startCall(group.Wait), startCall(group.Wait)}
		for range 5 {
			require.False(t, waiters[0].returned())
			gate.release()
		}
		assert.NoError(t, waiters[0].wait())
		assert.NoError(t, waiters[1].wait())
	})
}

// A groupEnding ends a group early, and returns the error that it must give.
type groupEnding func(g anyGroup, p *cp.Pool, cancel context.CancelCauseFunc) error

var groupEndings = map[string]groupEnding{
	"Stop": func(g anyGroup, _ *cp.Pool, _ context.CancelCauseFunc) error {
		g.Stop()
		return cp.ErrGroupStopped
	},
	"context": func(_ anyGroup, _ *cp.Pool, cancel context.CancelCauseFunc) error {
		cancel(errCause)
		return errCause
	},
	"refused Go": func(g anyGroup, p *cp.Pool, _ context.CancelCauseFunc) error {
		p.Stop()
		g.Go(succeedingJob)
		return cp.ErrPoolStopped
	},
	"abort": func(_ anyGroup, p *cp.Pool, _ context.CancelCauseFunc) error {
		_ = p.Shutdown(endedContext())
		return cp.ErrPoolStopped
	},
}

func TestGroupEndedEarlySkipsCancelsAndAwaits(t *testing.T) {
	eachPair(t, poolKinds, groupEndings, func(t *testing.T, newPool poolMaker, end groupEnding) {
		for name, newGroup := range groupKinds {
			ctx, cancel := context.WithCancelCause(t.Context())
			p, cleanUp := newPool(1), newGate(t)
			group := newGroup(ctx, p)
			group.Go(func(ctx context.Context) error {
				defer cleanUp.hold(0)
				return waitingJob(ctx)
			})
			group.Go(forbiddenJob(t))
			waiter := startCall(group.Wait)

			want := end(group, p, cancel)
			assert.Len(t, cleanUp.started.atRest(), 1, name)
			assert.ErrorIs(t, context.Cause(group.Context()), want, name)
			assert.Zero(t, p.Stats().Waiting, name)
			assert.False(t, waiter.returned(), name)

			cleanUp.open()
			assert.ErrorIs(t, waiter.wait(), want, name)
			group.Go(forbiddenJob(t))
			assert.ErrorIs(t, group.TryGo(forbiddenJob(t)), want, name)
			assert.ErrorIs(t, group.Wait(), want, name)
		}
	})
}

func TestGroupReportsTheFirstErrorNotItsEchoes(t *testing.T) {
	eachPair(t, poolKinds, groupKinds, func(t *testing.T, newPool poolMaker, newGroup groupMaker) {
		group := newGroup(t.Context(), newPool(3))
		group.Go(waitingJob)
		group.Go(waitingJob)
		group.Go(func(context.Context) error {
			time.Sleep(time.Second)
			return errTask
		})
		group.Go(forbiddenJob(t))

		assert.Same(t, errTask, group.Wait())
		assert.Same(t, errTask, context.Cause(group.Context()))
	})
}

func TestGroupFailureLeavesOtherWorkAlone(t *testing.T) {
	eachPair(t, poolKindsAndSerial, groupKinds, func(t *testing.T, newPool poolMaker, newGroup groupMaker) {
		p := newPool(1)
		failing, other := newGroup(t.Context(), p), newGroup(t.Context(), p)
		failing.Go(failingJob)
		other.Go(succeedingJob)
		failing.Go(forbiddenJob(t))

		assert.Same(t, errTask, failing.Wait())
		assert.NoError(t, other.Wait())
		assert.EqualValues(t, 1, p.Stats().Succeeded)
	})
}

func TestGroupOnAnEndedContextRunsNothing(t *testing.T) {
	eachPair(t, poolKindsAndSerial, groupKinds, func(t *testing.T, newPool poolMaker, newGroup groupMaker) {
		p := newPool(1)
		group := newGroup(endedContext(), p)
		group.Go(forbiddenJob(t))
		assert.Same(t, errCause, group.Wait())
		assert.Equal(t, cp.Stats{Rejected: 1}, countsOf(p))
	})
}

func TestGroupFailureWakesItsBlockedGo(t *testing.T) {
	eachPair(t, poolKinds, groupKinds, func(t *testing.T, newPool poolMaker, newGroup groupMaker) {
		group := newGroup(t.Context(), newPool(1, cp.WithQueueSize(0)))
		group.Go(func(context.Context) error {
			time.Sleep(time.Second)
			return errTask
		})
		group.Go(forbiddenJob(t))
		assert.Same(t, errTask, group.Wait())
	})
}

func TestGroupTasksMayAddTasks(t *testing.T) {
	eachPair(t, poolKindsAndSerial, groupKinds, func(t *testing.T, newPool poolMaker, newGroup groupMaker) {
		group := newGroup(t.Context(), newPool(2, cp.WithQueueSize(0)))
		var visited atomic.Int32
		var visit func(depth int) jobFunc
		visit = func(depth int) jobFunc {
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
	eachPair(t, poolKindsAndSerial, groupKinds, func(t *testing.T, newPool poolMaker, newGroup groupMaker) {
		ctx, cancel := context.WithCancelCause(t.Context())
		group := newGroup(ctx, newPool(1))
		var given context.Context
		group.Go(func(ctx context.Context) error {
			given = ctx
			return nil
		})
		require.NoError(t, group.Wait())
		assert.False(t, isClosed(given.Done()), "success never cancels")
		assert.False(t, isClosed(group.Context().Done()), "success never cancels")

		time.AfterFunc(time.Second, func() { cancel(errCause) })
		group.Go(waitingJob)
		assert.Same(t, errCause, group.Wait(), "the caller's context still counts")
	})
}

func TestGroupRaisesAPanicInWait(t *testing.T) {
	eachPair(t, poolKindsAndSerial, groupKinds, func(t *testing.T, newPool poolMaker, newGroup groupMaker) {
		var handled journal[*cp.PanicError]
		group := newGroup(t.Context(), newPool(1, cp.WithPanicHandler(handled.add)))
		group.Go(panickingJob)
		group.Go(forbiddenJob(t))
		require.Len(t, handled.atRest(), 1, "handled before anyone waits")
		assert.Error(t, group.Context().Err())

		raised := raisedBy(t, group.Wait)
		assert.Equal(t, "boom", raised.Value)
		assert.Contains(t, string(raised.Stack), "panickingJob")
		assert.Equal(t, []*cp.PanicError{raised}, handled.atRest())
	})
}

func TestGroupErrorDoesNotHideALaterPanic(t *testing.T) {
	eachPair(t, poolKinds, groupKinds, func(t *testing.T, newPool poolMaker, newGroup groupMaker) {
		group := newGroup(t.Context(), newPool(2, quietPanics()))
		group.Go(func(ctx context.Context) error {
			<-ctx.Done()
			return exitingJob(ctx)
		})
		synctest.Wait()
		group.Go(failingJob)
		assert.ErrorIs(t, raisedBy(t, group.Wait), cp.ErrGoexit)
	})
}

// returnsAfter makes a task that returns n after n seconds.
func returnsAfter(n int, err error) func(context.Context) (int, error) {
	return func(context.Context) (int, error) {
		time.Sleep(time.Duration(n) * time.Second)
		return n, err
	}
}

func TestGroupResultsComeInSubmissionOrder(t *testing.T) {
	eachCase(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		group := cp.NewResultGroup[int](t.Context(), newPool(7))
		want := upTo(1000)
		slices.Reverse(want)
		for _, n := range want {
			group.Go(returnsAfter(n, nil))
		}
		results, err := group.Wait()
		assert.NoError(t, err)
		assert.Equal(t, want, results)
	})
}

func TestGroupResultsAreZeroForFailedAndSkippedTasks(t *testing.T) {
	eachCase(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		group := cp.NewResultGroup[int](t.Context(), newPool(1))
		group.Go(returnsAfter(1, nil))
		group.Go(returnsAfter(2, errTask))
		group.Go(returnsAfter(3, nil))
		results, err := group.Wait()
		assert.Same(t, errTask, err)
		assert.Equal(t, []int{1, 0, 0}, results)
	})
}

func TestGroupKeepsAPlaceForARefusedGoButNotTryGo(t *testing.T) {
	eachCase(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		p := newPool(1, cp.WithQueueSize(0))
		group := cp.NewResultGroup[int](t.Context(), p)
		group.Go(returnsAfter(1, nil))
		assert.ErrorIs(t, group.TryGo(returnsAfter(2, nil)), cp.ErrQueueFull)
		assert.NoError(t, group.Context().Err())
		group.Go(returnsAfter(3, nil))

		p.StopAndWait()
		group.Go(returnsAfter(4, nil))
		results, err := group.Wait()
		assert.ErrorIs(t, err, cp.ErrPoolStopped)
		assert.Equal(t, []int{1, 3, 0}, results)
	})
}

func TestGroupWaitAwaitsAGoThatIsBlockedOnTheQueue(t *testing.T) {
	eachCase(t, groupKinds, func(t *testing.T, newGroup groupMaker) {
		group := newGroup(t.Context(), fullPool(t))
		go group.Go(failingJob)
		synctest.Wait()
		assert.Same(t, errTask, group.Wait())
	})
}

func TestGroupWaitAndABlockedGoEndWithTheCallersContext(t *testing.T) {
	eachCase(t, groupKinds, func(t *testing.T, newGroup groupMaker) {
		ctx, cancel := context.WithCancelCause(t.Context())
		group := newGroup(ctx, fullPool(t))
		blocked := startCall(func() error {
			group.Go(forbiddenJob(t))
			return nil
		})
		waiter := startCall(group.Wait)
		assert.False(t, waiter.returned())

		cancel(errCause)
		assert.True(t, blocked.returned())
		assert.Same(t, errCause, waiter.wait())
	})
}

func TestGroupGivesEachRoundItsOwnResults(t *testing.T) {
	eachCase(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		group := cp.NewResultGroup[int](t.Context(), newPool(2))
		rounds := [][]int{{1}, {3, 2}, {4}}
		var got [][]int
		for _, round := range rounds {
			for _, n := range round {
				group.Go(returnsAfter(n, nil))
			}
			results, err := group.Wait()
			require.NoError(t, err)
			got = append(got, results)

			again, err := group.Wait()
			require.NoError(t, err)
			assert.Equal(t, round, again, "only Go begins a round")
		}
		assert.Equal(t, rounds, got, "a later round leaves earlier results alone")
	})
}

func TestGroupBeginsNoRoundAfterAFailure(t *testing.T) {
	eachCase(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		group := cp.NewResultGroup[int](t.Context(), newPool(1))
		group.Go(returnsAfter(1, nil))
		_, err := group.Wait()
		require.NoError(t, err)

		group.Go(returnsAfter(2, nil))
		group.Go(returnsAfter(3, errTask))
		_, err = group.Wait()
		require.Same(t, errTask, err)

		group.Go(returnsAfter(4, nil))
		results, err := group.Wait()
		assert.Same(t, errTask, err)
		assert.Equal(t, []int{2, 0, 0}, results)
	})
}

func TestGroupThatHasFailedRunsNothingWhileATaskIsBackFromBlocking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := cp.NewPool(1)
		group := p.NewGroup(context.Background())
		group.Go(func(context.Context) error { return cp.Sleep(context.Background(), time.Second) })
		gate := occupy(t, p, 1)
		time.Sleep(2 * time.Second)
		group.Stop()

		err := group.TryGo(forbiddenJob(t))
		gate.open()

		assert.ErrorIs(t, err, cp.ErrGroupStopped)
		assert.ErrorIs(t, group.Wait(), cp.ErrGroupStopped)
	})
}

func TestGroupGivesEachOfTwoWaitersARoundsResults(t *testing.T) {
	one := func(context.Context) (int, error) { return 1, nil }
	p := cp.NewPool(2)
	for end := time.Now().Add(2 * time.Second); time.Now().Before(end); {
		group := cp.NewResultGroup[int](context.Background(), p)
		group.Go(one)
		other := make(chan []int)
		go func() {
			results, _ := group.Wait()
			other <- results
		}()
		_, _ = group.Wait()
		group.Go(one)
		_, _ = group.Wait()
		require.NotEmpty(t, <-other)
	}
}

func TestResultGroupHasAPlaceForATaskThatWasRefusedWhileItWaitedForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := cp.NewPool(1, cp.WithQueueSize(0))
		g := cp.NewResultGroup[int](t.Context(), p)
		task := func(context.Context) (int, error) { time.Sleep(time.Hour); return 7, nil }
		g.Go(task)
		go g.Go(task)
		synctest.Wait()
		p.Stop()
		results, err := g.Wait()
		assert.ErrorIs(t, err, cp.ErrPoolStopped)
		assert.Equal(t, []int{7, 0}, results)
	})
}

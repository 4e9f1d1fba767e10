package claypoole_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
)

// firstAndRest returns a body that calls first in the task that starts first, and rest in the others.
func firstAndRest(first, rest func(context.Context)) func(context.Context) {
	var begun atomic.Bool
	return func(ctx context.Context) {
		if begun.Swap(true) {
			rest(ctx)
		} else {
			first(ctx)
		}
	}
}

func holdSlotFor(d time.Duration) func(context.Context) {
	return func(context.Context) { time.Sleep(d) }
}

// assertSlotsIntact checks that an idle pool runs size tasks at once, no more and no fewer.
func assertSlotsIntact(t *testing.T, p *cp.Pool, size int) {
	t.Helper()
	var running gauge
	assert.NoError(t, byGroup(p, size+2, func(int) { running.work() }))
	assert.Equal(t, size, running.peak(), "slots")
}

func TestBlockingLetsAnotherTaskUseTheSlot(t *testing.T) {
	eachPair(t, shapedWays, poolKinds, func(t *testing.T, way shapedWay, newPool poolMaker) {
		began := time.Now()
		assert.NoError(t, way(newPool(1), 2, func(ctx context.Context) {
			assert.Same(t, errTask, cp.Blocking(ctx, func() error {
				time.Sleep(time.Second)
				return errTask
			}))
			assert.NoError(t, cp.Sleep(ctx, time.Minute))
		}))
		assert.Equal(t, time.Second+time.Minute, time.Since(began))
	})
}

func TestBlockingInASubpoolFreesTheParentsSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		parent, began := cp.NewPool(1), time.Now()
		sleeper := mustSubmit(t, parent.NewSubpool(1), func(ctx context.Context) error { return cp.Sleep(ctx, time.Hour) })
		synctest.Wait()
		assert.NoError(t, mustSubmit(t, parent, succeedingJob).Wait())
		assert.Zero(t, time.Since(began))
		assert.NoError(t, sleeper.Wait())
	})
}

func TestBlockingTakesASlotAgainBeforeItReturns(t *testing.T) {
	eachPair(t, shapedWays, poolKinds, func(t *testing.T, way shapedWay, newPool poolMaker) {
		var running gauge
		p := newPool(2)
		assert.NoError(t, way(p, 12, func(ctx context.Context) {
			running.work()
			assert.NoError(t, cp.Sleep(ctx, 1500*time.Microsecond))
			running.work()
		}))
		assert.Equal(t, 2, running.peak())
		assertSlotsIntact(t, p, 2)
	})
}

func TestBlockingResumesAheadOfTasksThatHaveNotStarted(t *testing.T) {
	eachCase(t, shapedWays, func(t *testing.T, way shapedWay) {
		began := time.Now()
		assert.NoError(t, way(cp.NewPool(1), 5, firstAndRest(func(ctx context.Context) {
			assert.NoError(t, cp.Sleep(ctx, time.Second))
			assert.Equal(t, time.Minute, time.Since(began), "as the task that took its slot ends")
		}, holdSlotFor(time.Minute))))
	})
}

func TestBlockingResumesAheadOfAHigherPriority(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := cp.NewPool(1), time.Now()
		sleeper := mustSubmit(t, p, func(ctx context.Context) error { return cp.Sleep(ctx, time.Second) })
		synctest.Wait()
		for range 2 {
			require.NoError(t, p.WithPriority(9).Go(func() { time.Sleep(time.Minute) }))
		}
		assert.NoError(t, sleeper.Wait())
		assert.Equal(t, time.Minute, time.Since(began))
		p.StopAndWait()
	})
}

func TestBlockingWaitsForNoSlotOnceItsContextHasEnded(t *testing.T) {
	waits := map[string]func(context.Context, *testing.T){
		"during the wait": func(ctx context.Context, t *testing.T) {
			assert.Same(t, errCause, cp.Sleep(ctx, time.Hour))
		},
		"after the wait": func(ctx context.Context, t *testing.T) {
			assert.Same(t, errTask, cp.Blocking(ctx, func() error {
				time.Sleep(time.Second)
				return errTask
			}))
		},
	}
	eachPair(t, shapedWays, waits, func(t *testing.T, way shapedWay, wait func(context.Context, *testing.T)) {
		p, began := cp.NewPool(1), time.Now()
		assert.NoError(t, way(p, 2, firstAndRest(func(ctx context.Context) {
			ctx, cancel := context.WithTimeoutCause(ctx, 2*time.Second, errCause)
			defer cancel()
			wait(ctx, t)
			assert.Equal(t, 2*time.Second, time.Since(began))
		}, holdSlotFor(time.Minute))))
		assertSlotsIntact(t, p, 1)
	})
}

func TestBlockingKeepsTheTasksKey(t *testing.T) {
	eachShaped(t, takesSingles, func(t *testing.T, s *trial) {
		s.assertComplete(3, s.run(4, s.items(3), sleepOffSlot(time.Second), cp.LimitBy(sameKey, 1)))
		assert.Equal(t, 1, s.running.peak())
	})
}

func TestBlockingOutsideATaskOnlyWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		assert.Same(t, errTask, cp.Blocking(t.Context(), func() error { return errTask }))
		assert.Same(t, errCause, cp.Sleep(endedContext(), time.Hour))
		assert.NoError(t, cp.Sleep(t.Context(), 0))
		assert.NoError(t, cp.Sleep(t.Context(), -time.Hour))
		assert.NoError(t, cp.Sleep(t.Context(), time.Second))
		assert.Equal(t, time.Second, time.Since(began))
	})
}

func TestBlockingOnAnotherGoroutineLeavesTheTaskItsSlot(t *testing.T) {
	eachCase(t, shapedWays, func(t *testing.T, way shapedWay) {
		began := time.Now()
		assert.NoError(t, way(cp.NewPool(1), 2, func(ctx context.Context) {
			slept := make(chan error)
			go func() { slept <- cp.Sleep(ctx, time.Second) }()
			assert.NoError(t, <-slept)
		}))
		assert.Equal(t, 2*time.Second, time.Since(began))
	})
}

func TestBlockingWithinItselfOnlyWaits(t *testing.T) {
	eachCase(t, shapedWays, func(t *testing.T, way shapedWay) {
		var running gauge
		p, began := cp.NewPool(1), time.Now()
		assert.NoError(t, way(p, 3, firstAndRest(func(ctx context.Context) {
			assert.NoError(t, cp.Blocking(ctx, func() error {
				err := cp.Sleep(ctx, time.Second)
				assert.Equal(t, time.Second, time.Since(began), "the inner call waits for no slot")
				return err
			}))
			running.work()
		}, func(context.Context) {
			running.enter()
			defer running.leave()
			time.Sleep(time.Minute)
		})))
		assert.Equal(t, 1, running.peak())
		assertSlotsIntact(t, p, 1)
	})
}

func TestBlockingOnSerialOnlyWaits(t *testing.T) {
	eachCase(t, shapedWays, func(t *testing.T, way shapedWay) {
		caller, began := goroutineName(), time.Now()
		assert.NoError(t, way(cp.Serial(), 3, func(ctx context.Context) {
			assert.NoError(t, cp.Sleep(ctx, time.Second))
			assert.Equal(t, caller, goroutineName())
		}))
		assert.Equal(t, 3*time.Second, time.Since(began))
	})
}

func TestBlockingLetsATaskWaitInAnyWayForItsOwnPool(t *testing.T) {
	eachCase(t, shapedWays, func(t *testing.T, way shapedWay) {
		p := cp.NewPool(1)
		assert.NoError(t, way(p, 3, func(ctx context.Context) {
			assert.NoError(t, cp.Blocking(ctx, func() error {
				elsewhere := make(chan error)
				go func() { elsewhere <- inTask(p, func() error { return nil }) }()
				return <-elsewhere
			}))
		}))
	})
}

func TestBlockingWorksInNestedWork(t *testing.T) {
	eachCase(t, shapedNestingWays(), func(t *testing.T, way shapedWay) {
		var slept atomic.Int32
		p := cp.NewPool(1)
		assert.NoError(t, way(p, 2, func(context.Context) {
			assert.NoError(t, way(p, 3, func(ctx context.Context) {
				assert.NoError(t, cp.Sleep(ctx, time.Second))
				slept.Add(1)
			}))
		}))
		assert.EqualValues(t, 2*3, slept.Load())
		assertSlotsIntact(t, p, 1)
	})
}

func TestBlockingThatCrashesLeavesThePoolItsSlots(t *testing.T) {
	crashes := map[string]work[int]{"panic": panickingTask, "Goexit": exitingTask}
	eachShapedCase(t, crashes, anyVariant, func(t *testing.T, s *trial, crash work[int]) {
		p := s.newPool(2)
		task := func(ctx context.Context, i int) (int, error) {
			return i, cp.Blocking(ctx, func() error {
				_, err := delayed(time.Second, crash)(ctx, i)
				return err
			})
		}
		r := readAll(s.start(p, s.items(4), onItem(0, task, delayed(time.Minute, echoTask))))
		assert.IsType(t, &cp.PanicError{}, r.panicked)
		assertSlotsIntact(t, p, 2)
	})
}

func TestSleepIsCutShortByAnyEnding(t *testing.T) {
	eachShapedEnding(t, hasError, func(t *testing.T, s *trial, cut shapedCut) {
		r := cut(2, s.items(10), sleepOffSlot(time.Hour), s.hooks()...)
		assert.Less(t, s.elapsed(), 2*time.Second)
		s.assertOver()
		s.assertAccounted(r.values.all())
	})
}

func TestSleepIsAwaitedByAGracefulStop(t *testing.T) {
	eachCase(t, shapedWays, func(t *testing.T, way shapedWay) {
		p, began := cp.NewPool(1), time.Now()
		call := startCall(func() error {
			return way(p, 2, func(ctx context.Context) { assert.NoError(t, cp.Sleep(ctx, time.Hour)) })
		})
		stats := p.Stats()
		assert.EqualValues(t, 2, stats.Submitted)
		assert.Equal(t, 2, stats.Running+stats.Waiting, "a sleeping task is still counted")
		p.StopAndWait()
		assert.Equal(t, time.Hour, time.Since(began))
		assert.NoError(t, call.wait())
	})
}

func TestSleepIsCutShortByAnAbort(t *testing.T) {
	eachCase(t, cancellableOffers, func(t *testing.T, offer offerForm) {
		p := cp.NewPool(1)
		var woken journal[error]
		require.NoError(t, offer(t.Context(), p, func(ctx context.Context) error {
			woken.add(cp.Sleep(ctx, time.Hour))
			return nil
		}))
		synctest.Wait()
		occupy(t, p, 1)
		assert.Error(t, p.Shutdown(endedContext()))
		require.Len(t, woken.atRest(), 1)
		assert.ErrorIs(t, woken.all()[0], cp.ErrPoolStopped)
	})
}

func TestSleepIsFiveTimesAsFastAsHoldingTheSlot(t *testing.T) {
	const size, n, backOff = 8, 2000, 30 * time.Second
	compare := func(t *testing.T, run func(work[int]) error) {
		timeWith := func(wait work[int]) time.Duration {
			began := time.Now()
			require.NoError(t, run(func(ctx context.Context, i int) (int, error) {
				if i%5 == 0 {
					if _, err := wait(ctx, i); err != nil {
						return i, err
					}
				}
				return secondTask(ctx, i)
			}))
			return time.Since(began)
		}
		holding, sleeping := timeWith(delayed(backOff, echoTask)), timeWith(sleepOffSlot(backOff))
		ratio := float64(holding) / float64(sleeping)
		t.Logf("%v holding the slot, %v with Sleep: %.2f times as fast", holding, sleeping, ratio)
		assert.GreaterOrEqual(t, ratio, 5.0)
	}
	eachShaped(t, runsAhead|hasFallibleSource, func(t *testing.T, s *trial) {
		compare(t, func(task work[int]) error { return s.run(size, s.items(n), task).failure() })
	})
	eachCase(t, shapedSlices, func(t *testing.T, form shapedSlice) {
		compare(t, func(task work[int]) error {
			_, err := form(t.Context(), cp.NewPool(size), n, task)
			return err
		})
	})
}

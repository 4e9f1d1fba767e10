package claypoole_test

import (
	"context"
	"iter"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

func sleepingJob(d time.Duration) func(context.Context) error {
	return func(ctx context.Context) error { return cp.Sleep(ctx, d) }
}

func TestWaitersForOneSleepingTaskGoOnWithinTheLimit(t *testing.T) {
	eachCase(t, shapedWays, func(t *testing.T, way shapedWay) {
		var running gauge
		p := cp.NewPool(2)
		token := mustSubmit(t, p, sleepingJob(time.Second))
		assert.NoError(t, way(p, 30, func(context.Context) {
			assert.NoError(t, token.Wait())
			running.work()
		}))
		assert.Equal(t, 2, running.peak())
		assertSlotsIntact(t, p, 2)
	})
}

func TestWaitersForSleepingTasksAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var begun gauge
		p := cp.NewPool(2)
		assert.NoError(t, cp.PRangeErr(t.Context(), p, 2000, func(ctx context.Context, _ int) error {
			begun.enter()
			defer begun.leave()
			return submitAndWait(ctx, p, sleepingJob(time.Second))
		}))
		assert.LessOrEqual(t, begun.peak(), 256+2)
	})
}

func TestWaitersForSleepingTasksKeepTheLimitOfTheirSubpool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running gauge
		p := cp.NewPool(4)
		assert.NoError(t, cp.PRangeErr(t.Context(), p.NewSubpool(1), 6, func(ctx context.Context, _ int) error {
			defer running.work()
			return submitAndWait(ctx, p, sleepingJob(time.Second))
		}))
		assert.Equal(t, 1, running.peak())
	})
}

func TestWaiterForASleepingTaskGetsItsSlotAheadOfOtherSleepers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := cp.NewPool(1), time.Now()
		runInTask(t, p, func() {
			for _, err := range cp.UPMapErr(t.Context(), p, func(ctx context.Context, i int) (int, error) {
				err := cp.Sleep(ctx, time.Duration(1+i)*time.Second)
				if i == 0 {
					time.Sleep(time.Minute)
				} else {
					<-ctx.Done()
				}
				return i, err
			}, cpiter.Range(3)) {
				assert.NoError(t, err)
				break
			}
		})
		assert.Equal(t, time.Minute+time.Second, time.Since(began))
	})
}

func TestWaiterForSleepingTasksObeysItsDeadlineOnAFullPool(t *testing.T) {
	eachCase(t, callForms, func(t *testing.T, form callForm) {
		p, began := cp.NewPool(1), time.Now()
		runInTask(t, p, func() {
			require.NoError(t, p.Go(func() { time.Sleep(time.Hour) }))
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			assert.ErrorIs(t, form(ctx, p, 1, sleepOffSlot(time.Minute)), context.DeadlineExceeded)
			assert.Equal(t, time.Second, time.Since(began))
		})
		assertSlotsIntact(t, p, 1)
	})
}

func TestWaiterForSleepingTasksGoesOnWhenNoTaskHasEndedItsWait(t *testing.T) {
	const soon = 10 * time.Millisecond
	sleepers := func(ctx context.Context, p *cp.Pool) iter.Seq2[int, error] {
		return cp.PMapErr(ctx, p, func(ctx context.Context, i int) (int, error) {
			return i, cp.Sleep(ctx, time.Duration(i)*time.Hour)
		}, cpiter.Range(2))
	}
	late := func(yield func(int, error) bool) {
		time.Sleep(soon)
		yield(0, assert.AnError)
	}
	eachCase(t, map[string]func(context.Context, *cp.Pool, func()){
		"the timer of a batch": func(ctx context.Context, p *cp.Pool, then func()) {
			for _, err := range cpiter.BatchErr(sleepers(ctx, p), 10, soon) {
				assert.NoError(t, err)
				then()
				break
			}
		},
		"another source of Merge": func(ctx context.Context, p *cp.Pool, then func()) {
			for _, err := range cpiter.MergeErr([]iter.Seq2[int, error]{sleepers(ctx, p), late}) {
				if err != nil {
					then()
					break
				}
			}
		},
		"a map on another pool": func(ctx context.Context, p *cp.Pool, then func()) {
			for _, err := range cp.PMapErr(ctx, cp.NewPool(1), func(context.Context, int) (int, error) {
				time.Sleep(soon)
				return 0, nil
			}, sleepers(ctx, p)) {
				assert.NoError(t, err)
				then()
				break
			}
		},
	}, func(t *testing.T, wait func(context.Context, *cp.Pool, func())) {
		p, began := cp.NewPool(1), time.Now()
		var waited time.Duration
		time.AfterFunc(soon/2, func() { assert.NoError(t, p.Go(func() { time.Sleep(time.Minute) })) })
		runInTask(t, p, func() { wait(t.Context(), p, func() { waited = time.Since(began) }) })
		assert.Equal(t, soon, waited)
		assertSlotsIntact(t, p, 1)
	})
}

func TestLoopsOverSleepingTasksKeepTheLimitOfTheirSubpool(t *testing.T) {
	eachCase(t, callForms, func(t *testing.T, form callForm) {
		var running gauge
		p := cp.NewPool(4)
		assert.NoError(t, cp.PRangeErr(t.Context(), p.NewSubpool(1), 6, func(ctx context.Context, _ int) error {
			defer running.work()
			return form(ctx, p, 1, sleepOffSlot(time.Second))
		}))
		assert.Equal(t, 1, running.peak())
	})
}

func TestLoopThatWaitsForASlotOfItsSubpoolObeysItsCancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := cp.NewPool(2), time.Now()
		sub := p.NewSubpool(1)
		task := mustSubmit(t, sub, func(ctx context.Context) error {
			require.NoError(t, sub.Go(func() { time.Sleep(time.Hour) }))
			_, err := cpiter.Collect(cp.PMapErr(ctx, p, func(ctx context.Context, i int) (int, error) {
				return i, cp.Sleep(ctx, time.Second+time.Duration(i)*time.Hour)
			}, cpiter.Range(2)))
			return err
		})
		time.AfterFunc(time.Minute, task.Cancel)
		assert.ErrorIs(t, task.Wait(), context.Canceled)
		assert.Equal(t, time.Minute, time.Since(began))
		sub.StopAndWait()
		assertSlotsIntact(t, p, 2)
	})
}

func TestParkedWaiterForAFutureThatNeverStartsObeysItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := cp.NewPool(1), time.Now()
		task := mustSubmit(t, p, func(ctx context.Context) error {
			first, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			assert.ErrorIs(t, cp.Sleep(first, time.Minute), context.DeadlineExceeded)
			second, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			return submitAndWait(second, p, forbiddenJob(t))
		})
		require.NoError(t, p.Go(func() { time.Sleep(time.Hour) }))
		assert.ErrorIs(t, task.Wait(), context.DeadlineExceeded)
		assert.Equal(t, 2*time.Second, time.Since(began))
		p.StopAndWait()
	})
}

func TestWaiterKeepsTheLimitOfItsSubpoolAfterAnotherTaskWentOverTheSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := cp.NewPool(1)
		g := p.NewGroup(t.Context())
		g.Go(func(ctx context.Context) error {
			short, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			assert.ErrorIs(t, cp.Sleep(short, time.Hour), context.DeadlineExceeded)
			return nil
		})
		require.NoError(t, p.Go(func() { time.Sleep(time.Minute) }))
		require.NoError(t, g.Wait())
		p.Resize(4)

		var running gauge
		sub := p.NewSubpool(1)
		mustSubmit(t, sub, func(context.Context) error {
			defer running.work()
			g.Go(sleepingJob(time.Second))
			return g.Wait()
		})
		require.NoError(t, sub.Go(func() {
			running.enter()
			defer running.leave()
			time.Sleep(time.Minute)
		}))
		p.StopAndWait()
		assert.Equal(t, 1, running.peak())
	})
}

// oneSleeper returns a source of one item, which ends at the given time, and a task that sleeps.
func oneSleeper(end time.Duration) (iter.Seq[int], func(context.Context, int) (int, error)) {
	return func(yield func(int) bool) {
		if yield(0) {
			time.Sleep(end)
		}
	}, sleepOffSlot(time.Second)
}

func TestParkedWaiterForASubpoolGoesOnWhenASourceEndsItsWork(t *testing.T) {
	eachCase(t, map[string]func(*cp.Pool){
		"StopAndWait": (*cp.Pool).StopAndWait,
		"Shutdown":    func(p *cp.Pool) { _ = p.Shutdown(context.Background()) },
	}, func(t *testing.T, drain func(*cp.Pool)) {
		p, began := cp.NewPool(1), time.Now()
		task := mustSubmit(t, p, func(ctx context.Context) error {
			sub := p.NewSubpool(1)
			source, sleeper := oneSleeper(3 * time.Second)
			_ = cp.PMapErr(ctx, sub, sleeper, source)
			drain(sub)
			return nil
		})
		time.Sleep(2 * time.Second)
		require.NoError(t, p.Go(func() { time.Sleep(time.Hour) }))
		assert.NoError(t, task.Wait())
		assert.Equal(t, 3*time.Second, time.Since(began))
		p.StopAndWait()
	})
}

func TestParkedWaitersGoOverTheSizeInTurnOrWhenCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var wentOn journal[time.Duration]
		p, began := cp.NewPool(1), time.Now()
		for i, limit := range []time.Duration{time.Hour, time.Hour, 10 * time.Second} {
			mustSubmit(t, p, func(ctx context.Context) error {
				ctx, cancel := context.WithTimeout(ctx, limit)
				defer cancel()
				source, sleeper := oneSleeper(time.Duration(3+i) * time.Second)
				err := cp.PDoseqErr(ctx, p, source, func(ctx context.Context, i int) error { _, err := sleeper(ctx, i); return err })
				wentOn.add(time.Since(began))
				time.Sleep(time.Minute)
				return err
			})
		}
		time.Sleep(2 * time.Second)
		require.NoError(t, p.Go(func() { time.Sleep(time.Hour) }))
		p.StopAndWait()
		assert.Equal(t, []time.Duration{3 * time.Second, 10 * time.Second, time.Minute + 10*time.Second}, wentOn.all())
	})
}

func TestRefusedGuestGoesOnAsSoonAsThePoolWouldTakeIt(t *testing.T) {
	eachCase(t, map[string]func(*cp.Pool, *taskGate){
		"the excess ends": func(_ *cp.Pool, busy *taskGate) { busy.open() },
		"the pool grows":  func(p *cp.Pool, _ *taskGate) { p.Resize(2) },
	}, func(t *testing.T, change func(*cp.Pool, *taskGate)) {
		var wentOn journal[int]
		p := cp.NewPool(1)
		for i := range 2 {
			mustSubmit(t, p, func(ctx context.Context) error {
				ctx, cancel := context.WithTimeout(ctx, time.Duration(1+i)*time.Second)
				defer cancel()
				err := submitAndWait(ctx, p, sleepingJob(time.Hour))
				wentOn.add(i)
				time.Sleep(time.Hour)
				return err
			})
		}
		synctest.Wait()
		busy := occupy(t, p, 1)
		time.Sleep(time.Minute)
		assert.Equal(t, []int{0}, wentOn.atRest())

		change(p, busy)
		assert.Equal(t, []int{0, 1}, wentOn.atRest())
		busy.open()
		p.StopAndWait()
	})
}

func TestWaiterWhoseTaskHasEndedGoesAheadOfRefusedGuests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := cp.NewPool(1), time.Now()
		waiter := mustSubmit(t, p, func(ctx context.Context) error {
			return submitAndWait(ctx, p, func(ctx context.Context) error {
				defer time.Sleep(9 * time.Second)
				return cp.Sleep(ctx, time.Second)
			})
		})
		for i := range 2 {
			mustSubmit(t, p, func(ctx context.Context) error {
				ctx, cancel := context.WithTimeout(ctx, time.Duration(2+i)*time.Second)
				defer cancel()
				defer time.Sleep(time.Hour)
				return submitAndWait(ctx, p, sleepingJob(time.Hour))
			})
		}
		assert.NoError(t, waiter.Wait())
		assert.Equal(t, 10*time.Second, time.Since(began))
		p.StopAndWait()
	})
}

// The slot of the task that has ended goes back to the waiter that lent it.
func TestParkedWaiterThatSharesItsWaitWithALenderGetsTheNextFreeSlot(t *testing.T) {
	// Whoever submits the task has the first claim on it, and so is the first to be told of its end.
	eachCase(t, map[string]bool{"the lender submits": true, "the parked one submits": false}, func(t *testing.T, lenderSubmits bool) {
		p, awaited, others, future := cp.NewPool(2), newGate(t), newGate(t), make(chan taskHandle)
		shared := func(submits bool) taskHandle {
			if !submits {
				return <-future
			}
			task := mustSubmit(t, p, awaited.job(0))
			future <- task
			return task
		}
		require.NoError(t, p.Go(func() {
			time.Sleep(time.Millisecond) // until the pool is full
			assert.NoError(t, shared(lenderSubmits).Wait())
			others.hold(0)
		}))
		parked := mustSubmit(t, p, func(context.Context) error {
			task := shared(!lenderSubmits)
			time.Sleep(time.Second)
			mustSubmit(t, p, sleepingJob(time.Hour))
			return task.Wait()
		})
		time.Sleep(time.Minute)
		require.NoError(t, p.Go(others.task(1)))
		require.Equal(t, []int{1}, others.started.atRest(), "the second waiter has given its slot up")

		awaited.open()
		assert.False(t, isClosed(parked.Done()), "the pool is full")
		others.release()
		assert.True(t, isClosed(parked.Done()))
		others.open()
		time.Sleep(time.Hour)
		assertSlotsIntact(t, p, 2)
	})
}

func TestTaskInDebtToItsSubpoolServesASleeperOfTheParent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := cp.NewPool(1)
		sub := root.NewSubpool(1)
		runInTask(t, sub, func() {
			borrower := mustSubmit(t, sub, func(ctx context.Context) error { return submitAndWait(ctx, root, sleepingJob(time.Hour)) })
			cp.PDoseq(cp.NewPool(1), cpiter.Range(1), func(int) { time.Sleep(time.Second) })
			assert.NoError(t, borrower.Wait())
		})
		assertSlotsIntact(t, root, 1)
	})
}

func TestTaskThatLeftBlockingWithoutASlotRunsAGroupOnItsSubpool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := cp.NewPool(1)
		sub := root.NewSubpool(1)
		runInTask(t, sub, func() {
			require.NoError(t, root.Go(func() { time.Sleep(time.Minute) }))
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			assert.Error(t, cp.Sleep(ctx, time.Hour))
			assert.NoError(t, byGroup(sub, 2, func(int) {}))
		})
		assertSlotsIntact(t, root, 1)
	})
}

// nestTwice calls inner in a task that runs on the slot of another, on a pool of 1. If that
// hangs, the error is that of a deadline.
func nestTwice(inner func(context.Context, *cp.Pool) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	p := cp.NewPool(1)
	return cp.PRangeErr(ctx, p, 1, func(ctx context.Context, _ int) error {
		return cp.PRangeErr(ctx, p, 1, func(ctx context.Context, _ int) error { return inner(ctx, p) })
	})
}

func TestBlockingLetsANestedTaskWaitForWorkThatItBegan(t *testing.T) {
	succeed := func(context.Context) error { return nil }
	eachCase(t, map[string]func(context.Context, *cp.Pool) error{
		"Done": func(ctx context.Context, p *cp.Pool) error {
			task, err := p.Submit(ctx, succeed)
			if err != nil {
				return err
			}
			return cp.Blocking(ctx, func() error {
				<-task.Done()
				return nil
			})
		},
		"Wait": func(ctx context.Context, p *cp.Pool) error {
			g := p.NewGroup(ctx)
			g.Go(succeed)
			return cp.Blocking(ctx, g.Wait)
		},
		"PDoseqErr": func(ctx context.Context, p *cp.Pool) error {
			return cp.Blocking(ctx, func() error {
				return cp.PDoseqErr(ctx, p, cpiter.Range(3), func(context.Context, int) error { return nil })
			})
		},
	}, func(t *testing.T, inner func(context.Context, *cp.Pool) error) {
		assert.NoError(t, nestTwice(inner))
	})
}

func TestBlockingLetsANestedTaskWaitForAnyWorkOfItsPool(t *testing.T) {
	eachPair(t, shapedNestingWays(), poolKinds, func(t *testing.T, way shapedWay, newPool poolMaker) {
		p := newPool(1)
		assert.NoError(t, way(p, 2, func(context.Context) {
			assert.NoError(t, way(p, 2, func(ctx context.Context) {
				ran := make(chan struct{})
				assert.NoError(t, p.Go(func() { close(ran) }))
				assert.NoError(t, cp.Blocking(ctx, func() error {
					<-ran
					return nil
				}))
			}))
		}))
		assertSlotsIntact(t, p, 1)
	})
}

func TestBlockingLetsANestedTaskWaitInACycleOfPools(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		assert.NoError(t, nestTwice(func(ctx context.Context, p *cp.Pool) error {
			return cp.Blocking(ctx, func() error {
				return submitAndWait(ctx, cp.NewPool(1), func(ctx context.Context) error { return submitAndWait(ctx, p, succeedingJob) })
			})
		}))
	})
}

func TestBlockingInNestedWorkKeepsTheLimit(t *testing.T) {
	eachPair(t, shapedNestingWays(), poolKinds, func(t *testing.T, way shapedWay, newPool poolMaker) {
		var running gauge
		p := newPool(2)
		assert.NoError(t, way(p, 5, func(ctx context.Context) {
			running.work()
			assert.NoError(t, cp.PRangeErr(ctx, p, 3, func(ctx context.Context, _ int) error {
				defer running.work()
				return cp.Sleep(ctx, 1500*time.Microsecond)
			}))
			running.work()
		}))
		assert.Equal(t, 2, running.peak())
		assertSlotsIntact(t, p, 2)
	})
}

func TestBlockingInNestedWorkResumesOnTheSlotOfWhoeverWaitsForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := cp.NewPool(1)
		outer := mustSubmit(t, p, func(ctx context.Context) error {
			return submitAndWait(ctx, p, func(ctx context.Context) error { return cp.Sleep(ctx, time.Hour) })
		})
		synctest.Wait()
		assert.NoError(t, inTask(p, outer.Wait))
		assertSlotsIntact(t, p, 1)
	})
}

func TestBlockingInNestedWorkGoesOnDuringAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		assert.NoError(t, nestTwice(func(ctx context.Context, p *cp.Pool) error {
			defer p.Pause()()
			return cp.PRangeErr(ctx, p, 3, func(ctx context.Context, _ int) error { return cp.Sleep(ctx, time.Second) })
		}))
	})
}

func TestTaskThatLeftBlockingWithoutASlotLendsNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := cp.NewPool(1), time.Now()
		runInTask(t, p, func() {
			require.NoError(t, p.Go(func() { time.Sleep(time.Minute) }))
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			assert.Error(t, cp.Sleep(ctx, time.Hour))
			cp.PRange(p, 1, func(int) { assert.Equal(t, time.Minute, time.Since(began)) })
		})
		assertSlotsIntact(t, p, 1)
	})
}

func TestWaitForATaskInBlockingLeavesItsSlotToTheWorkThatThisNeeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, ran := cp.NewPool(1), make(chan struct{})
		blocked := mustSubmit(t, p, func(ctx context.Context) error {
			return cp.Blocking(ctx, func() error {
				<-ran
				return nil
			})
		})
		first := mustSubmit(t, p, func(context.Context) error { return blocked.Wait() })
		second := mustSubmit(t, p, func(context.Context) error { return first.Wait() })
		require.NoError(t, p.Go(func() { close(ran) }))
		assert.NoError(t, second.Wait())
		assertSlotsIntact(t, p, 1)
	})
}

func TestBlockingInNestedWorkLeavesTheSlotToTheWaitersOwnWorkFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var started journal[string]
		p := cp.NewPool(1)
		runInTask(t, p, func() {
			require.NoError(t, p.Go(func() { started.add("other") }))
			assert.NoError(t, cp.PRangeErr(t.Context(), p, 2, func(ctx context.Context, _ int) error {
				started.add("own")
				return cp.Sleep(ctx, time.Second)
			}))
		})
		assert.Equal(t, []string{"own", "own", "other"}, started.all())
	})
}

func TestOnErrorMayWaitForASleepingTaskOfItsOwnPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var handling gauge
		p := cp.NewPool(1)
		assert.NoError(t, cp.PDoseqErr(t.Context(), p, cpiter.Range(5), func(context.Context, int) error { return errTask },
			cp.OnError(func(int, *cp.ItemError) error {
				handling.enter()
				defer handling.leave()
				return submitAndWait(t.Context(), p, func(ctx context.Context) error {
					return submitAndWait(ctx, p, sleepingJob(time.Second))
				})
			})))
		assert.Equal(t, 1, handling.peak())
		assertSlotsIntact(t, p, 1)
	})
}

func TestTaskMayStopAnIdleSubpoolAndWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := cp.NewPool(2)
		sub := p.NewSubpool(1)
		runInTask(t, p, sub.StopAndWait)
		assert.True(t, sub.Stopped())
		assertSlotsIntact(t, p, 2)
	})
}

// breakWhileOneBlocks leaves a nested loop after 1 s, while another of its tasks is in wait.
func breakWhileOneBlocks(ctx context.Context, p *cp.Pool, wait func(context.Context) error) {
	for range cp.UPMapErr(ctx, p, func(ctx context.Context, i int) (int, error) { //nolint:errcheck // Any first item ends the loop.
		if i == 0 {
			return i, wait(ctx)
		}
		time.Sleep(time.Second)
		return i, nil
	}, cpiter.Range(2)) {
		break
	}
}

func TestBreakFromSleepingTasksWaitsForNoOtherWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := cp.NewPool(1)
		for range 2 {
			runInTask(t, p, func() {
				began := time.Now()
				require.NoError(t, p.Go(func() {
					for range cp.UPMap(cp.NewPool(2), func(i int) int { time.Sleep(time.Duration(1+i) * time.Millisecond); return i }, cpiter.Range(2)) {
						break
					}
					time.Sleep(time.Minute)
				}))
				breakWhileOneBlocks(t.Context(), p, func(ctx context.Context) error {
					return cp.Blocking(ctx, func() error {
						time.Sleep(5 * time.Second)
						return nil
					})
				})
				assert.Equal(t, 5*time.Second, time.Since(began))
			})
		}
		assertSlotsIntact(t, p, 1)
	})
}

func TestBreaksFromBlockedTasksPassTheSizeByAtMostTheSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running gauge
		p, until := cp.NewPool(2), time.Now().Add(time.Hour)
		assert.NoError(t, byGroup(p, 30, func(int) {
			breakWhileOneBlocks(t.Context(), p, func(ctx context.Context) error {
				return cp.Blocking(ctx, func() error {
					time.Sleep(time.Until(until))
					return nil
				})
			})
			running.work()
		}))
		assert.LessOrEqual(t, running.peak(), 2+2)
		assertSlotsIntact(t, p, 2)
	})
}

func TestSleeperResumesOnTheIdlePartOfASubpool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, slept := cp.NewPool(2), make(chan struct{})
		sub := root.NewSubpool(1)
		runInTask(t, sub, func() {
			first := mustSubmit(t, root, func(ctx context.Context) error {
				defer close(slept)
				time.Sleep(time.Second)
				return submitAndWait(ctx, sub, sleepingJob(time.Second))
			})
			second := mustSubmit(t, root, func(context.Context) error {
				<-slept
				return nil
			})
			assert.NoError(t, first.Wait())
			assert.NoError(t, second.Wait())
		})
	})
}

func TestWorkThatATaskInBlockingBeganStartsDuringAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := cp.NewPool(1)
		runInTask(t, p, func() {
			defer p.Pause()()
			begun := mustSubmit(t, p, succeedingJob)
			assert.NoError(t, cp.Blocking(t.Context(), func() error { <-begun.Done(); return nil }))
		})
	})
}

func TestSleepersDoNotKeepUpTheExcessOfOneThatWasCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := cp.NewPool(1), time.Now()
		short, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
		defer cancel()
		mustSubmit(t, p, func(context.Context) error {
			defer time.Sleep(time.Second)
			return cp.Sleep(short, time.Hour)
		})
		for range 10 {
			mustSubmit(t, p, func(ctx context.Context) error {
				defer time.Sleep(time.Second)
				return cp.Sleep(ctx, time.Second)
			})
		}
		p.StopAndWait()
		assert.Equal(t, 11500*time.Millisecond, time.Since(began))
	})
}

package claypoole_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

func TestNestedTasksThatEndOverTheSizeDoNotAddUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, other := cp.NewPool(1), cp.NewPool(1)
		var left gauge // the tasks that others have left behind in their slots
		runInTask(t, p, func() {
			cp.PRange(p, 20, func(int) {
				started := make(chan struct{})
				mustSubmit(t, p, func(context.Context) error {
					left.enter()
					defer left.leave()
					close(started)
					time.Sleep(time.Second)
					return nil
				})
				cp.PDoseq(other, cpiter.Range(1), func(int) { <-started })
			})
		})
		p.StopAndWait()
		assert.Equal(t, 1, left.peak())
	})
}

func TestNestServesWorkThatItBeganWhileItWaitsOnAnotherPool(t *testing.T) {
	type wait = func(context.Context, func(context.Context) error) error
	eachCase(t, map[string]wait{
		"PDoseqErr": func(ctx context.Context, f func(context.Context) error) error {
			return cp.PDoseqErr(ctx, cp.NewPool(1), cpiter.Range(1), func(ctx context.Context, _ int) error { return f(ctx) })
		},
		"Group": func(ctx context.Context, f func(context.Context) error) error {
			g := cp.NewPool(1).NewGroup(ctx)
			g.Go(f)
			return g.Wait()
		},
	}, func(t *testing.T, onAnotherPool wait) {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		p := cp.NewPool(1)
		assert.NoError(t, cp.PRangeErr(ctx, p, 1, func(ctx context.Context, _ int) error {
			results := cp.PMapErr(ctx, p, func(_ context.Context, i int) (int, error) { return i, nil }, cpiter.Range(3))
			return onAnotherPool(ctx, func(context.Context) error {
				_, err := cpiter.Collect(results)
				return err
			})
		}))
	})
}

func TestRecursionThroughBlockingGoesDeep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, deepest := cp.NewPool(1), 0
		var descend func(context.Context) error
		descend = func(ctx context.Context) error {
			deepest++
			if deepest == 300 {
				return nil
			}
			return cp.Blocking(ctx, mustSubmit(t, p, descend).Wait)
		}
		runInTask(t, p, func() { assert.NoError(t, mustSubmit(t, p, descend).Wait()) })
		assert.Equal(t, 300, deepest)
	})
}

func TestWaitServesTheWorkOfATaskThatIsAlreadyInBlocking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := cp.NewPool(1)
		first := mustSubmit(t, p, func(ctx context.Context) error {
			return cp.Blocking(ctx, func() error {
				time.Sleep(time.Second)
				return mustSubmit(t, p, succeedingJob).Wait()
			})
		})
		assert.NoError(t, inTask(p, func() error {
			time.Sleep(time.Minute)
			return first.Wait()
		}))
	})
}

func TestWaitServesWorkThatWasBegunInBlockingWhileTheWaiterSlept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := cp.NewPool(1)
		sleeper := func(ctx context.Context) error { return cp.Sleep(ctx, 2*time.Minute) }
		assert.NoError(t, inTask(p, func() error {
			g := p.NewGroup(t.Context())
			g.Go(func(ctx context.Context) error { return cp.Blocking(ctx, mustSubmit(t, p, sleeper).Wait) })
			assert.NoError(t, cp.Sleep(t.Context(), time.Minute))
			return g.Wait()
		}))
	})
}

func TestTaskInDebtToTheParentLendsItsPlaceInASubpool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := cp.NewPool(1)
		sub := root.NewSubpool(1)
		runInTask(t, sub, func() {
			borrower := mustSubmit(t, root, func(ctx context.Context) error {
				time.Sleep(time.Minute)
				return submitAndWait(ctx, sub, succeedingJob)
			})
			cp.PDoseq(cp.NewPool(1), cpiter.Range(1), func(int) { time.Sleep(time.Second) })
			assert.NoError(t, borrower.Wait())
		})
		assertSlotsIntact(t, root, 1)
	})
}

func TestStopAndWaitInATaskServesWorkThatIsBegunMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, ran := cp.NewPool(1), false
		runInTask(t, p, func() {
			sub := p.NewSubpool(1)
			mustSubmit(t, sub, func(context.Context) error {
				time.Sleep(time.Second)
				return sub.Go(func() { ran = true })
			})
			sub.StopAndWait()
		})
		assert.True(t, ran)
	})
}

func TestTaskHasItsSlotAgainAfterShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running gauge
		p, other := cp.NewPool(1), cp.NewPool(1)
		assert.NoError(t, other.Go(func() { time.Sleep(time.Second) }))
		runInTask(t, p, func() {
			assert.NoError(t, other.Shutdown(t.Context()))
			mustSubmit(t, p, func(context.Context) error { running.work(); return nil })
			running.work()
		})
		p.StopAndWait()
		assert.Equal(t, 1, running.peak())
	})
}

func TestSubpoolThatGainsRoomGetsItsTurnBesideAStage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := cp.NewPool(2), time.Now()
		sub := p.NewSubpool(1)
		assert.NoError(t, p.Go(func() {
			time.Sleep(time.Second)
			assert.NoError(t, submitAndWait(t.Context(), sub, func(context.Context) error {
				defer time.Sleep(time.Minute)
				return sub.Go(func() { assert.Less(t, time.Since(began), 2*time.Minute) })
			}))
			time.Sleep(time.Hour)
		}))
		cp.PRange(p, 500, func(int) { time.Sleep(7 * time.Second) })
		p.StopAndWait()
	})
}

func TestWaitersThatShareGroupsLevelByLevelCostNoMoreThanTheirNumber(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, gate := cp.NewPool(cp.Unlimited), make(chan struct{})
		held := jobOf(func(int) { <-gate }, 0)
		sub := p.NewSubpool(1)
		mustSubmit(t, sub, held)
		wait := mustSubmit(t, p, func(ctx context.Context) error { return submitAndWait(ctx, sub, held) }).Wait
		for range 50 {
			below, g := wait, p.NewGroup(t.Context())
			synctest.Wait()
			g.Go(func(context.Context) error { return below() })
			g.Go(func(context.Context) error { return below() })
			wait = g.Wait
		}
		synctest.Wait()
		close(gate)
		assert.NoError(t, wait())
	})
}

func TestReaderServesASliceFormThatItsSourceBeganOnAnIdlePool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, ctx := cp.NewPool(1), withinAnHour(t)
		results := cp.PMap(cp.NewPool(1), itself, func(yield func(int) bool) {
			assert.NoError(t, cp.PRangeErr(ctx, p, 1, func(ctx context.Context, _ int) error { return cp.Sleep(ctx, time.Second) }))
			yield(1)
		})
		synctest.Wait()
		runInTask(t, p, func() { assert.Equal(t, []int{1}, slices.Collect(results)) })
	})
}

// This test is on the real clock, since it is about a race between a driver's start and a loop's.
func TestChainThatATaskHandsToAnotherIsServedByTheOneThatReads(t *testing.T) {
	for range 5000 {
		p, reading := cp.NewPool(1), make(chan struct{})
		source := func(yield func(int) bool) {
			if yield(0) {
				<-reading
				cp.PRange(p, 1, func(int) {})
			}
		}
		task := mustSubmit(t, p, func(ctx context.Context) error {
			results := cp.PMap(p, itself, cp.PMap(p, itself, source))
			return submitAndWait(ctx, p, func(context.Context) error {
				for range results {
					close(reading)
				}
				return nil
			})
		})
		received(t, task.Done())
	}
}

func TestManyWaitersForALongLivedGroupHoldNoMoreAsItGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const waiters = 4
		p := cp.NewPool(waiters)
		g := p.NewGroup(t.Context())
		var next jobFunc
		next = jobOf(func(int) {
			time.Sleep(time.Millisecond)
			g.Go(next)
		}, 0)
		for range waiters {
			mustSubmit(t, p, func(context.Context) error {
				time.Sleep(time.Millisecond)
				g.Go(next)
				return g.Wait()
			})
		}
		time.Sleep(time.Second)
		before := heapInUse()
		time.Sleep(5 * time.Second)
		assert.Less(t, heapInUse()-before, int64(500<<10))
		g.Stop()
		p.StopAndWait()
	})
}

// A task that goes on may put its pool over its size for an instant, until a slot that runs no
// more tasks has come back. A parked task whose wait ends in that instant must keep the limit,
// and must not be left to wait for an unrelated task either.

package claypoole_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
)

// In each round, the nested work of the lenders ends at the same time as the task that the crowd waits for.
func TestParkedCrowdKeepsTheLimitBesideNestedWorkThatEnds(t *testing.T) {
	const rounds, lenders = 50, 7
	eachCase(t, callForms, func(t *testing.T, form callForm) {
		for round := range rounds {
			var running gauge
			p, end := cp.NewPool(lenders+1), time.Now().Add(time.Minute)
			awaited := mustSubmit(t, p, func(ctx context.Context) error {
				defer func() { time.Sleep(time.Until(end)) }()
				return cp.Sleep(ctx, time.Second)
			})
			for range lenders + 1 {
				mustSubmit(t, p, func(context.Context) error {
					defer running.work()
					return awaited.Wait()
				})
			}
			time.Sleep(2 * time.Second)
			for range lenders {
				mustSubmit(t, p, func(ctx context.Context) error {
					defer running.work()
					time.Sleep(time.Second) // until the pool is full
					return form(ctx, p, 1+round%2, func(_ context.Context, i int) (int, error) {
						time.Sleep(time.Until(end))
						return i, nil
					})
				})
			}
			p.StopAndWait()
			require.Equal(t, lenders+1, running.peak(), "round %d", round)
		}
	})
}

// In each round three things race: the waiter's task ends, nested maps end, and a task goes over the size for an hour.
func TestParkedWaiterGoesOnWhenABriefExcessTurnsIntoALastingOne(t *testing.T) {
	const rounds, lenders = 2000, 3
	synctest.Test(t, func(t *testing.T) {
		for range rounds {
			p, end := cp.NewPool(lenders+2), time.Now().Add(time.Minute)
			untilEnd := func(int) { time.Sleep(time.Until(end)) }
			awaited := mustSubmit(t, p, func(ctx context.Context) error {
				defer untilEnd(0)
				return cp.Sleep(ctx, time.Second)
			})
			mustSubmit(t, p, func(context.Context) error {
				assert.NoError(t, awaited.Wait())
				assert.Zero(t, time.Since(end))
				return nil
			})
			time.Sleep(2 * time.Second)
			for range lenders {
				require.NoError(t, p.Go(func() {
					time.Sleep(time.Second) // until the pool is full
					cp.PDoseq(p, slices.Values([]int{0}), untilEnd)
					time.Sleep(time.Hour)
				}))
			}
			elsewhere := mustSubmit(t, cp.NewPool(1), jobOf(untilEnd, 0))
			require.NoError(t, p.Go(func() {
				time.Sleep(time.Second)
				mustSubmit(t, p, jobOf(func(int) { time.Sleep(time.Hour) }, 0))
				assert.NoError(t, elsewhere.Wait())
				time.Sleep(time.Hour)
			}))
			p.StopAndWait()
		}
	})
}

func TestParkedWaiterGoesOnAtOnceWhenItsSlotGoesToALenderOfOtherWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := cp.NewPool(2), time.Now()
		awaited := mustSubmit(t, p, func(ctx context.Context) error {
			time.Sleep(2 * time.Second)
			return cp.Sleep(ctx, 10*time.Second)
		})
		mustSubmit(t, p, func(context.Context) error {
			defer time.Sleep(time.Hour)
			mustSubmit(t, p, jobOf(func(int) { time.Sleep(time.Hour) }, 0))
			return awaited.Wait()
		})
		time.Sleep(3 * time.Second)
		assert.NoError(t, mustSubmit(t, p, func(context.Context) error { return awaited.Wait() }).Wait())
		assert.Equal(t, 12*time.Second, time.Since(began))
		p.StopAndWait()
	})
}

func TestParkedCrowdKeepsAShrunkLimitThoughAnotherWaiterQueuesForItsSubpool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := cp.NewPool(5), time.Now()
		sub := p.NewSubpool(1)
		until := func(second int) { time.Sleep(time.Until(began.Add(time.Duration(second) * time.Second))) }
		sleeperUntil := func(second int) taskHandle {
			return mustSubmit(t, p, func(ctx context.Context) error {
				defer until(second)
				return cp.Sleep(ctx, time.Second)
			})
		}
		first, second := sleeperUntil(10), sleeperUntil(20)
		var crowd gauge
		for range 3 {
			mustSubmit(t, p, func(context.Context) error {
				err := first.Wait()
				crowd.enter()
				until(1000)
				return err
			})
		}
		mustSubmit(t, sub, func(context.Context) error { return second.Wait() })
		until(2)
		mustSubmit(t, sub, jobOf(until, 2000))
		mustSubmit(t, p, jobOf(until, 30))
		mustSubmit(t, p, jobOf(until, 2000))
		until(15)
		p.Resize(2)
		until(40)
		assert.Equal(t, 1, crowd.now())
		p.StopAndWait()
	})
}

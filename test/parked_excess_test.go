// A task that goes on may put its pool over its size for an instant, until a slot that runs no
// more tasks has come back. A parked task whose wait ends in that instant must keep the limit.

package claypoole_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
)

func TestParkedWaiterKeepsTheLimitWhenALenderHasJustTakenItsSlotBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, awaited, others, future := cp.NewPool(2), newGate(t), newGate(t), make(chan taskHandle)
		parked := mustSubmit(t, p, func(context.Context) error {
			task := <-future
			time.Sleep(time.Second)
			mustSubmit(t, p, sleepingJob(time.Hour))
			return task.Wait()
		})
		require.NoError(t, p.Go(func() {
			task := mustSubmit(t, p, awaited.job(0))
			future <- task
			assert.NoError(t, task.Wait())
			others.hold(0)
		}))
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

//go:build go1.25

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

// A poolSpyContext counts what is registered to run when it ends. The context
// package registers through its AfterFunc method.
type poolSpyContext struct {
	context.Context
	done       chan struct{}
	registered atomic.Int32
}

func poolNewSpyContext() *poolSpyContext {
	return &poolSpyContext{Context: context.Background(), done: make(chan struct{})}
}

func (c *poolSpyContext) Done() <-chan struct{} { return c.done }

func (c *poolSpyContext) AfterFunc(func()) (stop func() bool) {
	c.registered.Add(1)
	var stopped atomic.Bool
	return func() bool {
		first := !stopped.Swap(true)
		if first {
			c.registered.Add(-1)
		}
		return first
	}
}

func TestPoolTasksSeeTheCallersValuesAndDeadline(t *testing.T) {
	type key struct{}
	poolEachPair(t, poolKindsAndSerial, poolCancellableOffers, func(t *testing.T, newPool poolMaker, offer poolOffer) {
		deadline := time.Now().Add(time.Minute)
		ctx, cancel := context.WithDeadline(context.WithValue(t.Context(), key{}, "value"), deadline)
		defer cancel()

		var given poolLog[context.Context]
		require.NoError(t, offer(ctx, newPool(1), func(ctx context.Context) error {
			given.add(ctx)
			return nil
		}))
		require.Len(t, given.all(), 1)
		got, _ := given.all()[0].Deadline()
		assert.Equal(t, deadline, got)
		assert.Equal(t, "value", given.all()[0].Value(key{}))
	})
}

// poolWatching are tasks that ask for their context's Done channel, as any
// network call does.
var poolWatching = map[string]poolJob{
	"success": func(ctx context.Context) error {
		_ = ctx.Done()
		return nil
	},
	"failure": func(ctx context.Context) error {
		_ = ctx.Done()
		return poolErrTask
	},
}

func TestFutureLeavesNothingOnTheCallersContext(t *testing.T) {
	poolEachPair(t, poolKindsAndSerial, poolWatching, func(t *testing.T, newPool poolMaker, job poolJob) {
		p, spy := newPool(1), poolNewSpyContext()
		for _, submit := range poolSubmitters {
			for range 10 {
				_, err := submit(spy, p, job)
				require.NoError(t, err)
			}
		}
		synctest.Wait()
		assert.Zero(t, spy.registered.Load())
	})
}

func TestGroupLeavesNothingOnTheCallersContext(t *testing.T) {
	poolEachPair(t, poolKindsAndSerial, poolWatching, func(t *testing.T, newPool poolMaker, job poolJob) {
		p, spy := newPool(1), poolNewSpyContext()
		for name, newGroup := range poolGroupers {
			group := newGroup(spy, p)
			for range 10 {
				group.Go(job)
			}
			assert.Equal(t, job(t.Context()), group.Wait(), name)
			assert.Zero(t, spy.registered.Load(), name)
		}
	})
}

func TestPoolWorkThatNeverRanLeavesNothingOnTheCallersContext(t *testing.T) {
	poolEach(t, poolCancellableOffers, func(t *testing.T, offer poolOffer) {
		p, spy := cp.NewPool(1, cp.WithQueueSize(1)), poolNewSpyContext()
		poolOccupy(t, p, 1)
		require.NoError(t, offer(spy, p, poolNever(t)))
		blocked := poolStart(func() error { return offer(spy, p, poolNever(t)) })

		require.Error(t, p.Shutdown(poolEnded()))
		assert.ErrorIs(t, blocked.wait(), cp.ErrPoolStopped)
		synctest.Wait()
		assert.Zero(t, spy.registered.Load())
	})
}

func TestPoolThatHasStoppedLeavesNothingOnItsContext(t *testing.T) {
	poolEach(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		spy := poolNewSpyContext()
		p := newPool(1, cp.WithContext(spy))
		require.NoError(t, poolSubmit(t, p, poolSucceed).Wait())
		require.NoError(t, p.Context().Err())

		p.StopAndWait()
		synctest.Wait()
		assert.Zero(t, spy.registered.Load())
	})
}

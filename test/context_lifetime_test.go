package claypoole_test

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
)

// A firstUse is something that a program does with a task's context once the
// call is over. It gives the context to watch.
type firstUse func(*testing.T, context.Context) context.Context

var firstUses = map[string]firstUse{
	"nothing": func(_ *testing.T, ctx context.Context) context.Context { return ctx },
	"Done": func(_ *testing.T, ctx context.Context) context.Context {
		_ = ctx.Done()
		return ctx
	},
	"WithTimeout": func(t *testing.T, ctx context.Context) context.Context {
		derived, cancel := context.WithTimeout(ctx, time.Hour)
		t.Cleanup(cancel)
		return derived
	},
}

func TestContextOfAFinishedTaskObeysTheCallersDeadline(t *testing.T) {
	eachPair(t, firstUses, lenders, func(t *testing.T, use firstUse, lend lender) {
		caller, cancel := context.WithTimeoutCause(t.Context(), time.Second, errCause)
		defer cancel()
		ctx := use(t, lend.borrow(caller, t))
		time.Sleep(time.Second - time.Nanosecond)
		assert.NoError(t, ctx.Err())

		time.Sleep(time.Nanosecond)
		assert.True(t, isClosed(ctx.Done()))
		assert.Equal(t, context.DeadlineExceeded, ctx.Err())
		assert.ErrorIs(t, context.Cause(ctx), errCause)
	})
}

func TestContextOfAFinishedTaskEndsWhenTheCallerCancels(t *testing.T) {
	eachPair(t, firstUses, lenders, func(t *testing.T, use firstUse, lend lender) {
		caller, cancel := context.WithCancelCause(t.Context())
		ctx := use(t, lend.borrow(caller, t))
		cancel(errCause)
		assert.True(t, isClosed(ctx.Done()))
		assert.Equal(t, context.Canceled, ctx.Err())
		assert.ErrorIs(t, context.Cause(ctx), errCause)
	})
}

// A contextShelf keeps the context of each item's task, as a response keeps its request's.
type contextShelf struct{ byItem sync.Map }

func (shelf *contextShelf) keeping(task work[int]) work[int] {
	return func(ctx context.Context, i int) (int, error) {
		_ = ctx.Done()
		shelf.byItem.Store(i, ctx)
		return task(ctx, i)
	}
}

func (shelf *contextShelf) of(item int) context.Context {
	kept, _ := shelf.byItem.Load(item)
	return kept.(context.Context)
}

func TestContextOfADeliveredResultSurvivesAnEarlyStop(t *testing.T) {
	// Each stop happens in the body that has item 0. Item 1 ends a second later.
	type stop struct {
		second work[int]
		body   func(*cp.Pool) bool
	}
	goOn := func(*cp.Pool) bool { return true }
	for name, stop := range map[string]stop{
		"break":       {echoTask, func(*cp.Pool) bool { return false }},
		"body panics": {echoTask, func(*cp.Pool) bool { panic("body") }},
		"abort":       {echoTask, func(p *cp.Pool) bool { return p.Shutdown(endedContext()) != nil }},
		"task fails":  {failingTask, goOn},
		"task panics": {panickingTask, goOn},
	} {
		t.Run(name, func(t *testing.T) {
			eachVariant(t, hasError|hasReader, func(t *testing.T, s *trial) {
				var shelf contextShelf
				p := s.newPool(3)
				task := onItem(0, secondTask, onItem(1, delayed(2*time.Second, stop.second), lingeringTask))
				r := beginReading(s.start(p, s.items(3), shelf.keeping(task)), func(int) bool { return stop.body(p) }).wait()
				require.Equal(t, []int{0}, r.values.all())
				assert.False(t, isClosed(shelf.of(0).Done()), "the result that was delivered")
				assert.True(t, isClosed(shelf.of(2).Done()), "the task that was running")

				s.cancel(errCause)
				assert.True(t, isClosed(shelf.of(0).Done()))
				assert.Same(t, errCause, context.Cause(shelf.of(0)))
			})
		})
	}
}

func TestContextsOfEarlierResultsSurviveAFailureInAChain(t *testing.T) {
	const bad = 20
	for _, failing := range []string{"first", "second"} {
		t.Run(failing, func(t *testing.T) {
			eachVariant(t, hasError|isOrdered, func(_ *testing.T, s *trial) {
				var shelf contextShelf
				open, read := secondTask, work[int](func(_ context.Context, i int) (int, error) {
					time.Sleep(time.Minute)
					return i, shelf.of(i).Err()
				})
				if failing == "first" {
					open = onItem(bad, failingTask, open)
				} else {
					read = onItem(bad, failingTask, read)
				}
				second := s.helper("PMapErr(Seq2)")
				r := second.run(8, s.start(s.newPool(8), s.endless(), shelf.keeping(open)), read)
				second.assertDelivered(upTo(bad), r)
				second.assertEndedWith(errTask, r)
			})
		})
	}
}

func TestContextOfAFuturesResultSurvivesAnAbort(t *testing.T) {
	eachPair(t, poolAborts, submitForms, func(t *testing.T, abortable endableMaker, submit submitForm) {
		var shelf contextShelf
		p, abort := abortable(cp.NewPool, 2)
		require.NoError(t, submit.must(t, p, shelf.keeping(echoTask).on(0)).Wait())
		running := submit.must(t, p, waitingJob)
		abort()
		assert.Error(t, running.Wait())
		assert.False(t, isClosed(shelf.of(0).Done()))
	})
}

func TestContextOfAResultInASliceSurvivesAFailure(t *testing.T) {
	eachCase(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		var shelf contextShelf
		task := shelf.keeping(onItem(2, delayed(time.Second, failingTask), echoTask))
		results, err := cp.PMapSliceErr(t.Context(), newPool(3), task, upTo(3))
		require.Same(t, errTask, err)
		require.Equal(t, []int{0, 1, 0}, results)
		assert.False(t, isClosed(shelf.of(1).Done()))
	})
}

func TestContextUnderAValueOfAnotherTasksIsCollectedInABubble(t *testing.T) {
	type key struct{}
	synctest.Test(t, func(t *testing.T) {
		p := cp.NewPool(2)
		assert.NoError(t, submitAndWait(t.Context(), p, func(outer context.Context) error {
			err := submitAndWait(context.WithValue(outer, key{}, 0), p, watchingJob)
			for range 3 {
				runtime.GC()
			}
			return cmp.Or(err, outer.Err())
		}))
	})
}

func watchingJob(ctx context.Context) error {
	_ = ctx.Done()
	return nil
}

func TestContextUnderASubpoolsEndsWithTheParentThoughNobodyKeepsTheSubpool(t *testing.T) {
	own, _ := cancellable(t)
	parent := cp.NewPool(1)
	ctx := cp.NewPool(1).NewGroup(parent.NewSubpool(1, cp.WithContext(own)).Context()).Context()
	collectGarbage()
	collectGarbage()
	parent.StopAndWait()
	received(t, ctx.Done())
	assert.ErrorIs(t, context.Cause(ctx), cp.ErrPoolStopped)
}

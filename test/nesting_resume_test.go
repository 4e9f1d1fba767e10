package claypoole_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
)

func TestNestedLoopEndsAtItsFirstAnswerOrError(t *testing.T) {
	for name, c := range map[string]struct {
		needs trait
		task  work[int]
		want  error
	}{"answer": {hasReader, echoTask, nil}, "error": {anyVariant, failingTask, errTask}} {
		t.Run(name, func(t *testing.T) {
			eachVariant(t, hasError|c.needs, func(t *testing.T, s *trial) {
				for decisive := range 2 {
					if decisive > 0 && s.is(isOrdered) {
						continue // In order, an earlier item is left to finish.
					}
					s := s.another()
					p := s.newPool(2)
					task := onItem(decisive, delayed(time.Second, c.task), awaitCancel(new(journal[error])))
					assert.Equal(t, c.want, inTask(p, func() error {
						for _, err := range s.start(p, s.items(2), task).fallible() {
							return err
						}
						return errors.New("the loop gave nothing")
					}))
					assert.Equal(t, time.Second, s.elapsed())
				}
			})
		})
	}
}

func TestNestedGroupOrSliceEndsAtItsFirstError(t *testing.T) {
	for _, name := range []string{"Group", "ResultGroup", "PMapSliceErr", "PRangeErr"} {
		t.Run(name, func(t *testing.T) {
			eachCase(t, poolKinds, func(t *testing.T, newPool poolMaker) {
				for bad := range 2 {
					p, start := newPool(2), time.Now()
					task := onItem(bad, delayed(time.Second, failingTask), awaitCancel(new(journal[error])))
					assert.Same(t, errTask, inTask(p, func() error { return callForms[name](t.Context(), p, 2, task) }))
					assert.Equal(t, time.Second, time.Since(start))
				}
			})
		})
	}
}

func TestNestedWaitForOneFutureDoesNotWaitForAnother(t *testing.T) {
	eachPair(t, poolKinds, submitForms, func(t *testing.T, newPool poolMaker, submit submitForm) {
		for _, c := range []struct{ size, quick int }{{1, 0}, {1, 1}, {2, 0}, {2, 1}} {
			p, quick, start := newPool(c.size), c.quick, time.Now()
			task := onItem(quick, secondTask, awaitCancel(new(journal[error])))
			runInTask(t, p, func() {
				handles := []taskHandle{submit.must(t, p, task.on(0)), submit.must(t, p, task.on(1))}
				assert.NoError(t, handles[quick].Wait())
				handles[1-quick].Cancel()
				assert.ErrorIs(t, handles[1-quick].Wait(), context.Canceled)
			})
			assert.Equal(t, time.Second, time.Since(start))
		}
	})
}

func TestNestedLoopGoesOnWhileItsSlotIsInUse(t *testing.T) {
	eachVariant(t, hasReader|hasSource, func(t *testing.T, s *trial) {
		// Result 0 spends a second in a stage on another pool. By then item 1 has
		// the only slot, and keeps it for an hour.
		p, later := s.newPool(1), s.helper("PMapErr(Seq2)")
		var seconds []float64
		outer := mustSubmit(t, p, func(context.Context) error {
			results := s.start(p, s.items(3), sleepingTask(1, 3600, 1), cp.WithBuffer(3))
			for _, err := range later.start(cp.NewPool(1), results.glued(), secondTask).fallible() {
				assert.NoError(t, err)
				seconds = append(seconds, s.elapsed().Seconds())
			}
			return nil
		})
		synctest.Wait()
		stranger := mustSubmit(t, p, func(context.Context) error {
			assert.Equal(t, 3, s.succeeded.count(), "the pool is back at its size before other work starts")
			return nil
		})

		require.NoError(t, errors.Join(outer.Wait(), stranger.Wait()))
		assert.Equal(t, []float64{2, 3602, 3603}, seconds)
		assert.Equal(t, 1, s.running.peak())
	})
}

func TestNestedTaskOfAFullSubpoolRunsThoughAMoreUrgentTaskWaitsForItToo(t *testing.T) {
	type delays struct{ owner, urgent time.Duration }
	orders := map[string]delays{"its owner waits first": {time.Second, time.Minute}, "its owner waits last": {time.Minute, time.Second}}
	eachPair(t, poolKinds, orders, func(t *testing.T, newPool poolMaker, before delays) {
		// Both slots are taken by the waiters, and only the owner's is in the subpool.
		parent, shared := newPool(2), make(chan taskHandle, 1)
		sub := parent.NewSubpool(1)
		owner := mustSubmit(t, sub, func(context.Context) error {
			inner := mustSubmit(t, sub, delayed(time.Hour, echoTask).on(0))
			shared <- inner
			time.Sleep(before.owner)
			return inner.Wait()
		})
		urgent := mustSubmit(t, parent.WithPriority(9), func(context.Context) error {
			inner := <-shared
			time.Sleep(before.urgent)
			return inner.Wait()
		})
		assert.NoError(t, owner.Wait())
		assert.NoError(t, urgent.Wait())
	})
}

// goOverTheSize leaves the calling task's slot with a task that lasts until release is closed.
// It takes a second, and needs p to be full.
func goOverTheSize(ctx context.Context, p *cp.Pool, release <-chan struct{}) {
	_, _ = p.Submit(ctx, func(context.Context) error {
		<-release
		return nil
	})
	slow := func(func(int) bool) { time.Sleep(time.Second) }
	for range cp.PMap(p, itself, slow) {
	}
}

func TestNestLendsAgainOnceThePoolIsWithinItsSize(t *testing.T) {
	runInBubble(t, "after a Resize", func(t *testing.T) {
		p, release := cp.NewPool(1), make(chan struct{})
		defer close(release)
		assert.NoError(t, submitAndWait(withinAnHour(t), p, func(ctx context.Context) error {
			goOverTheSize(ctx, p, release)
			p.Resize(2)
			return submitAndWait(ctx, p, succeedingJob)
		}))
	})
	runInBubble(t, "after two tasks have ended for two that went on", func(t *testing.T) {
		p, release, ctx := cp.NewPool(4), make(chan struct{}), withinAnHour(t)
		defer close(release)
		for range 2 {
			require.NoError(t, p.Go(func() { time.Sleep(time.Minute) }))
		}
		require.NoError(t, p.Go(func() {
			time.Sleep(time.Second)
			goOverTheSize(ctx, p, release)
			<-release
		}))
		assert.NoError(t, submitAndWait(ctx, p, func(ctx context.Context) error {
			time.Sleep(10 * time.Second)
			goOverTheSize(ctx, p, release)
			time.Sleep(2 * time.Minute)
			assert.Equal(t, 4, p.Stats().Running)
			return submitAndWait(ctx, p, succeedingJob)
		}))
	})
}

func TestNestedLoopTakesTheSlotOfTheTaskThatHasJustFinished(t *testing.T) {
	eachVariant(t, hasReader|hasSource|takesSingles, func(t *testing.T, s *trial) {
		// With one key, the next item can start at the very moment at which a result is ready.
		for _, opts := range [][]cp.Option{nil, {cp.LimitBy(sameKey, 1)}} {
			var working gauge
			p := s.newPool(1)
			task := func(ctx context.Context, i int) (int, error) {
				working.work()
				return echoTask(ctx, i)
			}
			runInTask(t, p, func() {
				for _, err := range s.start(p, s.items(5), task, opts...).fallible() {
					assert.NoError(t, err)
					working.work()
				}
			})
			assert.Equal(t, 1, working.peak())
		}
	})
}

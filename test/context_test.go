package claypoole_test

import (
	"context"
	"iter"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// withAndWithoutContinue runs test for each fallible variant, in both error modes.
func withAndWithoutContinue(t *testing.T, want trait, test func(*testing.T, *trial, []cp.Option)) {
	for name, opts := range map[string][]cp.Option{"stop on error": nil, "continue": {cp.ContinueOnError()}} {
		t.Run(name, func(t *testing.T) {
			eachVariant(t, want|hasError, func(t *testing.T, s *trial) { test(t, s, opts) })
		})
	}
}

// assertCancelledWith checks that the loop got the cause, once, and nothing else.
func (s *trial) assertCancelledWith(cause error, r *reading, opts []cp.Option) {
	s.t.Helper()
	if joined := s.is(isDoseq) && len(opts) > 0; joined {
		assert.ErrorIs(s.t, r.wait().failure(), cause)
		return
	}
	s.assertEndedWith(cause, r)
}

func TestContextCancelledGivesItsCauseOnce(t *testing.T) {
	withAndWithoutContinue(t, anyVariant, func(t *testing.T, s *trial, opts []cp.Option) {
		var causes journal[error]
		r := s.begin(2, s.endless(), awaitCancel(&causes), opts...)
		s.cancel(errCause)
		s.assertCancelledWith(errCause, r, opts)
		s.assertOver()
		assert.Equal(t, []error{errCause, errCause}, causes.all())
	})
}

func TestContextCancelledStopsAStageThatNobodyReads(t *testing.T) {
	withAndWithoutContinue(t, isEager, func(t *testing.T, s *trial, opts []cp.Option) {
		results := s.start(s.newPool(2), s.endless(), onItem(0, echoTask, lingeringTask), append(s.hooks(), opts...)...)
		synctest.Wait()
		s.cancel(errCause)
		time.Sleep(2 * time.Second)
		s.assertOver()
		assert.Equal(t, 3, s.started.count())

		r := readAll(results)
		s.assertEndedWith(errCause, r)
		s.assertAccounted(r.values.all())
	})
}

func TestContextCancelledWakesAStageThatWaitsForASlot(t *testing.T) {
	eachVariant(t, hasError, func(t *testing.T, s *trial) {
		p := s.newPool(1)
		defer p.StopAndWait()
		assert.NoError(t, p.Go(func() { time.Sleep(time.Hour) }))

		time.AfterFunc(time.Second, func() { s.cancel(errCause) })
		s.assertEndedWith(errCause, readAll(s.start(p, s.endless(), echoTask)))
		assert.Equal(t, time.Second, s.elapsed())
		assert.Empty(t, s.started.all())
	})
}

func TestContextCancelledBeforeTheCallRunsNothing(t *testing.T) {
	eachVariantAndSerial(t, hasError, func(t *testing.T, s *trial) {
		s.cancel(errCause)
		for _, n := range []int{5, 0} {
			s.assertEndedWith(errCause, s.run(2, s.items(n), echoTask, s.hooks()...))
		}
		assert.Empty(t, s.started.all())
		s.assertAccounted(nil)
	})
}

func TestContextCancelledWinsOverACleanEnd(t *testing.T) {
	eachVariantAndSerial(t, hasError, func(_ *testing.T, s *trial) {
		s.assertEndedWith(errCause, s.run(1, s.items(3), onItem(2, s.cancellingTask, echoTask)))
	})
}

func TestContextCancelledInTheLoopBodyEndsTheLoopNext(t *testing.T) {
	eachVariantAndSerial(t, hasError|hasReader, func(t *testing.T, s *trial) {
		results := s.start(s.newPool(4), s.items(20), echoTask, s.hooks()...)
		synctest.Wait()
		r := readFirstN(results, 20, func(int) { s.cancel(errCause) })
		s.assertEndedWith(errCause, r)
		assert.Equal(t, 1, r.values.count())
		s.assertAccounted(r.values.all())
	})
}

func TestContextOfATaskOutlivesSuccess(t *testing.T) {
	eachVariantAndSerial(t, hasError, func(t *testing.T, s *trial) {
		var contexts journal[context.Context]
		p := s.newPool(2)
		s.assertComplete(5, readAll(s.start(p, s.items(5), func(ctx context.Context, i int) (int, error) {
			derived, cancel := context.WithCancel(ctx)
			t.Cleanup(cancel)
			contexts.add(ctx)
			contexts.add(derived)
			return i, nil
		})))
		p.StopAndWait()
		time.Sleep(time.Hour)
		for _, ctx := range contexts.all() {
			assert.NoError(t, ctx.Err())
		}
	})
}

func TestContextOfATaskHasTheCallersValuesAndDeadline(t *testing.T) {
	type key struct{}
	eachVariantAndSerial(t, hasError, func(t *testing.T, s *trial) {
		deadline := time.Now().Add(time.Minute)
		parent, cancel := context.WithDeadline(context.WithValue(s.ctx, key{}, "value"), deadline)
		defer cancel()
		s.ctx = parent

		r := s.run(2, s.items(2), func(ctx context.Context, i int) (int, error) {
			derived, cancel := context.WithCancel(ctx)
			defer cancel()
			for _, ctx := range []context.Context{derived, ctx} {
				got, _ := ctx.Deadline()
				assert.Equal(t, deadline, got)
				assert.Equal(t, "value", ctx.Value(key{}))
				<-ctx.Done()
				assert.Equal(t, context.DeadlineExceeded, ctx.Err())
				assert.Equal(t, context.DeadlineExceeded, context.Cause(ctx))
			}
			return i, nil
		})
		s.assertEndedWith(context.DeadlineExceeded, r)
		assert.Equal(t, time.Minute, s.elapsed())
		assert.NotEmpty(t, s.started.all())
	})
}

func TestContextDeadlineKeepsItsCause(t *testing.T) {
	eachVariantAndSerial(t, hasError, func(t *testing.T, s *trial) {
		parent, cancel := context.WithTimeoutCause(s.ctx, time.Minute, errCause)
		defer cancel()
		s.ctx = parent

		s.assertEndedWith(errCause, s.run(1, s.items(1), func(ctx context.Context, i int) (int, error) {
			<-ctx.Done()
			assert.Equal(t, context.DeadlineExceeded, ctx.Err())
			assert.Equal(t, errCause, context.Cause(ctx))
			return i, ctx.Err()
		}))
	})
}

func TestContextOfAPoolOutlivesThePool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		kept := cp.NewPool(2, cp.WithContext(ctx)).NewSubpool(1).Context()
		done := kept.Done()
		for range 5 {
			runtime.GC()
		}
		cancel()
		assert.True(t, isClosed(done))
		runtime.KeepAlive(kept)
	})
}

// An askedContext counts how often it is asked whether it has ended.
type askedContext struct {
	context.Context
	asked *atomic.Int64
}

func (c askedContext) Err() error {
	c.asked.Add(1)
	return c.Context.Err()
}

func TestContextChecksDoNotMultiplyWithDepth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const depth = 8
		var (
			asked   atomic.Int64
			descend func(ctx context.Context, level int) error
		)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		p := cp.NewPool(2)
		descend = func(ctx context.Context, level int) error {
			if level == depth {
				asked.Store(0)
				cancel()
				return ctx.Err()
			}
			return cp.PDoseqErr(ctx, p, cpiter.Range(1), func(ctx context.Context, _ int) error { return descend(ctx, level+1) })
		}
		assert.ErrorIs(t, descend(askedContext{ctx, &asked}, 0), context.Canceled)
		assert.Less(t, asked.Load(), int64(100*depth))
	})
}

func TestPoolTasksSeeTheCallersValuesAndDeadline(t *testing.T) {
	type key struct{}
	eachPair(t, poolKindsAndSerial, cancellableOffers, func(t *testing.T, newPool poolMaker, offer offerForm) {
		deadline := time.Now().Add(time.Minute)
		ctx, cancel := context.WithDeadline(context.WithValue(t.Context(), key{}, "value"), deadline)
		defer cancel()

		var given journal[context.Context]
		require.NoError(t, offer(ctx, newPool(1), func(ctx context.Context) error {
			given.add(ctx)
			return nil
		}))
		require.Len(t, given.atRest(), 1)
		got, _ := given.atRest()[0].Deadline()
		assert.Equal(t, deadline, got)
		assert.Equal(t, "value", given.atRest()[0].Value(key{}))
	})
}

func TestContextThatEndsDoesNotHideAnUndeliveredFailure(t *testing.T) {
	eachVariant(t, hasError|isOrdered, func(t *testing.T, s *trial) {
		ctx, cancel := context.WithTimeout(s.ctx, time.Second)
		defer cancel()
		s.ctx = ctx

		r := s.run(2, s.items(2), onItem(1, failingTask, awaitCancel(new(journal[error]))))
		assert.Len(t, r.errs, 1)
		assert.ErrorIs(t, r.failure(), context.DeadlineExceeded)
		assert.ErrorIs(t, r.failure(), errTask)
	})
}

func TestContextThatEndsDoesNotHideTheFailureOfAnUnreadStage(t *testing.T) {
	eachVariantAndSerial(t, hasError|isEager, func(t *testing.T, s *trial) {
		results := s.start(s.newPool(2), s.items(5), onItem(1, failingTask, echoTask))
		synctest.Wait()
		s.cancel(errCause)

		r := readAll(results)
		assert.Len(t, r.errs, 1)
		assert.ErrorIs(t, r.failure(), errCause)
		assert.ErrorIs(t, r.failure(), errTask)
	})
}

func TestContextThatEndsDoesNotHideAFailureThatGlueHolds(t *testing.T) {
	sizes := func(batches iter.Seq2[[]int, error]) iter.Seq2[int, error] {
		return cpiter.MapErr(batches, func(b []int) (int, error) { return len(b), nil })
	}
	type glue func(iter.Seq2[int, error]) iter.Seq2[int, error]
	eachCase(t, map[string]glue{
		"none":     func(s iter.Seq2[int, error]) iter.Seq2[int, error] { return s },
		"BatchErr": func(s iter.Seq2[int, error]) iter.Seq2[int, error] { return sizes(cpiter.BatchErr(s, 10, 0)) },
		"MergeErr": func(s iter.Seq2[int, error]) iter.Seq2[int, error] {
			return cpiter.MergeErr([]iter.Seq2[int, error]{
				cpiter.FilterErr(s, func(int) bool { return false }),
				cpiter.Until(context.Background(), cpiter.Range(1)),
			})
		},
	}, func(t *testing.T, through glue) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		pool := cp.NewPool(4)
		first := cp.PMapErr(ctx, pool, onItem(1, delayed(time.Second, failingTask), echoTask), cpiter.Range(2))
		err := cp.PDoseqErr(ctx, pool, through(first), func(ctx context.Context, _ int) error {
			return waitingJob(ctx)
		}, cp.WithBuffer(1))
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.ErrorIs(t, err, errTask)
	})
}

func TestContextCancelledRefusesTheNextItemOfALongStream(t *testing.T) {
	runInBubble(t, "PDoseqErr", func(t *testing.T) {
		most := 0
		for last := 200; last < 300; last++ {
			ctx, cancel := context.WithCancel(t.Context())
			accepted := 0
			src := func(yield func(int) bool) {
				for i := 0; ; i++ {
					if i == last {
						cancel()
					}
					if !yield(i) {
						return
					}
					if i >= last {
						accepted++
					}
				}
			}
			err := cp.PDoseqErr(ctx, cp.NewPool(2), src, func(context.Context, int) error {
				time.Sleep(time.Second)
				return nil
			}, cp.WithBuffer(64))
			require.ErrorIs(t, err, context.Canceled)
			cancel()
			most = max(most, accepted)
		}
		assert.Zero(t, most, "items accepted after the cancellation")
	})
}

func TestContextCancelledGivesItsCauseAndNotTheSourcesEcho(t *testing.T) {
	eachVariantAndSerial(t, hasFallibleSource, func(t *testing.T, s *trial) {
		src := fallibleStream(func(yield func(int, error) bool) {
			s.cancel(errCause)
			yield(0, s.ctx.Err())
		})
		assert.Equal(t, []error{errCause}, s.run(2, src, echoTask).errs)
	})
}

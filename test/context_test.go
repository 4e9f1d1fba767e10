//go:build go1.25

package claypoole_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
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

// A watchedContext never ends, and counts what is registered to hear of its
// end: the context package registers through a parent's AfterFunc method.
type watchedContext struct {
	context.Context
	done       chan struct{}
	registered atomic.Int32
}

func newWatchedContext() *watchedContext {
	return &watchedContext{Context: context.Background(), done: make(chan struct{})}
}

func (c *watchedContext) Done() <-chan struct{} { return c.done }

func (c *watchedContext) AfterFunc(func()) (stop func() bool) {
	c.registered.Add(1)
	var stopped atomic.Bool
	return func() bool {
		if stopped.Swap(true) {
			return false
		}
		c.registered.Add(-1)
		return true
	}
}

func TestContextOfTheCallerIsLeftWithNothingRegistered(t *testing.T) {
	deriving := func(ctx context.Context, i int) (int, error) {
		ctx, cancel := context.WithTimeout(ctx, time.Hour)
		defer cancel()
		return secondTask(ctx, i)
	}
	for _, c := range []struct {
		name string
		task work[int]
		read func(stream[int])
	}{
		{"success", deriving, func(results stream[int]) { readAll(results) }},
		{"break", deriving, func(results stream[int]) { readFirst(results) }},
		{"never read", deriving, func(stream[int]) { time.Sleep(time.Minute) }},
		{"error", failingTask, func(results stream[int]) { readAll(results) }},
		{"panic", panickingTask, func(results stream[int]) { readAll(results) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			eachVariantAndSerial(t, hasError, func(t *testing.T, s *trial) {
				watched := newWatchedContext()
				s.ctx = watched
				c.read(s.start(s.newPool(2), s.items(6), c.task))
				assert.Zero(t, watched.registered.Load())
			})
		})
	}
}

//nolint:bodyclose // The second stage closes them.
func TestContextLetsTheNextStageReadAResponse(t *testing.T) {
	page := bytes.Repeat([]byte("x"), 1<<20)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(page)
	}))
	defer server.Close()

	get := func(ctx context.Context, _ *http.Response) (*http.Response, error) {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, server.URL, nil)
		if err != nil {
			return nil, err
		}
		return server.Client().Do(req)
	}
	measure := func(_ context.Context, resp *http.Response) (int64, error) {
		defer resp.Body.Close()
		return io.Copy(io.Discard, resp.Body)
	}
	for _, v := range variantsWith[*http.Response](hasError | hasReader) {
		t.Run(v.name, func(t *testing.T) {
			p, three := cp.NewPool(2), plainStream(slices.Values(make([]*http.Response, 3)))
			// The first stage is over before any body is read.
			responses, err := cpiter.Collect(v.call(stageArgs[*http.Response]{t.Context(), p, three, get, nil}).fallible())
			require.NoError(t, err)

			sizes, err := cpiter.Collect(cp.PMapErr(t.Context(), p, measure, slices.Values(responses)))
			require.NoError(t, err)
			assert.Equal(t, []int64{1 << 20, 1 << 20, 1 << 20}, sizes)
		})
	}
}

func TestContextOfADeadResultDoesNotMaskTheFailure(t *testing.T) {
	type body struct {
		ctx   context.Context
		index int
	}
	for _, failing := range []string{"first", "middle", "last"} {
		t.Run(failing, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, pool, boom := t.Context(), cp.NewPool(16), errors.New("boom")
				fails := func(stage string, b body) (body, error) {
					if stage == failing && b.index == 3 {
						time.Sleep(time.Second)
						return b, boom
					}
					return b, nil
				}
				opened := cp.PMapErr(ctx, pool, func(ctx context.Context, i int) (body, error) {
					return fails("first", body{ctx, i})
				}, cpiter.Count())
				passed := cp.PMapErr(ctx, pool, func(_ context.Context, b body) (body, error) {
					return fails("middle", b)
				}, opened)
				_, err := cpiter.Collect(cp.PMapErr(ctx, pool, func(_ context.Context, b body) (body, error) {
					if b.index < 3 {
						<-b.ctx.Done()
						return b, b.ctx.Err()
					}
					return fails("last", b)
				}, passed))
				assert.Same(t, boom, err)
			})
		})
	}
}

func TestContextOfAPoolOutlivesThePool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		done := cp.NewPool(2, cp.WithContext(ctx)).NewSubpool(1).Context().Done()
		for range 5 {
			runtime.GC()
		}
		cancel()
		synctest.Wait()
		select {
		case <-done:
		default:
			t.Error("the channel is still open")
		}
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

// watchingJobs are tasks that ask for their context's Done channel, as any
// network call does.
var watchingJobs = map[string]jobFunc{
	"success": func(ctx context.Context) error {
		_ = ctx.Done()
		return nil
	},
	"failure": func(ctx context.Context) error {
		_ = ctx.Done()
		return errTask
	},
}

func TestFutureLeavesNothingOnTheCallersContext(t *testing.T) {
	eachPair(t, poolKindsAndSerial, watchingJobs, func(t *testing.T, newPool poolMaker, job jobFunc) {
		p, spy := newPool(1), newWatchedContext()
		for _, submit := range submitForms {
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
	eachPair(t, poolKindsAndSerial, watchingJobs, func(t *testing.T, newPool poolMaker, job jobFunc) {
		p, spy := newPool(1), newWatchedContext()
		for name, newGroup := range groupKinds {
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
	eachCase(t, cancellableOffers, func(t *testing.T, offer offerForm) {
		p, spy := cp.NewPool(1, cp.WithQueueSize(1)), newWatchedContext()
		occupy(t, p, 1)
		require.NoError(t, offer(spy, p, forbiddenJob(t)))
		blocked := startCall(func() error { return offer(spy, p, forbiddenJob(t)) })

		require.Error(t, p.Shutdown(endedContext()))
		assert.ErrorIs(t, blocked.wait(), cp.ErrPoolStopped)
		synctest.Wait()
		assert.Zero(t, spy.registered.Load())
	})
}

func TestPoolThatHasStoppedLeavesNothingOnItsContext(t *testing.T) {
	makers := maps.Clone(poolKindsAndSerial)
	delete(makers, onSubpool.name) // Its options are its parent's, which lives on.
	eachCase(t, makers, func(t *testing.T, newPool poolMaker) {
		spy := newWatchedContext()
		p := newPool(1, cp.WithContext(spy))
		require.NoError(t, mustSubmit(t, p, succeedingJob).Wait())
		require.NoError(t, p.Context().Err())

		p.StopAndWait()
		synctest.Wait()
		assert.Zero(t, spy.registered.Load())
	})
}

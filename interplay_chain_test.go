//go:build go1.25

package claypoole_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
	"github.com/claypoole/claypoole/lazy"
)

// The interplay tests are of features that meet only in a corner.

func interplaySame(i int) int                     { return i }
func interplayNothing(context.Context, int) error { return nil }

// interplayLater builds a sequence only once it is ranged over, on the driver.
func interplayLater(build func() iter.Seq[int]) iter.Seq[int] {
	return func(yield func(int) bool) { build()(yield) }
}

func TestInterplayADeadResultDoesNotMaskTheFailureThatKilledIt(t *testing.T) {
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

func TestInterplayResultsAreDiscardedBehindAStuckWrapper(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, discarded, stuck := cp.NewPool(4), 0, make(chan struct{})
		defer close(stuck)
		results := cp.PMap(pool, interplaySame, cpiter.Range(10), cp.OnDiscard(func(int) { discarded++ }))
		synctest.Wait()
		wrapper := func(yield func(int) bool) {
			for v := range results {
				yield(v)
				<-stuck
			}
		}
		for range cp.PMap(pool, interplaySame, wrapper) {
			synctest.Wait()
			break
		}
		assert.Equal(t, 9, discarded)
	})
}

func TestInterplayAnUnreadFailedMapDiscardsWhenCancelled(t *testing.T) {
	for failing := range 2 {
		synctest.Test(t, func(t *testing.T) {
			var discarded atomic.Int32
			ctx, cancel := context.WithCancel(t.Context())
			_ = cp.PMapErr(ctx, cp.NewPool(4), func(_ context.Context, i int) (int, error) {
				if i == failing {
					time.Sleep(time.Second)
					return 0, errors.New("failed")
				}
				return i, nil
			}, cpiter.Range(4), cp.OnDiscard(func(int) { discarded.Add(1) }))
			time.Sleep(time.Minute)
			cancel()
			synctest.Wait()
			assert.EqualValues(t, 3, discarded.Load())
		})
	}
}

func TestInterplayTheStopReachesThroughAnEagerSerialMap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ch, start := make(chan int), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		source := interplayLater(func() iter.Seq[int] { return cp.PMap(cp.Serial(), interplaySame, cpiter.FromChan(ch)) })
		assert.ErrorIs(t, cp.PDoseqErr(ctx, cp.NewPool(1), source, interplayNothing), context.DeadlineExceeded)
		assert.Equal(t, time.Second, time.Since(start))
		select {
		case ch <- 1:
			t.Error("the channel is still read")
		default:
		}
	})
}

func TestInterplayASlowEarlierStageDoesNotMakeItsWrapperStuck(t *testing.T) {
	for name, pool := range map[string]func() *cp.Pool{"pool": func() *cp.Pool { return cp.NewPool(1) }, "Serial": cp.Serial} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				slow := lazy.PMapErr(t.Context(), pool(), func(context.Context, int) (int, error) {
					time.Sleep(time.Hour)
					return 0, nil
				}, cpiter.Range(3))
				returned := false
				wrapper := func(yield func(int, error) bool) {
					defer func() { returned = true }()
					for v, err := range slow {
						if time.Sleep(time.Millisecond); !yield(v, err) {
							return
						}
					}
				}
				assert.ErrorIs(t, cp.PDoseqErr(ctx, cp.NewPool(1), wrapper, interplayNothing), context.DeadlineExceeded)
				assert.True(t, returned)
			})
		})
	}
}

func TestInterplayAnErrorThatAWrapperHandledIsNotReportedLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, own := cp.NewPool(2), fmt.Errorf("the task's own call: %w", context.Canceled)
		wrapper := func(yield func(int) bool) {
			assert.Error(t, cp.PDoseqErr(t.Context(), pool, cpiter.Range(1), func(context.Context, int) error {
				return errors.New("handled")
			}))
			yield(0)
		}
		assert.Same(t, own, cp.PDoseqErr(t.Context(), pool, wrapper, func(context.Context, int) error { return own }))
	})
}

func TestInterplayNothingWithinASourceCanHangTheExit(t *testing.T) {
	sources := map[string]func(stuck chan int) iter.Seq[int]{
		"the body of a lazy serial map": func(stuck chan int) iter.Seq[int] {
			return func(func(int) bool) {
				for range lazy.PMap(cp.Serial(), interplaySame, cpiter.Range(3)) {
					<-stuck
				}
			}
		},
		"the source of an eager serial map": func(stuck chan int) iter.Seq[int] {
			return interplayLater(func() iter.Seq[int] { return cp.PMap(cp.Serial(), interplaySame, func(func(int) bool) { <-stuck }) })
		},
		"a channel behind a partial batch": func(stuck chan int) iter.Seq[int] {
			one := make(chan int, 1)
			one <- 1
			pairs := cpiter.Nest(cpiter.Batch(cpiter.FromChan(one), 10, 0), func([]int) iter.Seq[int] { return cpiter.FromChan(stuck) })
			return func(yield func(int) bool) { pairs(func(_ []int, v int) bool { return yield(v) }) }
		},
	}
	for name, source := range sources {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				stuck, start := make(chan int), time.Now()
				defer close(stuck)
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				assert.ErrorIs(t, cp.PDoseqErr(ctx, cp.NewPool(1), source(stuck), interplayNothing), context.DeadlineExceeded)
				assert.LessOrEqual(t, time.Since(start), 1250*time.Millisecond)
			})
		})
	}
}

func TestInterplayAnUnreadSerialMapDiscardsWhenCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var discarded journal[int]
		ctx, cancel := context.WithCancel(t.Context())
		_ = cp.PMapErr(ctx, cp.Serial(), func(_ context.Context, i int) (int, error) { return i, nil },
			cpiter.Range(3), cp.OnDiscard(discarded.add))
		cancel()
		synctest.Wait()
		assert.Equal(t, []int{0, 1, 2}, discarded.all())
	})
}

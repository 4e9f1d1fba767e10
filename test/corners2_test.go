//go:build go1.25

package claypoole_test

import (
	"context"
	"errors"
	"fmt"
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

// submitAndWait runs task on p, and waits for it.
func submitAndWait(ctx context.Context, p *cp.Pool, task func(context.Context) error) error {
	handle, err := p.Submit(ctx, task)
	if err != nil {
		return err
	}
	return handle.Wait()
}

// withinAnHour returns a context whose deadline ends a deadlock on the fake clock.
func withinAnHour(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	t.Cleanup(cancel)
	return ctx
}

// Each case is named for the task that begins to wait first.
func TestNestReturnsToAFullSubpoolWhicheverTaskWaitsFirst(t *testing.T) {
	delays := map[string][2]time.Duration{"the middle task": {0, time.Second}, "the inner task": {time.Second, 0}}
	eachCase(t, delays, func(t *testing.T, delay [2]time.Duration) {
		parent := cp.NewPool(10)
		sub := parent.NewSubpool(1)
		inner := func(ctx context.Context) error {
			time.Sleep(delay[1])
			return submitAndWait(ctx, sub, succeedingJob)
		}
		middle := func(ctx context.Context) error {
			task, err := parent.Submit(ctx, inner)
			if err != nil {
				return err
			}
			time.Sleep(delay[0])
			return task.Wait()
		}
		assert.NoError(t, submitAndWait(withinAnHour(t), sub, func(ctx context.Context) error {
			return submitAndWait(ctx, parent, middle)
		}))
	})
}

func TestOnErrorMaySleep(t *testing.T) {
	fail := func(context.Context, int) error { return errors.New("failed") }
	eachCase(t, map[string]func(context.Context, *cp.Pool, cp.Option) error{
		"PRangeErr": func(ctx context.Context, p *cp.Pool, o cp.Option) error { return cp.PRangeErr(ctx, p, 10, fail, o) },
		"PDoseqErr": func(ctx context.Context, p *cp.Pool, o cp.Option) error {
			return cp.PDoseqErr(ctx, p, cpiter.Range(10), fail, o)
		},
	}, func(t *testing.T, form func(context.Context, *cp.Pool, cp.Option) error) {
		ctx := withinAnHour(t)
		assert.NoError(t, form(ctx, cp.NewPool(4), cp.OnError(func(int, *cp.ItemError) error {
			return cp.Sleep(ctx, time.Second)
		})))
	})
}

func TestGroupThatHasFailedRunsNothingWhileATaskIsBackFromBlocking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := cp.NewPool(1)
		group := p.NewGroup(context.Background())
		group.Go(func(context.Context) error { return cp.Sleep(context.Background(), time.Second) })
		gate := occupy(t, p, 1)
		time.Sleep(2 * time.Second)
		group.Stop()

		var ran atomic.Bool
		err := group.TryGo(func(context.Context) error {
			ran.Store(true)
			return nil
		})
		gate.open()

		assert.ErrorIs(t, err, cp.ErrGroupStopped)
		assert.ErrorIs(t, group.Wait(), cp.ErrGroupStopped)
		assert.False(t, ran.Load())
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

func TestNestServesASourceThatAlreadyWaitsForQueueRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, ctx := cp.NewPool(1, cp.WithQueueSize(0)), withinAnHour(t)
		var sourceErr error
		results := cp.PMap(p, itself, func(yield func(int) bool) {
			time.Sleep(time.Second)
			sourceErr = submitAndWait(ctx, p, succeedingJob)
			yield(0)
		})
		require.NoError(t, submitAndWait(ctx, p, func(context.Context) error {
			time.Sleep(2 * time.Second)
			assert.Equal(t, []int{0}, slices.Collect(results))
			return nil
		}))
		assert.NoError(t, sourceErr)
	})
}

func TestTurnsOnALentSlotIncludeWorkOfTheLendersSubpool(t *testing.T) {
	eachCase(t, map[string]func(*cp.Pool) *cp.Pool{
		"pool":    func(p *cp.Pool) *cp.Pool { return p },
		"subpool": func(p *cp.Pool) *cp.Pool { return p.NewSubpool(1) },
	}, func(t *testing.T, derive func(*cp.Pool) *cp.Pool) {
		parent := cp.NewPool(1)
		own, began := derive(parent), time.Now()
		slow := func(i int) int {
			time.Sleep(time.Second)
			return i
		}
		require.NoError(t, inTask(own, func() error {
			for range cp.PMap(own, itself, cp.PMap(parent, slow, cpiter.Range(1000), cp.WithBacklog(cp.Unlimited))) {
				assert.Less(t, time.Since(began), 10*time.Second)
				break
			}
			return nil
		}))
	})
}

func TestContextIsCollectedThoughAValueOfItsParentRefersToIt(t *testing.T) {
	type key struct{}
	type request struct {
		group *cp.Group
		body  *[1 << 10]byte
	}
	const n = 100
	var collected atomic.Int64
	p := cp.NewPool(2)
	for range n {
		r := &request{body: new([1 << 10]byte)}
		runtime.SetFinalizer(r.body, func(*[1 << 10]byte) { collected.Add(1) })
		ctx, cancel := context.WithCancel(context.WithValue(context.Background(), key{}, r))
		r.group = p.NewGroup(ctx)
		r.group.Go(func(ctx context.Context) error {
			_ = ctx.Done()
			return nil
		})
		require.NoError(t, r.group.Wait())
		cancel()
	}
	for range 20 {
		runtime.GC()
		time.Sleep(5 * time.Millisecond)
	}
	assert.Greater(t, collected.Load(), int64(n/2))
}

func TestGroupGivesEachOfTwoWaitersARoundsResults(t *testing.T) {
	one := func(context.Context) (int, error) { return 1, nil }
	p := cp.NewPool(2)
	for end := time.Now().Add(2 * time.Second); time.Now().Before(end); {
		group := cp.NewResultGroup[int](context.Background(), p)
		group.Go(one)
		other := make(chan []int)
		go func() {
			results, _ := group.Wait()
			other <- results
		}()
		_, _ = group.Wait()
		group.Go(one)
		_, _ = group.Wait()
		require.NotEmpty(t, <-other)
	}
}

// The race between an owner and a thief is a few instructions wide, so this test needs many
// cores, or yields inside the library, to meet it.
func TestSliceFormsRunEveryItemWhileTheirSlotsAreWanted(t *testing.T) {
	p := cp.NewPool(2)
	var stop atomic.Bool
	done := make(chan struct{})
	go func() {
		defer close(done)
		for !stop.Load() {
			resume := p.Pause()
			runtime.Gosched()
			resume()
			for range 8 {
				runtime.Gosched()
			}
		}
	}()
	defer func() {
		stop.Store(true)
		<-done
	}()
	for end := time.Now().Add(time.Second); time.Now().Before(end); {
		var ran atomic.Int64
		cp.PRange(p, 16, func(int) {
			runtime.Gosched()
			ran.Add(1)
		})
		require.EqualValues(t, 16, ran.Load())
	}
}

var nestedSubpoolShapes = map[string]scaleShape{
	"tasks waiting on one subpool whose tasks use the parent": func(n int) int {
		p := cp.NewPool(n)
		shared := p.NewSubpool(1)
		return waitingTogether(p, n, func(arrive, hold func()) bool {
			task, err := shared.Submit(context.Background(), func(ctx context.Context) error {
				hold()
				return submitAndWait(ctx, p, succeedingJob)
			})
			arrive()
			return err == nil && task.Wait() == nil
		})
	},
	"nested subpools": func(n int) (depth int) {
		var descend func(p *cp.Pool)
		descend = func(p *cp.Pool) {
			if depth < n {
				depth++
				cp.PRange(p, 1, func(int) { descend(p.NewSubpool(1)) })
			}
		}
		descend(cp.NewPool(1))
		return depth
	},
}

func BenchmarkScaleOfNestedSubpools(b *testing.B) {
	for name, shape := range nestedSubpoolShapes {
		sizes := []int{1000, 10_000}
		if name == "nested subpools" {
			sizes = []int{100, 1000}
		}
		for _, n := range sizes {
			b.Run(fmt.Sprintf("%s/n=%d", name, n), func(b *testing.B) {
				for range b.N {
					require.Equal(b, n, shape(n))
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/unit")
			})
		}
	}
}

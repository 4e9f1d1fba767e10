package claypoole_test

import (
	"context"
	"flag"
	"iter"
	"maps"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

var contextTasks = flag.Int("tasks", 20_000, "how many tasks ask for Done in the test of a flat heap; try 10000000")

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

// assertReleased checks that each use leaves nothing on its context, once the
// garbage has been collected.
func assertReleased(t *testing.T, uses map[string]func(context.Context)) {
	t.Helper()
	spies := map[string]*watchedContext{}
	for name, use := range uses {
		spies[name] = newWatchedContext()
		use(spies[name])
	}
	onceCollected(func() bool {
		maps.DeleteFunc(spies, func(_ string, spy *watchedContext) bool { return spy.registered.Load() == 0 })
		return len(spies) == 0
	})
	assert.Empty(t, slices.Sorted(maps.Keys(spies)), "these are still registered")
}

// watchingTask asks for its context's Done channel, as any network call does.
func watchingTask(ctx context.Context, i int) (int, error) {
	_ = ctx.Done()
	return i, nil
}

func TestContextOfTheCallerIsLeftWithNothingRegistered(t *testing.T) {
	captureSlog(t)
	uses := map[string]func(context.Context){}
	for ending, task := range map[string]work[int]{"success": echoTask, "error": failingTask, "panic": panickingTask} {
		for name, lend := range lenders {
			uses[name+"/"+ending] = func(ctx context.Context) {
				_ = recovered(func() {
					_ = lend(ctx, func(ctx context.Context) error {
						ctx, cancel := context.WithTimeout(ctx, time.Hour)
						defer cancel()
						return task.on(0)(ctx)
					})
				})
			}
		}
	}
	assertReleased(t, uses)
}

func TestContextOfTheCallerIsReleasedByAStageNotReadToItsEnd(t *testing.T) {
	uses := map[string]func(context.Context){}
	for _, v := range variantsWith[int](hasError | hasReader) {
		for _, where := range []venue{onPool, onSerial} {
			start := func(ctx context.Context) stream[int] {
				return v.call(stageArgs[int]{ctx, where.open(2), plainStream(cpiter.Range(6)), watchingTask, nil})
			}
			uses[v.name+"/"+where.name+"/break"] = func(ctx context.Context) { readFirst(start(ctx)) }
			uses[v.name+"/"+where.name+"/never read"] = func(ctx context.Context) { start(ctx) }
		}
	}
	assertReleased(t, uses)
}

func TestContextOfTheCallerIsReleasedByWorkThatNeverRan(t *testing.T) {
	uses := map[string]func(context.Context){}
	for name, offer := range cancellableOffers {
		uses[name] = func(ctx context.Context) {
			p, gate, refusal := cp.NewPool(1, cp.WithQueueSize(1)), make(chan struct{}), make(chan error)
			defer close(gate)
			require.NoError(t, p.Go(func() { <-gate }))
			require.NoError(t, offer(ctx, p, forbiddenJob(t)))
			go func() { refusal <- offer(ctx, p, forbiddenJob(t)) }()
			time.Sleep(time.Millisecond) // It is refused whether or not it has blocked by now.

			require.Error(t, p.Shutdown(endedContext()))
			assert.ErrorIs(t, received(t, refusal), cp.ErrPoolStopped)
		}
	}
	assertReleased(t, uses)
}

func TestContextOfAPoolIsReleasedOnceThePoolHasStopped(t *testing.T) {
	uses := map[string]func(context.Context){}
	for name, newPool := range poolKindsAndSerial {
		uses[name] = func(ctx context.Context) {
			p := newPool(1, cp.WithContext(ctx))
			require.NoError(t, mustSubmit(t, p, succeedingJob).Wait())
			_ = p.Context().Done()
			p.StopAndWait()
		}
	}
	assertReleased(t, uses)
}

func TestContextThatOnlyADependantKeepsStillEnds(t *testing.T) {
	caller, cancel := cancellable(t)
	ends := map[string]<-chan struct{}{}
	for name, lend := range lenders {
		derived, release := context.WithCancel(lend.borrow(caller, t))
		t.Cleanup(release)
		ends[name+"/derived"] = derived.Done()

		called := make(chan struct{})
		context.AfterFunc(lend.borrow(caller, t), func() { close(called) })
		ends[name+"/AfterFunc"] = called
	}
	collectGarbage()
	collectGarbage()
	for name, end := range ends {
		select {
		case <-end:
			t.Errorf("%s: the collector ended it", name)
		default:
		}
	}

	cancel(errCause)
	giveUp := time.Now().Add(patience)
	for name, end := range ends {
		select {
		case <-end:
		case <-time.After(max(time.Until(giveUp), 10*time.Millisecond)):
			t.Errorf("%s: it has not ended", name)
		}
	}
}

func TestContextsOfManyTasksLeaveTheHeapFlat(t *testing.T) {
	n := *contextTasks
	// Each shape runs n tasks under ctx, or uses n contexts of pools.
	type shape func(ctx context.Context, p *cp.Pool, task work[int]) error
	shapes := map[string]shape{
		"Pool.Context": func(ctx context.Context, _ *cp.Pool, task work[int]) (err error) {
			for i := 0; i < n && err == nil; i++ {
				_, err = task(cp.NewPool(1, cp.WithContext(ctx)).Context(), i)
			}
			return err
		},
		"one PRangeErr": func(ctx context.Context, p *cp.Pool, task work[int]) error {
			return cp.PRangeErr(ctx, p, n, func(ctx context.Context, i int) error { return task.on(i)(ctx) })
		},
		"one lazy stage on Serial": func(ctx context.Context, _ *cp.Pool, task work[int]) error {
			return callForms["lazy.PMapErr(Seq)"](ctx, cp.Serial(), n, task)
		},
	}
	for _, name := range []string{"PMapErr(Seq)", "lazy.UPMapErr(Seq)", "PDoseqErr(Seq)"} {
		shapes["one "+name] = func(ctx context.Context, p *cp.Pool, task work[int]) error {
			return callForms[name](ctx, p, n, task)
		}
	}
	for name, each := range map[string]int{"Submit": 10, "Group": 1, "PMapErr(Seq)": 4} {
		shapes["many of "+name] = func(ctx context.Context, p *cp.Pool, task work[int]) (err error) {
			for done := 0; done < n && err == nil; done += each {
				err = callForms[name](ctx, p, each, task)
			}
			return err
		}
	}

	eachRealCase(t, shapes, func(t *testing.T, run shape) {
		ctx, _ := cancellable(t)
		collectGarbage()
		// A context that is kept costs over 200 bytes. The caller's table of its
		// children does not shrink, and needs some room.
		before := heapInUse()
		limit := before + 2<<20 + int64(n)
		var ran atomic.Int64
		var heap journal[int64] // with its garbage
		require.NoError(t, run(ctx, cp.NewPool(2), func(ctx context.Context, i int) (int, error) {
			count := ran.Add(1)
			if count%int64(n/100) == 0 {
				heap.add(heapInUse())
			}
			if count == int64(n) && !onceCollected(func() bool { return heapInUse() < limit }) {
				t.Errorf("in the last task, the heap is %d bytes over its limit", heapInUse()-limit)
			}
			return watchingTask(ctx, i)
		}))
		assert.GreaterOrEqual(t, ran.Load(), int64(n))
		t.Logf("%s: the heap reached %d MB", t.Name(), slices.Max(heap.all())/1e6)
		assert.Less(t, slices.Max(heap.all()), 8*before+32<<20, "links that wait for the collector must not raise its goal")
	})
}

func TestContextsOfALongStreamShareTheirLinksToTheCaller(t *testing.T) {
	const n = 5000
	for _, name := range []string{"PMapErr(Seq)", "lazy.UPMapErr(Seq)", "PDoseqErr(Seq)", "PRangeErr"} {
		caller := newWatchedContext()
		var kept journal[context.Context]
		require.NoError(t, callForms[name](caller, cp.NewPool(2), n, func(ctx context.Context, i int) (int, error) {
			kept.add(ctx)
			return watchingTask(ctx, i)
		}))
		assert.Less(t, int(caller.registered.Load()), len(kept.all())/10, name)
	}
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
		runtime.AddCleanup(r.body, func(n int64) { collected.Add(n) }, 1)
		ctx, cancel := context.WithCancel(context.WithValue(context.Background(), key{}, r))
		r.group = p.NewGroup(ctx)
		r.group.Go(func(ctx context.Context) error {
			_ = ctx.Done()
			return nil
		})
		require.NoError(t, r.group.Wait())
		cancel()
	}
	assert.True(t, onceCollected(func() bool { return collected.Load() > n/2 }))
}

func TestContextOfAPoolIsReleasedByASubpoolThatNobodyKeeps(t *testing.T) {
	own, _ := cancellable(t)
	assertReleased(t, map[string]func(context.Context){
		"with a context of its own": func(ctx context.Context) {
			_ = cp.NewPool(1, cp.WithContext(ctx)).NewSubpool(1, cp.WithContext(own)).Context().Done()
		},
	})
}

func TestContextOfTheCallerIsReleasedByResultsThatNobodyCanRead(t *testing.T) {
	assertReleased(t, map[string]func(context.Context){"with OnDiscard": func(ctx context.Context) {
		p := cp.NewPool(1)
		results := cp.PMapErr(ctx, p, echoTask, cpiter.Range(3), cp.OnDiscard(func(int) {}))
		p.StopAndWait()
		runtime.KeepAlive(results)
	}})
}

func TestContextOfTheCallerIsReleasedByAFinishedStageThatIsStillReachable(t *testing.T) {
	var results iter.Seq2[int, error]
	assertReleased(t, map[string]func(context.Context){"of tiny tasks": func(ctx context.Context) {
		results = cp.PMapErr(ctx, cp.NewPool(1), func(ctx context.Context, i int) (int, error) {
			if i%100 == 0 {
				_ = ctx.Done()
			}
			return i, nil
		}, cpiter.Range(50_000), cp.WithBuffer(8))
		_, err := cpiter.Collect(results)
		require.NoError(t, err)
	}})
	runtime.KeepAlive(results)
}

func TestNestedWorkThatAsksForNoDoneLeavesNothingOnTheCallersContext(t *testing.T) {
	caller, p := newWatchedContext(), cp.NewPool(1)
	require.NoError(t, cp.PRangeErr(caller, p, 1, func(ctx context.Context, _ int) error {
		return cp.PRangeErr(ctx, p, 1, func(context.Context, int) error { return nil })
	}))
	assert.Zero(t, caller.registered.Load())
}

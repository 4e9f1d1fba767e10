package claypoole_test

import (
	"context"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
	"github.com/claypoole/claypoole/lazy"
)

// A parcel is an item large enough to have an allocation to itself.
type parcel [1 << 10]byte

// A parcelTracker makes parcels and knows which are still reachable.
type parcelTracker struct{ made journal[weak.Pointer[parcel]] }

func (pt *parcelTracker) newParcel() *parcel {
	p := new(parcel)
	pt.made.add(weak.Make(p))
	return p
}

func (pt *parcelTracker) reachable() (n int) {
	runtime.GC()
	for _, p := range pt.made.all() {
		if p.Value() != nil {
			n++
		}
	}
	return n
}

func TestMemoryOfItemsIsReleasedWhileTheStageLives(t *testing.T) {
	const n = 20
	test := func(t *testing.T, v variant[*parcel], opts ...cp.Option) {
		var inputs, outputs parcelTracker
		end := make(chan struct{})
		defer close(end)
		src := plainStream(func(yield func(*parcel) bool) {
			for range n {
				if !yield(inputs.newParcel()) {
					return
				}
			}
			<-end
		})
		task := func(context.Context, *parcel) (*parcel, error) { return outputs.newParcel(), nil }
		results := v.call(stageArgs[*parcel]{context.Background(), cp.NewPool(3), src, task, opts})

		if v.is(isEager) {
			time.Sleep(time.Second)
			assert.Zero(t, inputs.reachable(), "inputs kept while their results wait")
			assert.Equal(t, n, outputs.reachable())
		}
		go results.plain()(func(*parcel) bool { return true })
		time.Sleep(time.Second)
		assert.Equal(t, n, outputs.made.count())
		assert.Zero(t, inputs.reachable(), "inputs kept")
		assert.Zero(t, outputs.reachable(), "results kept")
	}
	for _, v := range variantsWith[*parcel](hasSource) {
		runInBubble(t, v.name, func(t *testing.T) { test(t, v) })
	}
	for _, v := range variantsWith[*parcel](hasFallibleSource) {
		runInBubble(t, v.name+" with hooks", func(t *testing.T) {
			test(t, v, cp.OnSkip(func(*parcel) {}), cp.PriorityBy(func(*parcel) int { return 1 }))
		})
	}
}

func TestMemoryOfADeliveredResultIsReleasedBeforeTheRest(t *testing.T) {
	for _, v := range variantsWith[*parcel](isEager | hasFallibleSource) {
		runInBubble(t, v.name, func(t *testing.T) {
			var outputs parcelTracker
			task := func(context.Context, *parcel) (*parcel, error) { return outputs.newParcel(), nil }
			p, src := cp.NewPool(3), plainStream(slices.Values(make([]*parcel, 20)))
			results := v.call(stageArgs[*parcel]{t.Context(), p, src, task, nil})
			synctest.Wait()

			delivered := 0
			for _, err := range results.fallible() {
				assert.NoError(t, err)
				if delivered++; delivered == 15 {
					assert.LessOrEqual(t, outputs.reachable(), 1+5, "this result and those to come")
					break
				}
			}
			assert.Zero(t, outputs.reachable(), "results kept after the loop")
			runtime.KeepAlive(results)
			runtime.KeepAlive(p)
		})
	}
}

// allocatedBy returns the number of objects and of bytes that f allocates, on any goroutine.
func allocatedBy(f func()) (objects, size uint64) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.Mallocs - before.Mallocs, after.TotalAlloc - before.TotalAlloc
}

func TestMemoryOfDiscardedResultsIsReleasedWhileTheSequenceIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const n = 300_000
		discarded, before := 0, liveHeap()
		results := cp.PMap(cp.NewPool(1), func(i int) int { return i }, cpiter.Range(n), cp.OnDiscard(func(int) { discarded++ }))
		synctest.Wait()
		for range results {
			break
		}
		assert.Equal(t, n-1, discarded)
		assert.Less(t, liveHeap()-before, int64(2<<20), "the ring of results may keep 1 MiB")
		runtime.KeepAlive(results)
	})
}

func TestMemoryIsNotTakenUpFrontForHugeLimits(t *testing.T) {
	for _, huge := range []int{1 << 24, math.MaxInt/8 + 1, math.MaxInt/2 + 1, math.MaxInt - 1, math.MaxInt} {
		t.Run(strconv.Itoa(huge), func(t *testing.T) {
			eachVariantOn(t, hasSource, func(t *testing.T, s *trial) {
				run := func(size int, opts ...cp.Option) {
					s := s.another()
					s.assertComplete(10, s.run(size, s.items(10), secondTask, opts...))
					assert.Equal(t, min(size, 10), s.running.peak())
				}
				_, size := allocatedBy(func() {
					run(huge)
					run(2, cp.WithBuffer(huge))
					if s.is(isEager) {
						run(2, cp.WithBacklog(huge))
						run(huge, cp.WithBuffer(huge), cp.WithBacklog(huge))
					}
				})
				assert.Less(t, size, uint64(1<<20))
			}, onPool)
		})
	}
}

func TestMemoryIsNotAllocatedPerItem(t *testing.T) {
	const n = 2000
	eachVariantAndSerial(t, hasSource, func(t *testing.T, s *trial) {
		objects, _ := allocatedBy(func() {
			args := stageArgs[int]{s.ctx, s.newPool(4), plainStream(cpiter.Range(n)), echoTask, nil}
			for _, err := range s.call(args).fallible() {
				if err != nil {
					t.Error(err)
				}
			}
		})
		assert.Less(t, objects, uint64(n/10))
	})
}

func TestMemoryIsConstantOnAnEndlessChain(t *testing.T) {
	const early, late = 5_000, 45_000
	synctest.Test(t, func(t *testing.T) {
		ctx, p := t.Context(), cp.NewPool(4)
		source := func(yield func(int) bool) {
			time.Sleep(time.Second) // Until every loop of the chain has begun.
			cpiter.Count()(yield)
		}
		first := cp.PMap(p, itself, source)
		second := cp.UPMapErr(ctx, p, echoTask, first)
		third := lazy.PMapErr(ctx, p, echoTask, second)

		var heap []int64
		read := 0
		for _, err := range third {
			assert.NoError(t, err)
			if read++; read%1000 == 0 {
				time.Sleep(time.Second) // Every stage runs ahead as far as it may.
			}
			if read == early || read == late {
				heap = append(heap, liveHeap())
			}
			if read == late {
				break
			}
		}
		require.Len(t, heap, 2)
		assert.Less(t, heap[1]-heap[0], int64(late-early), "it grew by a byte or more for each item")
	})
}

// liveHeap gives the size of the live heap once the bubble is at rest.
func liveHeap() int64 {
	synctest.Wait()
	runtime.GC()
	runtime.GC() // the first only ages what sync.Pools hold
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// bubbleGoroutines counts the goroutines in bubbles, once this one is at rest.
func bubbleGoroutines() int {
	synctest.Wait()
	return strings.Count(allStacks(), "synctest bubble")
}

// trackedParcel makes a value, and a function that reports whether it is gone.
func trackedParcel() (payload *parcel, collected func() bool) {
	payload = new(parcel)
	ref := weak.Make(payload)
	return payload, func() bool {
		synctest.Wait()
		// What a finalizer lets go of is collected by a later cycle.
		for i := 0; i < 10 && ref.Value() != nil; i++ {
			runtime.GC()
			runtime.Gosched()
		}
		return ref.Value() == nil
	}
}

func TestPoolHoldsNoGoroutineWhileIdle(t *testing.T) {
	eachCase(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		before := bubbleGoroutines()
		p := newPool(4, cp.WithContext(t.Context()))
		require.NoError(t, p.Context().Err())
		assert.Equal(t, before, bubbleGoroutines())
		for name, way := range waitWays {
			require.NoError(t, way(p, 10, func(int) { time.Sleep(time.Second) }))
			assert.Equal(t, before, bubbleGoroutines(), name)
		}
	})
}

func TestPoolGivesBackTheMemoryOfABurst(t *testing.T) {
	bursts := map[string]struct {
		tasks  int
		submit func(p *cp.Pool, i int, task func()) error
	}{
		"one priority": {1_000_000, func(p *cp.Pool, _ int, task func()) error { return p.Go(task) }},
		"many priorities": {100_000, func(p *cp.Pool, i int, task func()) error {
			return p.WithPriority(i).Go(task)
		}},
		"many subpools": {50_000, func(p *cp.Pool, _ int, task func()) error {
			return p.NewSubpool(1).Go(task)
		}},
	}
	for name, burst := range bursts {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				goroutines, heap := bubbleGoroutines(), liveHeap()
				p := cp.NewPool(1)
				gate := occupy(t, p, 1)
				ran := 0
				task := func() { ran++ }
				for i := range burst.tasks {
					if err := burst.submit(p, i, task); err != nil {
						t.Fatal(err)
					}
				}
				require.Equal(t, burst.tasks, p.Stats().Waiting)

				gate.open()
				assert.Equal(t, burst.tasks, ran)
				assert.Equal(t, goroutines, bubbleGoroutines())
				assert.Less(t, liveHeap()-heap, int64(1<<20))
				runtime.KeepAlive(p)
			})
		})
	}
}

func TestPoolAllocatesNothingInProportionToItsSizes(t *testing.T) {
	eachCase(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		heap := liveHeap()
		p := newPool(1<<30, cp.WithQueueSize(1<<30))
		occupy(t, p, 1)
		p.Resize(cp.Unlimited - 1)
		stageForms["PMap"].start(p, cpiter.Range(3), newGate(t))
		assert.Less(t, liveHeap()-heap, int64(1<<20))
	})
}

func TestPoolReleasesATaskWhileOthersRun(t *testing.T) {
	eachCase(t, offerForms, func(t *testing.T, offer offerForm) {
		p := cp.NewPool(1)
		gate := occupy(t, p, 1)
		payload, collected := trackedParcel()
		require.NoError(t, offer(t.Context(), p, jobKeeping(payload)))
		gate.fill(t, p, 2)
		assert.False(t, collected())

		gate.release()
		assert.True(t, collected())
	})
}

// jobKeeping makes a task that refers to payload.
func jobKeeping(payload *parcel) jobFunc {
	return func(context.Context) error {
		payload[0]++
		return nil
	}
}

func TestFutureReleasesItsTaskOnceSettled(t *testing.T) {
	eachCase(t, submitForms, func(t *testing.T, submit submitForm) {
		p := cp.NewPool(1)
		payload, collected := trackedParcel()
		finished := submit.must(t, p, jobKeeping(payload))
		assert.True(t, collected(), "after it has run")

		occupy(t, p, 2)
		payload, collected = trackedParcel()
		cancelled := submit.must(t, p, jobKeeping(payload))
		cancelled.Cancel()
		assert.True(t, collected(), "after it was cancelled in the queue")
		assert.NoError(t, finished.Wait())
		assert.Error(t, cancelled.Wait())
	})
}

func TestPoolKeepsNoIdleSubpool(t *testing.T) {
	uses := map[string]func(*cp.Pool) error{
		"unused":  func(*cp.Pool) error { return nil },
		"Go":      func(sub *cp.Pool) error { return sub.Go(func() {}) },
		"stage":   func(sub *cp.Pool) error { return waitWays["PMap"](sub, 3, func(int) {}) },
		"group":   func(sub *cp.Pool) error { return waitWays["group"](sub, 3, func(int) {}) },
		"subpool": func(sub *cp.Pool) error { return sub.NewSubpool(1).Go(func() {}) },
		"stopped": func(sub *cp.Pool) error { return sub.Shutdown(context.Background()) },
		"Context": func(sub *cp.Pool) error {
			_ = sub.Context().Done()
			return sub.Go(func() {})
		},
	}
	eachCase(t, uses, func(t *testing.T, use func(*cp.Pool) error) {
		parent := cp.NewPool(2, cp.WithContext(t.Context()))
		occupy(t, parent, 1)

		// The subpool keeps its handler, and the handler keeps the payload.
		payload, collected := trackedParcel()
		job := jobKeeping(payload)
		require.NoError(t, use(parent.NewSubpool(1, cp.WithPanicHandler(func(*cp.PanicError) { _ = job(t.Context()) }))))
		assert.True(t, collected())
		runtime.KeepAlive(parent)
	})
}

func TestPoolKeepsFewGoroutinesAfterABurstBesideAQuietStage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const burst = 2000
		p, quiet, before := cp.NewPool(cp.Unlimited), make(chan int), runtime.NumGoroutine()
		defer close(quiet)
		go cp.PDoseq(p, cpiter.FromChan(quiet), func(int) {})
		synctest.Wait()
		var together sync.WaitGroup
		together.Add(burst)
		for range burst {
			require.NoError(t, p.Go(func() { together.Done(); together.Wait() }))
		}
		synctest.Wait()
		assert.Less(t, runtime.NumGoroutine()-before, burst/4)
	})
}

func TestPoolKeepsNothingOfTheGoroutinesThatItHasUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, before := cp.NewPool(1), liveHeap()
		for range 20_000 {
			require.NoError(t, submitAndWait(context.Background(), p, succeedingJob))
			synctest.Wait()
		}
		assert.Less(t, liveHeap()-before, int64(512<<10))
	})
}

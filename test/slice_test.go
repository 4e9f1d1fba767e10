package claypoole_test

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
)

// onCall returns a task that is special on its k-th call, counting from 0. The
// slice forms promise no order, so no item is sure to be the k-th.
func onCall(k int, special, usual work[int]) work[int] {
	var calls atomic.Int32
	return func(ctx context.Context, i int) (int, error) {
		if int(calls.Add(1)) == k+1 {
			return special(ctx, i)
		}
		return usual(ctx, i)
	}
}

// sliceTrial returns a trial that only records, for a slice form's tasks.
func sliceTrial(t *testing.T) *trial { return newTrial(t, variant[int]{}, onPool) }

func TestSliceFormsPutEachResultInItsPlace(t *testing.T) {
	eachPair(t, poolKindsAndSerial, sliceForms, func(t *testing.T, newPool poolMaker, form sliceForm) {
		for _, size := range []int{1, 3, cp.Unlimited} {
			for _, n := range []int{0, 1, 2, 7, 100} {
				s := sliceTrial(t)
				results, err := form(t.Context(), newPool(size), n, s.recorded(func(_ context.Context, i int) (int, error) {
					time.Sleep(time.Duration(i*7%5) * time.Second)
					return i, nil
				}))
				require.NoError(t, err)
				assert.True(t, slices.Equal(upTo(n), results), "%v", results)
				assert.Equal(t, upTo(n), slices.Sorted(slices.Values(s.started.all())))
			}
		}
	})
}

func TestSliceFormsFillEverySlotAndNoMore(t *testing.T) {
	eachPair(t, poolKinds, sliceForms, func(t *testing.T, newPool poolMaker, form sliceForm) {
		for _, size := range []int{1, 2, 5, 40} {
			s := sliceTrial(t)
			_, err := form(t.Context(), newPool(size), 3*size, s.recorded(secondTask))
			require.NoError(t, err)
			assert.Equal(t, size, s.running.peak())
			assert.Equal(t, 3*time.Second, s.elapsed())
		}
	})
}

func TestSliceFormsLeaveNoItemBehindASlowOne(t *testing.T) {
	const n = 200
	eachCase(t, sliceForms, func(t *testing.T, form sliceForm) {
		// The others take no time, which is when it is tempting to claim many at once.
		for _, slow := range []int{0, 1, n / 2, n - 2} {
			s := sliceTrial(t)
			_, err := form(t.Context(), cp.NewPool(2), n, s.recorded(onCall(slow, func(_ context.Context, i int) (int, error) {
				time.Sleep(time.Second)
				assert.Equal(t, n-1, s.succeeded.count(), "done while call %d is held", slow)
				return i, nil
			}, echoTask)))
			require.NoError(t, err)
		}
	})
}

func TestSliceFormsRunNothingWithoutASlot(t *testing.T) {
	eachPair(t, poolKinds, sliceForms, func(t *testing.T, newPool poolMaker, form sliceForm) {
		p, items := newPool(2, cp.WithQueueSize(0)), newGate(t)
		others := occupy(t, p, 2)
		call := startCall(func() error { return form.wait(p, 10, items.hold) })
		assert.Empty(t, items.started.atRest())

		others.release()
		assert.Len(t, items.started.atRest(), 1)
		others.release()
		assert.Len(t, items.started.atRest(), 2)
		items.open()
		assert.NoError(t, call.wait())
	})
}

func TestSliceFormsFollowResize(t *testing.T) {
	eachCase(t, sliceForms, func(t *testing.T, form sliceForm) {
		p, gate := cp.NewPool(1), newGate(t)
		call := startCall(func() error { return form.wait(p, 20, gate.hold) })
		p.Resize(4)
		assert.Len(t, gate.started.atRest(), 4)

		p.Resize(2)
		for _, started := range []int{4, 4, 5, 6} {
			gate.release()
			assert.Len(t, gate.started.atRest(), started)
		}
		gate.open()
		assert.NoError(t, call.wait())
	})
}

func TestSliceFormsWaitAtThePriorityOfTheirView(t *testing.T) {
	eachCase(t, sliceForms, func(t *testing.T, form sliceForm) {
		var order journal[int]
		p := cp.NewPool(1)
		gate := occupy(t, p, 1)
		for _, priority := range []int{-1, 1} {
			startCall(func() error { return form.wait(p.WithPriority(priority), 2, func(int) { order.add(priority) }) })
		}
		require.NoError(t, p.Go(func() { order.add(0) }))
		gate.open()
		assert.Equal(t, []int{1, 1, 0, -1, -1}, order.atRest())
	})
}

func TestSliceFormsRecurseOnOnePool(t *testing.T) {
	eachPair(t, poolKindsAndSerial, sliceForms, func(t *testing.T, newPool poolMaker, form sliceForm) {
		for _, size := range []int{1, 2, 5} {
			p := newPool(size)
			var working gauge
			var leaves func(ctx context.Context, depth int) (int, error)
			leaves = func(ctx context.Context, depth int) (int, error) {
				if working.work(); depth == 0 {
					return 1, nil
				}
				halves, err := form(ctx, p, 2, func(ctx context.Context, _ int) (int, error) { return leaves(ctx, depth-1) })
				return halves[0] + halves[1], err
			}
			counts, err := form(t.Context(), p, 1, func(ctx context.Context, _ int) (int, error) { return leaves(ctx, 5) })
			require.NoError(t, err)
			assert.Equal(t, []int{32}, counts)
			assert.LessOrEqual(t, working.peak(), size)
		}
	})
}

func TestSliceFormsOnSerialRunOnTheCaller(t *testing.T) {
	eachCase(t, sliceForms, func(t *testing.T, form sliceForm) {
		var goroutines []string
		require.NoError(t, form.wait(cp.Serial(), 5, func(int) { goroutines = append(goroutines, goroutineName()) }))
		assert.Equal(t, slices.Repeat([]string{goroutineName()}, 5), goroutines)
	})
}

func TestSliceFormsCountEachItemAsATask(t *testing.T) {
	eachPair(t, poolKinds, sliceForms, func(t *testing.T, newPool poolMaker, form sliceForm) {
		p, gate := newPool(2), newGate(t)
		call := startCall(func() error { return form.wait(p, 10, gate.hold) })
		gate.release()
		stats := p.Stats()
		assert.True(t, addsUp(stats) && stats.Running == 2 && stats.Succeeded == 1, "%+v", stats)

		gate.open()
		require.NoError(t, call.wait())
		assert.Equal(t, cp.Stats{Submitted: 10, Succeeded: 10}, countsOf(p))
	})
}

func TestPReduceCombinesOnlyResultsOfItems(t *testing.T) {
	eachCase(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		// The zero value is not the identity of a product.
		times := func(a, b int) int { return a * b }
		assert.Zero(t, cp.PReduce(newPool(4), itself, times, nil))
		assert.Equal(t, 7, cp.PReduce(newPool(4), itself, times, []int{7}))
		assert.Equal(t, 3628800, cp.PReduce(newPool(4), itself, times, upTo(11)[1:]))
	})
}

func TestSliceMistakesPanicAtTheCall(t *testing.T) {
	var noContext context.Context
	ctx, p := t.Context(), cp.NewPool(1)
	for _, n := range []int{0, 3} {
		for _, form := range sliceForms {
			assertMistake(t, "pool", func() { _, _ = form(ctx, nil, n, echoTask) })
		}
		const function = `function|\bf\b|body`
		assertMistake(t, function, func() { cp.PMapSlice[int, int](p, nil, upTo(n)) })
		assertMistake(t, function, func() { _, _ = cp.PMapSliceErr[int, int](ctx, p, nil, upTo(n)) })
		assertMistake(t, function, func() { cp.PRange(p, n, nil) })
		assertMistake(t, function, func() { _ = cp.PRangeErr(ctx, p, n, nil) })
		assertMistake(t, function, func() { cp.PReduce[int](p, nil, func(a, _ int) int { return a }, upTo(n)) })
		assertMistake(t, "combine", func() { cp.PReduce(p, itself, nil, upTo(n)) })

		for _, form := range fallibleSliceForms {
			assertMistake(t, "context|ctx", func() { _, _ = form(noContext, p, n, echoTask) })
			for pattern, option := range map[string]cp.Option{
				"option":       make([]cp.Option, 1)[0],
				"buffer":       cp.WithBuffer(1),
				"backlog":      cp.WithBacklog(1),
				"source ?wait": cp.WithSourceWait(time.Second),
				"OnSkip":       cp.OnSkip(func(int) {}),
				"OnDiscard":    cp.OnDiscard(func(int) {}),
				"PriorityBy":   cp.PriorityBy(itself),
			} {
				assertMistake(t, pattern, func() { _, _ = form(ctx, p, n, echoTask, option) })
			}
		}
	}
	assert.Zero(t, p.Stats().Submitted)
	assert.NoError(t, p.Shutdown(ctx), "no half-made call holds the pool")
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

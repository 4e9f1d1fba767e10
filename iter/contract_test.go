package iter_test

import (
	"context"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// A loop is a sequence of any type, with each item printed.
type loop = iter.Seq[string]

func printed[T any](seq iter.Seq[T]) loop {
	return func(yield func(string) bool) {
		seq(func(v T) bool { return yield(fmt.Sprint(v)) })
	}
}

func printed2[A, B any](seq iter.Seq2[A, B]) loop { return printed(joined(seq)) }

// eachAdapter runs test for each function that makes a sequence of a sequence.
func eachAdapter(t *testing.T, test func(t *testing.T, adapt func(iter.Seq[int]) loop)) {
	type ints = iter.Seq[int]
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	adapters := map[string]func(ints) loop{
		"Enumerate":  func(src ints) loop { return printed2(cpiter.Enumerate(src)) },
		"Zip first":  func(src ints) loop { return printed2(cpiter.Zip(src, cpiter.Count())) },
		"Zip second": func(src ints) loop { return printed2(cpiter.Zip(cpiter.Count(), src)) },
		"Nest":       func(src ints) loop { return printed2(cpiter.Nest(src, cpiter.Range)) },
		"Take":       func(src ints) loop { return printed(cpiter.Take(src, 6)) },
		"TakeErr":    func(src ints) loop { return printed2(cpiter.TakeErr(infallible(src), 6)) },
		"Map":        func(src ints) loop { return printed(cpiter.Map(src, isEven)) },
		"MapErr":     func(src ints) loop { return printed2(cpiter.MapErr(infallible(src), halved)) },
		"Until":      func(src ints) loop { return printed2(cpiter.Until(ctx, src)) },
		"UntilErr":   func(src ints) loop { return printed2(cpiter.UntilErr(ctx, infallible(src))) },
		"Generate": func(src ints) loop {
			return printed2(cpiter.Generate(func(_ context.Context, yield func(int) bool) error {
				src(yield)
				return nil
			}))
		},
		"Filter":     func(src ints) loop { return printed(cpiter.Filter(src, isEven)) },
		"FilterErr":  func(src ints) loop { return printed2(cpiter.FilterErr(infallible(src), isEven)) },
		"Flatten":    func(src ints) loop { return printed(cpiter.Flatten(cpiter.Batch(src, 2, 0))) },
		"FlattenErr": func(src ints) loop { return printed2(cpiter.FlattenErr(cpiter.BatchErr(infallible(src), 2, 0))) },
	}
	for _, maxWait := range []time.Duration{0, time.Hour} {
		adapters["Batch "+maxWait.String()] = func(src ints) loop { return printed(cpiter.Batch(src, 2, maxWait)) }
		adapters["BatchErr "+maxWait.String()] = func(src ints) loop {
			return printed2(cpiter.BatchErr(infallible(src), 2, maxWait))
		}
	}
	for name, adapt := range adapters {
		t.Run(name, func(t *testing.T) { test(t, adapt) })
	}
}

func TestAdaptersPullNothingBeforeTheLoop(t *testing.T) {
	eachAdapter(t, func(t *testing.T, adapt func(iter.Seq[int]) loop) {
		src := &counter{n: 5}
		adapt(src.all)
		assert.Equal(t, &counter{n: 5}, src)
	})
}

func TestAdaptersGiveNothingForNothing(t *testing.T) {
	eachAdapter(t, func(t *testing.T, adapt func(iter.Seq[int]) loop) {
		assert.Empty(t, slices.Collect(adapt(cpiter.Range(0))))
	})
}

func TestAdaptersStopWhereverTheLoopBreaksAndStartAfresh(t *testing.T) {
	eachAdapter(t, func(t *testing.T, adapt func(iter.Seq[int]) loop) {
		src := &counter{n: 5}
		seq := adapt(src.all)
		whole := slices.Collect(seq)
		require.NotEmpty(t, whole)

		for n := 1; n <= len(whole); n++ {
			var got []string
			src.returned = false
			seq(func(item string) bool {
				got = append(got, item)
				return len(got) < n
			})
			assert.Equal(t, whole[:n], got)
			assert.True(t, src.returned)
		}
	})
}

func TestAdaptersEndTheSourceWhenTheBodyPanics(t *testing.T) {
	eachAdapter(t, func(t *testing.T, adapt func(iter.Seq[int]) loop) {
		src := &counter{n: 100}
		assert.PanicsWithValue(t, "body", func() {
			for range adapt(src.all) {
				panic("body")
			}
		})
		assert.True(t, src.returned)
	})
}

// exits reports whether f ends its goroutine without returning or panicking.
func exits(f func()) bool {
	exited := make(chan bool)
	go func() {
		returned := false
		defer func() { exited <- recover() == nil && !returned }()
		f()
		returned = true
	}()
	return <-exited
}

func TestAdaptersEndTheSourceWhenTheBodyExits(t *testing.T) {
	eachAdapter(t, func(t *testing.T, adapt func(iter.Seq[int]) loop) {
		src := &counter{n: 100}
		assert.True(t, exits(func() {
			for range adapt(src.all) {
				runtime.Goexit()
			}
		}))
		assert.True(t, src.returned)
	})
}

func TestAdaptersPassOnTheSourcesPanicOrExit(t *testing.T) {
	eachAdapter(t, func(t *testing.T, adapt func(iter.Seq[int]) loop) {
		for _, n := range []int{0, 3} {
			endingIn := func(crash func()) func() {
				return func() {
					_ = slices.Collect(adapt(func(yield func(int) bool) {
						cpiter.Range(n)(yield)
						crash()
					}))
				}
			}
			assert.PanicsWithValue(t, "source", endingIn(func() { panic("source") }))
			assert.True(t, exits(endingIn(runtime.Goexit)))
		}
	})
}

func TestAdaptersAcceptASourceThatLocksItsThread(t *testing.T) {
	eachAdapter(t, func(t *testing.T, adapt func(iter.Seq[int]) loop) {
		locked := func(yield func(int) bool) {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			cpiter.Range(5)(yield)
		}
		assert.Equal(t, slices.Collect(adapt(cpiter.Range(5))), slices.Collect(adapt(locked)))
	})
}

func TestMistakesPanicAtTheCall(t *testing.T) {
	ints, fallible := cpiter.Range(3), infallible(cpiter.Range(3))
	var noContext context.Context
	for name, call := range map[string]func(){
		"FromChan of nil":           func() { cpiter.FromChan[int](nil) },
		"Lines of nil":              func() { cpiter.Lines(nil) },
		"Enumerate of nil":          func() { cpiter.Enumerate[int](nil) },
		"Zip of nil first":          func() { cpiter.Zip[int](nil, ints) },
		"Zip of nil second":         func() { cpiter.Zip[int, int](ints, nil) },
		"Nest of nil":               func() { cpiter.Nest(nil, cpiter.Range) },
		"Nest with no inner":        func() { cpiter.Nest[int, int](ints, nil) },
		"Take of nil":               func() { cpiter.Take[int](nil, 1) },
		"Filter of nil":             func() { cpiter.Filter(nil, isEven) },
		"Filter with no keep":       func() { cpiter.Filter(ints, nil) },
		"FilterErr of nil":          func() { cpiter.FilterErr(nil, isEven) },
		"FilterErr with no keep":    func() { cpiter.FilterErr(fallible, nil) },
		"Flatten of nil":            func() { cpiter.Flatten[int](nil) },
		"FlattenErr of nil":         func() { cpiter.FlattenErr[int](nil) },
		"Batch of nil":              func() { cpiter.Batch[int](nil, 1, 0) },
		"Batch of size 0":           func() { cpiter.Batch(ints, 0, 0) },
		"Batch of negative wait":    func() { cpiter.Batch(ints, 1, -1) },
		"BatchErr of nil":           func() { cpiter.BatchErr[int](nil, 1, 0) },
		"BatchErr of size -1":       func() { cpiter.BatchErr(fallible, -1, 0) },
		"Batch with a buffer":       func() { cpiter.Batch(ints, 1, 1, cp.WithBuffer(1)) },
		"Batch with OnDiscard":      func() { cpiter.Batch(ints, 1, 1, cp.OnDiscard(func([]int) {})) },
		"Batch with another OnSkip": func() { cpiter.Batch(ints, 1, 1, cp.OnSkip(func(string) {})) },
		"BatchErr that continues":   func() { cpiter.BatchErr(fallible, 1, 1, cp.ContinueOnError()) },
		"TakeErr of nil":            func() { cpiter.TakeErr[int](nil, 1) },
		"Map of nil":                func() { cpiter.Map(nil, isEven) },
		"Map with no f":             func() { cpiter.Map[int, int](ints, nil) },
		"MapErr of nil":             func() { cpiter.MapErr(nil, halved) },
		"MapErr with no f":          func() { cpiter.MapErr[int, int](fallible, nil) },
		"Generate of nil":           func() { cpiter.Generate[int](nil) },
		"Until of nil":              func() { cpiter.Until[int](context.Background(), nil) },
		"Until with no context":     func() { cpiter.Until(noContext, ints) },
		"UntilErr of nil":           func() { cpiter.UntilErr[int](context.Background(), nil) },
		"UntilErr with no context":  func() { cpiter.UntilErr(noContext, fallible) },
		"Collect of nil":            func() { _, _ = cpiter.Collect[int](nil) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() { assert.Regexp(t, "^claypoole: ", recover()) }()
			call()
		})
	}
}

package claypoole_test

import (
	"context"
	"iter"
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

// A mergeForm is Merge, or MergeErr over the same sources.
type mergeForm func(seqs []iter.Seq[int], opts ...cp.Option) stream[int]

var mergeForms = map[string]mergeForm{
	"Merge": func(seqs []iter.Seq[int], opts ...cp.Option) stream[int] {
		return plainStream(cpiter.Merge(seqs, opts...))
	},
	"MergeErr": func(seqs []iter.Seq[int], opts ...cp.Option) stream[int] {
		var fallible []iter.Seq2[int, error]
		for _, seq := range seqs {
			fallible = append(fallible, asErrForm(seq))
		}
		return fallibleStream(cpiter.MergeErr(fallible, opts...))
	},
}

// asErrForm makes seq fallible with the library's own glue, so that a stop still travels through.
func asErrForm[T any](seq iter.Seq[T]) iter.Seq2[T, error] {
	return cpiter.Until(context.Background(), seq)
}

// mergeFormFor picks the form that the trial's stage reads directly.
func mergeFormFor(s *trial) mergeForm {
	if s.is(hasFallibleSource) {
		return mergeForms["MergeErr"]
	}
	return mergeForms["Merge"]
}

// arrivingAt gives each item that many seconds after its loop began.
func arrivingAt(seconds ...int) iter.Seq[int] {
	return func(yield func(int) bool) {
		began := time.Now()
		for _, at := range seconds {
			time.Sleep(time.Duration(at)*time.Second - time.Since(began))
			if !yield(at) {
				return
			}
		}
	}
}

// openChannelOf returns a channel that holds the items and is never closed.
func openChannelOf(items ...int) chan int {
	ch := make(chan int, len(items))
	for _, item := range items {
		ch <- item
	}
	return ch
}

// leftInChannel takes what ch holds.
func leftInChannel(ch chan int) (left []int) {
	for len(ch) > 0 {
		left = append(left, <-ch)
	}
	return left
}

func TestMergeGivesItemsAsTheyComeOnEachLoop(t *testing.T) {
	eachCase(t, mergeForms, func(t *testing.T, merge mergeForm) {
		merged := merge([]iter.Seq[int]{arrivingAt(1, 4, 5), arrivingAt(), arrivingAt(2, 3, 9)})
		for range 2 {
			began := time.Now()
			r := beginReading(merged, func(at int) bool {
				assert.Equal(t, time.Duration(at)*time.Second, time.Since(began))
				return true
			}).wait()
			assert.NoError(t, r.failure())
			assert.Equal(t, []int{1, 2, 3, 4, 5, 9}, r.values.all())
		}
	})
}

func TestMergeKeepsEveryItemAndTheOrderOfEachSource(t *testing.T) {
	const each = 200
	counts := map[string]int{"no source": 0, "one": 1, "five": 5}
	eachPair(t, mergeForms, counts, func(t *testing.T, merge mergeForm, sources int) {
		var seqs []iter.Seq[int]
		for items := range slices.Chunk(upTo(sources*each), each) {
			seqs = append(seqs, slices.Values(items))
		}
		r := readAll(merge(seqs))
		assert.NoError(t, r.failure())
		got := r.values.all()
		slices.SortStableFunc(got, func(a, b int) int { return a/each - b/each })
		assert.Equal(t, upTo(sources*each), got)
	})
}

func TestMergePullsNothingBeforeItsLoop(t *testing.T) {
	eachCase(t, mergeForms, func(t *testing.T, merge mergeForm) {
		var pulls journal[int]
		merged := merge([]iter.Seq[int]{counted(2, &pulls), counted(2, &pulls)})
		assert.Empty(t, pulls.atRest())
		assert.Equal(t, 4, readAll(merged).values.count())
	})
}

func TestMergeErrPassesErrorsOnInTheirPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failing := func(yield func(int, error) bool) {
			for at := range arrivingAt(1, 3, 5) {
				if !yield(at, map[int]error{3: errSource}[at]) {
					return
				}
			}
		}
		r := readAll(fallibleStream(cpiter.MergeErr([]iter.Seq2[int, error]{failing, asErrForm(arrivingAt(2, 4))})))
		assert.Equal(t, []int{1, 2, 4, 5}, r.values.all())
		require.Len(t, r.turns, 5)
		assert.Same(t, errSource, r.turns[2].err)
	})
}

func TestMergeGivesWhatItPulledAheadToOnSkip(t *testing.T) {
	bodies := map[string]func(int) bool{
		"break":  stopReading,
		"panic":  func(int) bool { panic("body") },
		"Goexit": func(int) bool { runtime.Goexit(); return true },
	}
	eachPair(t, mergeForms, bodies, func(t *testing.T, merge mergeForm, leave func(int) bool) {
		var pulled, skipped journal[int]
		var open, inHook gauge
		source := func(first int) iter.Seq[int] {
			return func(yield func(int) bool) {
				open.enter()
				defer open.leave()
				defer time.Sleep(time.Minute) // A clean-up is awaited without limit.
				for i := first; ; i += 3 {
					pulled.add(i)
					if !yield(i) {
						return
					}
				}
			}
		}
		onSkip := cp.OnSkip(func(i int) { inHook.work(); skipped.add(i) })
		r := beginReading(merge([]iter.Seq[int]{source(0), source(1), source(2)}, onSkip), func(i int) bool {
			time.Sleep(time.Second)
			return leave(i)
		}).wait()
		assert.Zero(t, open.now(), "sources that have not returned")
		assert.Equal(t, 1, r.values.count())
		assert.ElementsMatch(t, pulled.all(), slices.Concat(r.values.all(), skipped.all()))
		assert.LessOrEqual(t, inHook.peak(), 1)
	})
}

func TestMergeLosesNoMessageWhenTheStageThatReadsItStops(t *testing.T) {
	const n = 40
	eachShapedEnding(t, anyVariant, func(t *testing.T, s *trial, cut shapedCut) {
		var skipped journal[int]
		first, second, idle := openChannelOf(upTo(n)[:n/2]...), make(chan int, n), make(chan int)
		go func() {
			time.Sleep(time.Millisecond) // Item 0 comes first, to set the ending off.
			for _, i := range upTo(n)[n/2:] {
				second <- i
			}
		}()
		seqs := []iter.Seq[int]{cpiter.FromChan(first), cpiter.FromChan(second), cpiter.FromChan(idle)}
		cut(2, mergeFormFor(s)(seqs, cp.OnSkip(skipped.add)), delayed(2*time.Second, echoTask), s.hooks()...)
		assert.Less(t, s.elapsed(), 4*time.Second, "an idle channel is not waited for")
		assert.ElementsMatch(t, upTo(n),
			slices.Concat(s.started.all(), s.skipped.all(), skipped.all(), leftInChannel(first), leftInChannel(second)))
	})
}

func TestMergeStopsEverySourceAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var causes journal[error]
		var filtered atomic.Int32
		matchNothing := func(int) bool {
			filtered.Add(1)
			time.Sleep(300 * time.Millisecond)
			return false
		}
		began := time.Now()
		r := readFirst(fallibleStream(cpiter.MergeErr([]iter.Seq2[int, error]{
			asErrForm(arrivingAt(1)),
			asErrForm(cpiter.FromChan(make(chan int))),
			asErrForm(cpiter.Filter(cpiter.Count(), matchNothing)),
			cp.PMapErr(t.Context(), cp.NewPool(1), awaitCancel(&causes), cpiter.Range(1)),
			cpiter.Generate(func(ctx context.Context, _ func(int) bool) error {
				_, err := awaitCancel(&causes)(ctx, 0)
				return err
			}),
		})))
		assert.NoError(t, r.failure())
		assert.Equal(t, 2, causes.count(), "contexts that ended")
		assert.EqualValues(t, 4, filtered.Load())
		assert.Equal(t, 1200*time.Millisecond, time.Since(began), "only the filter's last call is waited for")
	})
}

func TestMergeBoundsTheStagesThatItReads(t *testing.T) {
	const size = 2
	eachCase(t, mergeForms, func(t *testing.T, merge mergeForm) {
		var pulls [2]journal[int]
		var seqs []iter.Seq[int]
		for i := range pulls {
			seqs = append(seqs, cp.PMap(cp.NewPool(size), secondTask.plain(), counted(1000, &pulls[i])))
		}
		readFirstN(merge(seqs), 1, func(int) { time.Sleep(time.Hour) })
		for i := range pulls {
			assert.Less(t, pulls[i].count(), 300, "a buffer, the largest backlog and what was pulled ahead")
		}
	})
}

func TestMergeRaisesASourcesPanicAndStopsTheOthers(t *testing.T) {
	eachCase(t, mergeForms, func(t *testing.T, merge mergeForm) {
		captureSlog(t)
		crashing := func(yield func(int) bool) {
			arrivingAt(1)(yield)
			time.Sleep(time.Second)
			panic(errSource)
		}
		r := readAll(merge([]iter.Seq[int]{crashing, cpiter.FromChan(make(chan int))}))
		assert.Equal(t, []int{1}, r.values.all())
		assert.Same(t, errSource, r.panicked, "as from a plain loop")
	})
}

func sourceThatPanics(func(int) bool) { panic("source") }

func TestPanicOfAMergedSourceKeepsItsStack(t *testing.T) {
	eachCase(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		raised := recovered(func() {
			cp.PDoseq(newPool(1, quietPanics()), cpiter.Merge([]iter.Seq[int]{sourceThatPanics}), func(int) {})
		})
		require.IsType(t, &cp.PanicError{}, raised)
		assert.Contains(t, string(raised.(*cp.PanicError).Stack), "sourceThatPanics")
	})
}

func TestStopReachesEachErrFormOfAMergeMadeInASource(t *testing.T) {
	eachCase(t, map[string]bool{"outer first": false, "outer last": true}, func(t *testing.T, reversed bool) {
		idle := make(chan int)
		defer close(idle)
		outer := cpiter.Until(t.Context(), cpiter.FromChan(idle))
		src := func(yield func(int, error) bool) {
			seqs := []iter.Seq2[int, error]{outer, cpiter.Until(t.Context(), cpiter.Range(1))}
			if reversed {
				slices.Reverse(seqs)
			}
			cpiter.MergeErr(seqs)(yield)
		}
		began := time.Now()
		err := cp.PDoseqErr(t.Context(), cp.NewPool(1), src, delayed(time.Second, failingTask).fallibleEffect(),
			cp.WithSourceWait(time.Minute))
		assert.ErrorIs(t, err, errTask)
		assert.Equal(t, time.Second, time.Since(began))
	})
}

func TestMergeRaisesAPanicOfASourcesCleanUp(t *testing.T) {
	eachCase(t, mergeForms, func(t *testing.T, merge mergeForm) {
		r := readFirst(merge([]iter.Seq[int]{func(yield func(int) bool) {
			yield(0)
			panic(errSource)
		}}))
		assert.ErrorIs(t, r.failure(), errSource)
	})
}

func TestMergeSkipsEveryItemThoughOnSkipPanics(t *testing.T) {
	eachCase(t, mergeForms, func(t *testing.T, merge mergeForm) {
		var skipped journal[int]
		merged := merge([]iter.Seq[int]{arrivingAt(1), arrivingAt(2), arrivingAt(3)}, cp.OnSkip(func(i int) {
			skipped.add(i)
			panic(errTask)
		}))
		r := readFirstN(merged, 1, func(int) { time.Sleep(time.Minute) })
		assert.ErrorIs(t, r.failure(), errTask)
		assert.ElementsMatch(t, []int{2, 3}, skipped.all())
	})
}

func TestMergeAwaitsACleanUpThoughASourceThatItLeftBehindReturns(t *testing.T) {
	eachCase(t, mergeForms, func(t *testing.T, merge mergeForm) {
		began := time.Now()
		cleaningUp := func(yield func(int) bool) {
			defer time.Sleep(time.Minute)
			arrivingAt(1)(yield)
		}
		r := readFirst(merge([]iter.Seq[int]{cleaningUp, arrivingAt(10)}, cp.WithSourceWait(time.Second)))
		assert.NoError(t, r.failure())
		assert.Equal(t, time.Second+time.Minute, time.Since(began))
	})
}

func TestMergesWithinOneSourceLeaveNothingBehind(t *testing.T) {
	const n = 3000
	var growth int64
	src := cpiter.Nest(cpiter.Range(n), func(i int) iter.Seq[int] {
		if i == 0 || i == n-1 {
			collectGarbage()
			growth = heapInUse() - growth
		}
		return cpiter.Merge([]iter.Seq[int]{cpiter.Range(1), cpiter.Range(1)})
	})
	cp.PDoseq2(cp.NewPool(2), src, func(int, int) {})
	assert.Less(t, growth, int64(200*n), "the heap's growth")
}

func TestMergeErrDoesNotAddADeliveredErrorToALaterCancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := cancellable(t)
		src := cpiter.Generate(func(ctx context.Context, _ func(int) bool) error { <-ctx.Done(); return nil })
		failing := func(yield func(int, error) bool) { yield(0, errTask) }
		var errs []error
		for _, err := range cp.PMapErr(ctx, cp.NewPool(1), echoTask, cpiter.MergeErr([]iter.Seq2[int, error]{src, failing}), cp.ContinueOnError()) {
			errs = append(errs, err)
			synctest.Wait()
			cancel(errCause)
		}
		assert.Equal(t, []error{errTask, errCause}, errs)
	})
}

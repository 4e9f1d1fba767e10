package claypoole_test

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// A batchByForm is BatchBy, or BatchByErr over the same source.
type batchByForm func(
	seq iter.Seq[int], limit int64, cost func(int) int64, maxWait time.Duration, opts ...cp.Option,
) stream[[]int]

var batchByForms = map[string]batchByForm{
	"BatchBy": func(
		seq iter.Seq[int], limit int64, cost func(int) int64, maxWait time.Duration, opts ...cp.Option,
	) stream[[]int] {
		return plainStream(cpiter.BatchBy(seq, limit, cost, maxWait, opts...))
	},
	"BatchByErr": func(
		seq iter.Seq[int], limit int64, cost func(int) int64, maxWait time.Duration, opts ...cp.Option,
	) stream[[]int] {
		return fallibleStream(cpiter.BatchByErr(asErrForm(seq), limit, cost, maxWait, opts...))
	},
}

var batchByWaits = map[string]time.Duration{"untimed": 0, "timed": time.Hour}

func costOfItself(i int) int64 { return int64(i) }

// Two such items fit in a limit of 5, and it takes a third to show that the batch is full.
func costOfTwo(int) int64 { return 2 }

func TestBatchByFillsEachBatchUpToTheLimit(t *testing.T) {
	eachPair(t, batchByForms, batchByWaits, func(t *testing.T, batchBy batchByForm, maxWait time.Duration) {
		for name, want := range map[string][][]int{
			"nothing":                  nil,
			"short of the limit":       {{3, 3, 3}, {3, 4}, {4}},
			"at the limit":             {{5, 5}, {10}, {1, 9}},
			"over the limit":           {{11}, {1, 2}, {12}, {13}, {3}},
			"free items":               {{0, 0, 4, 0}},
			"free items stay apart":    {{0}, {11}, {0}},
			"no small item moves back": {{6}, {7, 1}},
		} {
			src := slices.Values(slices.Concat(want...))
			got, err := cpiter.Collect(batchBy(src, 10, costOfItself, maxWait).fallible())
			assert.NoError(t, err, name)
			assert.Equal(t, fmt.Sprint(want), fmt.Sprint(got), name)
		}
	})
}

func TestBatchByTakesASumThatOverflowsAsOverTheLimit(t *testing.T) {
	eachPair(t, batchByForms, batchByWaits, func(t *testing.T, batchBy batchByForm, maxWait time.Duration) {
		cost := func(int) int64 { return math.MaxInt64 - 1 }
		assert.Equal(t, [][]int{{0}, {1}}, slices.Collect(batchBy(cpiter.Range(2), math.MaxInt64, cost, maxWait).plain()))
	})
}

func TestBatchByGivesAPartialBatchAfterMaxWait(t *testing.T) {
	type timing struct {
		maxWait time.Duration
		want    []string
	}
	eachPair(t, batchByForms, map[string]timing{
		// Item 3 does not fit, and its batch is timed from when it came.
		"timed":   {5 * time.Second, []string{"[1 2] at 3s", "[3 4] at 8s", "[20] at 25s", "[60] at 1m0s"}},
		"untimed": {0, []string{"[1 2] at 3s", "[3 4] at 20s", "[20 60] at 1m0s"}},
	}, func(t *testing.T, batchBy batchByForm, c timing) {
		var got []string
		began := time.Now()
		for batch := range batchBy(arrivingAt(1, 2, 3, 4, 20, 60), 5, costOfTwo, c.maxWait).plain() {
			got = append(got, fmt.Sprint(batch, " at ", time.Since(began)))
		}
		assert.Equal(t, c.want, got)
	})
}

func TestBatchByErrGivesTheBatchInTheMakingBeforeAnError(t *testing.T) {
	eachCase(t, batchByWaits, func(t *testing.T, maxWait time.Duration) {
		src := func(yield func(int, error) bool) {
			for _, i := range []int{-1, 6, 6, -1, -1, 5, 5} {
				if !yield(i, map[int]error{-1: errSource}[i]) {
					return
				}
			}
		}
		cost := func(i int) int64 {
			assert.Positive(t, i, "an error has no cost")
			return int64(i)
		}
		var got []any
		for batch, err := range cpiter.BatchByErr(src, 10, cost, maxWait) {
			if err != nil {
				got = append(got, err)
			} else {
				got = append(got, batch)
			}
		}
		assert.Equal(t, []any{errSource, []int{6}, []int{6}, errSource, errSource, []int{5, 5}}, got)
	})
}

func TestBatchByGivesTheItemThatDidNotFitToOnSkip(t *testing.T) {
	eachPair(t, batchByForms, batchByWaits, func(t *testing.T, batchBy batchByForm, maxWait time.Duration) {
		var skipped journal[int]
		ch := openChannelOf(upTo(6)...)
		for batch := range batchBy(cpiter.FromChan(ch), 5, costOfTwo, maxWait, cp.OnSkip(skipped.add)).plain() {
			assert.Equal(t, []int{0, 1}, batch)
			time.Sleep(time.Second)
			break
		}
		assert.Contains(t, skipped.all(), 2)
		assert.ElementsMatch(t, []int{2, 3, 4, 5}, slices.Concat(skipped.all(), leftInChannel(ch)))
	})
}

func TestBatchByTakesNothingFromAChannelWhileItsLoopBodyRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ch := openChannelOf(0)
		for batch := range cpiter.BatchBy(cpiter.FromChan(ch), 5, costOfTwo, time.Second) {
			assert.Equal(t, []int{0}, batch)
			ch <- 1
			time.Sleep(time.Minute)
			break
		}
		assert.Equal(t, []int{1}, leftInChannel(ch))
	})
}

func TestBatchByTakesNothingFromAStageWhileItsLoopBodyRuns(t *testing.T) {
	eachShaped(t, hasReader|takesSingles, func(t *testing.T, s *trial) {
		results := s.start(s.newPool(2), s.items(2), sleepingTask(1, 10), s.hooks()...)
		batches := fallibleStream(cpiter.BatchByErr(results.fallible(), 5, costOfTwo, time.Second))
		if s.is(hasNoError) {
			batches = plainStream(cpiter.BatchBy(results.plain(), 5, costOfTwo, time.Second))
		}
		for batch := range batches.plain() {
			assert.Equal(t, []int{0}, batch)
			time.Sleep(time.Minute)
			break
		}
		assert.Equal(t, []int{1}, s.discarded.all())
	})
}

func TestBatchByGivesTheBatchInTheMakingToTheOnSkipOfAStage(t *testing.T) {
	for _, v := range variantsWith[[]int](hasError) {
		t.Run(v.name, func(t *testing.T) {
			eachCase(t, batchByWaits, func(t *testing.T, maxWait time.Duration) {
				batchBy := batchByForms["BatchBy"]
				if v.is(hasFallibleSource) {
					batchBy = batchByForms["BatchByErr"]
				}
				var ran, skipped journal[[]int]
				var passedOver journal[int]
				ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, errCause)
				defer cancel()
				began := time.Now()
				_, err := cpiter.Collect(v.call(stageArgs[[]int]{
					ctx:  ctx,
					pool: cp.NewPool(2),
					src:  batchBy(cpiter.FromChan(openChannelOf(0, 1, 2, 3)), 5, costOfTwo, maxWait, cp.OnSkip(passedOver.add)),
					task: func(_ context.Context, batch []int) ([]int, error) { ran.add(batch); return batch, nil },
					opts: []cp.Option{cp.OnSkip(skipped.add)},
				}).fallible())
				assert.ErrorIs(t, err, errCause)
				assert.Equal(t, time.Second, time.Since(began))
				assert.Equal(t, [][]int{{0, 1}}, ran.all())
				assert.Equal(t, [][]int{{2, 3}}, skipped.all())
				assert.Empty(t, passedOver.all())
			})
		})
	}
}

func TestBatchByLosesNoMessageWhenABusyStageStops(t *testing.T) {
	const n = 30
	for _, v := range variantsWith[[]int](hasFallibleSource) {
		t.Run(v.name, func(t *testing.T) {
			eachCase(t, batchByWaits, func(t *testing.T, maxWait time.Duration) {
				var seen journal[int]
				note := func(batch []int) {
					for _, i := range batch {
						seen.add(i)
					}
				}
				ch := openChannelOf(upTo(n)...)
				_, err := cpiter.Collect(v.call(stageArgs[[]int]{
					ctx:  t.Context(),
					pool: cp.NewPool(1),
					src:  batchByForms["BatchByErr"](cpiter.FromChan(ch), 5, costOfTwo, maxWait, cp.OnSkip(seen.add)),
					task: func(_ context.Context, batch []int) ([]int, error) {
						note(batch)
						time.Sleep(time.Second)
						return nil, errTask
					},
					opts: []cp.Option{cp.OnSkip(note)},
				}).fallible())
				assert.Same(t, errTask, err)
				assert.ElementsMatch(t, upTo(n), slices.Concat(seen.all(), leftInChannel(ch)))
			})
		})
	}
}

func TestBatchByRaisesAPanicOfItsCostOnceItsSourceHasReturned(t *testing.T) {
	eachPair(t, batchByForms, batchByWaits, func(t *testing.T, batchBy batchByForm, maxWait time.Duration) {
		captureSlog(t)
		var open gauge
		src := func(yield func(int) bool) {
			open.enter()
			defer open.leave()
			cpiter.Count()(yield)
		}
		batches := batchBy(src, 5, func(int) int64 { panic(errTask) }, maxWait)
		assert.ErrorIs(t, panicAsError(func() { _ = slices.Collect(batches.plain()) }), errTask)
		assert.Zero(t, open.now())
	})
}

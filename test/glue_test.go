package claypoole_test

import (
	"context"
	"iter"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
	"github.com/claypoole/claypoole/lazy"
)

func TestGlueThatMatchesNothingStopsWithItsStage(t *testing.T) {
	type keeper = func(int) bool
	endless := func(yield func(int) bool) {
		for i := 0; yield(i); i++ {
			continue
		}
	}
	sieves := map[string]func(keeper) iter.Seq[int]{
		"Filter of Count":           func(keep keeper) iter.Seq[int] { return cpiter.Filter(cpiter.Count(), keep) },
		"Filter of a user's source": func(keep keeper) iter.Seq[int] { return cpiter.Filter(endless, keep) },
		"Flatten of empty slices": func(keep keeper) iter.Seq[int] {
			return cpiter.Flatten(cpiter.Map(cpiter.Count(), func(i int) []int {
				if keep(i) {
					return []int{i}
				}
				return nil
			}))
		},
	}
	for name, sieve := range sieves {
		t.Run(name, func(t *testing.T) {
			eachEnding(t, anyVariant, func(t *testing.T, s *trial, run cutShort) {
				var calls atomic.Int32
				run(2, plainStream(sieve(func(i int) bool {
					if calls.Add(1); i > 0 {
						time.Sleep(300 * time.Millisecond)
					}
					return i == 0
				})).glued())
				assert.Equal(t, 1200*time.Millisecond, s.elapsed(), "the call under way at the stop is the last")
				time.Sleep(time.Minute)
				assert.EqualValues(t, 5, calls.Load())
			})
		})
	}
}

func TestGlueThatWantsNothingStopsTheStageThatFeedsIt(t *testing.T) {
	eachCase(t, map[string]func(iter.Seq[int]) iter.Seq[int]{
		"Take":       func(seq iter.Seq[int]) iter.Seq[int] { return cpiter.Take(seq, 0) },
		"Zip first":  func(seq iter.Seq[int]) iter.Seq[int] { return firstsOf(cpiter.Zip(seq, cpiter.Range(0))) },
		"Zip second": func(seq iter.Seq[int]) iter.Seq[int] { return firstsOf(cpiter.Zip(cpiter.Range(0), seq)) },
		"TakeErr": func(seq iter.Seq[int]) iter.Seq[int] {
			return firstsOf(cpiter.TakeErr(cpiter.Until(context.Background(), seq), 0))
		},
		"Take of a lazy stage": func(seq iter.Seq[int]) iter.Seq[int] {
			return cpiter.Take(lazy.PMap(cp.NewPool(1), itself, seq), 0)
		},
	}, func(t *testing.T, glue func(iter.Seq[int]) iter.Seq[int]) {
		for _, v := range variantsWith[int](isEager | hasSource | hasNoError) {
			s := newTrial(t, v, onPool)
			results := s.start(s.newPool(2), s.items(100), secondTask, s.hooks()...)
			synctest.Wait()
			assert.Empty(t, slices.Collect(glue(results.plain())))
			s.assertOver()
			assert.LessOrEqual(t, s.started.count(), 6, v.name)
		}
	})
}

func TestStopSendsAPartialBatchToOnSkip(t *testing.T) {
	for _, maxWait := range []time.Duration{0, time.Hour} {
		runInBubble(t, maxWait.String(), func(t *testing.T) {
			var skipped [][]int
			_, src := channelOf(0, 1, 2, 3, 4)
			err := cp.PDoseqErr(t.Context(), cp.NewPool(2), cpiter.Batch(src.plain(), 3, maxWait),
				func(context.Context, []int) error {
					time.Sleep(time.Second)
					return errTask
				}, cp.OnSkip(func(batch []int) { skipped = append(skipped, batch) }))
			assert.Equal(t, errTask, err)
			assert.Equal(t, [][]int{{3, 4}}, skipped)
		})
	}
}

func TestGlueGivesWhatFlattenHoldsToTheStagesOnSkip(t *testing.T) {
	eachEnding(t, takesSingles, func(t *testing.T, s *trial, run cutShort) {
		slice := slices.Values([][]int{upTo(30)})
		src := plainStream(cpiter.Flatten(slice))
		if s.is(hasFallibleSource) {
			src = fallibleStream(cpiter.FlattenErr(plainStream(slice).fallible()))
		}
		run(2, src, s.hooks()...)
		assert.ElementsMatch(t, upTo(30), slices.Concat(s.started.all(), s.skipped.all()))
	})
}

func TestGlueTakesNothingFromAChannelDuringATimedFlush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ch, src := channelOf(1)
		for batch := range cpiter.Batch(src.plain(), 10, time.Second) {
			assert.Equal(t, []int{1}, batch)
			ch <- 2
			time.Sleep(time.Minute)
			break
		}
		assert.Len(t, ch, 1)
	})
}

func TestGlueTakesNothingFromAStageDuringATimedFlush(t *testing.T) {
	eachVariant(t, hasReader|hasSource, func(t *testing.T, s *trial) {
		results := s.start(s.newPool(2), s.items(2), sleepingTask(1, 10), s.hooks()...)
		batches := cpiter.BatchErr(results.fallible(), 10, time.Second)
		if s.is(hasNoError) {
			batches = plainStream(cpiter.Batch(results.plain(), 10, time.Second)).fallible()
		}
		for batch, err := range batches {
			assert.NoError(t, err)
			assert.Equal(t, []int{0}, batch)
			time.Sleep(time.Minute)
			break
		}
		assert.Equal(t, []int{1}, s.discarded.all())
	})
}

func TestGlueLosesNoMessageWhenTheStageBehindATimedBatchIsCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The buffer has one place, so the stage does not pull during the flush.
		var skipped []int
		ch, src := channelOf(1)
		ctx, cancel := context.WithCancel(t.Context())
		err := cp.PDoseqErr(ctx, cp.NewPool(1), cpiter.Batch(src.plain(), 10, time.Second), func(context.Context, []int) error {
			ch <- 2
			synctest.Wait()
			cancel()
			return nil
		}, cp.WithBuffer(1), cp.OnSkip(func(batch []int) { skipped = append(skipped, batch...) }))
		assert.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, 1, len(ch)+len(skipped), "message 2 is in the channel, or was skipped")
	})
}

func TestGlueGivesATimedBatchOnTimeWhileAnEarlierStepIsSlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, givenAt := time.Now(), map[int]time.Duration{}
		slow := cpiter.Map(cpiter.Range(2), sleepingTask(0, 60).plain())
		for batch := range cpiter.Batch(cpiter.Take(slow, 2), 10, time.Second) {
			givenAt[batch[0]] = time.Since(began)
		}
		assert.Equal(t, map[int]time.Duration{0: time.Second, 1: time.Minute}, givenAt)
	})
}

func TestGlueUnderUntilTakesNoReadyItemOnceTheContextHasEnded(t *testing.T) {
	// Each has more items at hand, and calls taken with every one that it takes.
	eachCase(t, map[string]func(taken func(int) int) iter.Seq[int]{
		"a stage behind a filter": func(taken func(int) int) iter.Seq[int] {
			results := cp.PMap(cp.NewPool(2), itself, cpiter.Range(10))
			synctest.Wait()
			return cpiter.Filter(results, func(i int) bool { return taken(i) < 0 })
		},
		"Flatten behind a map": func(taken func(int) int) iter.Seq[int] {
			return cpiter.Map(cpiter.Flatten(slices.Values([][]int{upTo(10)})), taken)
		},
	}, func(t *testing.T, glue func(func(int) int) iter.Seq[int]) {
		ctx, cancel := cancellable(t)
		var taken []int
		_, err := cpiter.Collect(cpiter.Until(ctx, glue(func(i int) int {
			taken = append(taken, i)
			cancel(errCause)
			return i
		})))
		assert.Same(t, errCause, err)
		assert.Equal(t, []int{0}, taken)
	})
}

func TestZipCallsTheFunctionOfAMapOnItsOwnGoroutine(t *testing.T) {
	names := cpiter.Map(cpiter.Range(3), func(int) string { return goroutineName() })
	for _, name := range cpiter.Zip(cpiter.Range(3), names) {
		assert.Equal(t, goroutineName(), name)
	}
}

func TestZipStopsAStageBehindGlueThatItNeverPulled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := cp.NewPool(1)
		results := cp.PMap(p, func(i int) int { time.Sleep(time.Second); return i }, cpiter.Range(1000))
		for range cpiter.Zip(cpiter.Range(0), cpiter.Flatten(cpiter.Batch(results, 1, 0))) {
			t.Error("a pair")
		}
		p.StopAndWait()
		assert.LessOrEqual(t, p.Stats().Succeeded, uint64(1))
	})
}

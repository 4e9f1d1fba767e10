package iter_test

import (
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

// eachWait runs test on synctest's clock, with no timer and with one that never fires.
func eachWait(t *testing.T, test func(t *testing.T, maxWait time.Duration)) {
	for _, maxWait := range []time.Duration{0, time.Hour} {
		t.Run(maxWait.String(), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, maxWait) })
		})
	}
}

func TestBatchFillsEachBatchAndGivesTheRest(t *testing.T) {
	eachWait(t, func(t *testing.T, maxWait time.Duration) {
		for size, want := range map[int][][]int{
			1:           {{0}, {1}, {2}, {3}},
			2:           {{0, 1}, {2, 3}},
			3:           {{0, 1, 2}, {3}},
			math.MaxInt: {{0, 1, 2, 3}},
		} {
			assert.Equal(t, want, slices.Collect(cpiter.Batch(cpiter.Range(4), size, maxWait)))
		}
	})
}

func TestBatchesAreTheReadersToKeep(t *testing.T) {
	eachWait(t, func(t *testing.T, maxWait time.Duration) {
		batches := slices.Collect(cpiter.Batch(cpiter.Range(4), 2, maxWait))
		batches[0] = append(batches[0], -1)
		assert.Equal(t, [][]int{{0, 1, -1}, {2, 3}}, batches)
	})
}

func TestBatchErrGivesItsPartialBatchBeforeAnError(t *testing.T) {
	eachWait(t, func(t *testing.T, maxWait time.Duration) {
		src := script(bad[int](), good(1), good(2), good(3), bad[int](), bad[int](), good(4))
		want := []pair[[]int, error]{
			bad[[]int](), good([]int{1, 2}), good([]int{3}), bad[[]int](), bad[[]int](), good([]int{4}),
		}
		for n := range len(want) + 1 {
			got := cpiter.Take(joined(cpiter.BatchErr(src, 2, maxWait)), n)
			assert.Equal(t, want[:n], slices.AppendSeq(want[:0:0], got))
		}
	})
}

// arrivals is a source that gives each number at that second, and ends at second 100.
func arrivals(seconds ...int) iter.Seq[int] {
	return func(yield func(int) bool) {
		start := time.Now()
		sleepUntil := func(second int) { time.Sleep(time.Duration(second)*time.Second - time.Since(start)) }
		for _, second := range seconds {
			if sleepUntil(second); !yield(second) {
				return
			}
		}
		sleepUntil(100)
	}
}

func TestBatchTiming(t *testing.T) {
	type schedule map[int][]int // the batch given at each second
	for name, c := range map[string]struct {
		seconds []int
		maxWait time.Duration
		want    schedule
	}{
		"a full batch goes at once":           {[]int{1, 2, 3}, 10 * time.Second, schedule{3: {1, 2, 3}}},
		"the wait counts from the first item": {[]int{5, 14}, 10 * time.Second, schedule{15: {5, 14}}},
		"each batch has its own wait":         {[]int{1, 2, 3, 9, 12, 40}, 10 * time.Second, schedule{3: {1, 2, 3}, 19: {9, 12}, 50: {40}}},
		"the end cuts the wait short":         {[]int{95}, 10 * time.Second, schedule{100: {95}}},
		"an idle source gives no batch":       {nil, 10 * time.Second, schedule{}},
		"with no wait only the end will do":   {[]int{1, 2, 50, 60}, 0, schedule{50: {1, 2, 50}, 100: {60}}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				for _, batches := range []iter.Seq2[[]int, error]{
					infallible(cpiter.Batch(arrivals(c.seconds...), 3, c.maxWait)),
					cpiter.BatchErr(infallible(arrivals(c.seconds...)), 3, c.maxWait),
				} {
					got, start := schedule{}, time.Now()
					for batch, err := range batches {
						assert.NoError(t, err)
						got[int(time.Since(start).Seconds())] = batch
					}
					assert.Equal(t, c.want, got)
				}
			})
		})
	}
}

func TestBatchLosesNothingToASlowReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got []int
		seconds := []int{1, 2, 4, 5, 6, 7, 8, 20, 21, 40}
		for batch := range cpiter.Batch(arrivals(seconds...), 3, time.Second) {
			assert.NotEmpty(t, batch)
			got = append(got, batch...)
			time.Sleep(7 * time.Second)
		}
		assert.Equal(t, seconds, got)
	})
}

func TestBatchReleasesAnIdleChannelWhenTheLoopBreaks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ch, start := make(chan int, 1), time.Now()
		ch <- 1
		batches := cpiter.Take(cpiter.Batch(cpiter.FromChan(ch), 3, time.Second), 1)
		assert.Equal(t, [][]int{{1}}, slices.Collect(batches))
		assert.Equal(t, time.Second, time.Since(start))

		ch <- 2
		synctest.Wait()
		assert.Len(t, ch, 1)
	})
}

func TestBatchWithNoTimerReadsNothingAhead(t *testing.T) {
	src := &counter{n: 9}
	for batch := range cpiter.Take(cpiter.Batch(src.all, 2, 0), 3) {
		assert.Equal(t, batch[1]+1, src.pulled)
	}
	assert.Equal(t, 6, src.pulled)
}

func TestBatchReadsNothingAheadFromAChannel(t *testing.T) {
	eachWait(t, func(t *testing.T, maxWait time.Duration) {
		ch := make(chan int, 9)
		for i := range cap(ch) {
			ch <- i
		}
		for batch := range cpiter.Take(cpiter.Batch(cpiter.FromChan(ch), 2, maxWait), 3) {
			synctest.Wait()
			assert.Len(t, ch, 8-batch[1])
		}
		assert.Len(t, ch, 3)
	})
}

// eachTimedBatch runs test with a function that reads one batch of src, which
// waits a second for it to fill, and breaks.
func eachTimedBatch(t *testing.T, test func(t *testing.T, first func(src iter.Seq[int], opts ...cp.Option))) {
	for name, batches := range map[string]func(iter.Seq[int], ...cp.Option) iter.Seq2[[]int, error]{
		"Batch": func(src iter.Seq[int], opts ...cp.Option) iter.Seq2[[]int, error] {
			return infallible(cpiter.Batch(src, 3, time.Second, opts...))
		},
		"BatchErr": func(src iter.Seq[int], opts ...cp.Option) iter.Seq2[[]int, error] {
			return cpiter.BatchErr(infallible(src), 3, time.Second, opts...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				test(t, func(src iter.Seq[int], opts ...cp.Option) {
					got := slices.Collect(cpiter.Take(joined(batches(src, opts...)), 1))
					assert.Equal(t, []pair[[]int, error]{good([]int{0})}, got)
				})
			})
		})
	}
}

func TestBatchAwaitsASlowSourceAndSkipsWhatItGives(t *testing.T) {
	eachTimedBatch(t, func(t *testing.T, first func(iter.Seq[int], ...cp.Option)) {
		var skipped []int
		start := time.Now()
		first(arrivals(0, 4, 5), cp.OnSkip(func(i int) { skipped = append(skipped, i) }))
		assert.Equal(t, 4*time.Second, time.Since(start))
		assert.Equal(t, []int{4}, skipped)
	})
}

func TestBatchLeavesAStuckSourceBehindAndSkipsWhatItGives(t *testing.T) {
	eachTimedBatch(t, func(t *testing.T, first func(iter.Seq[int], ...cp.Option)) {
		for want, opts := range map[time.Duration][]cp.Option{
			6 * time.Second:  nil,
			time.Second:      {cp.WithSourceWait(0)},
			31 * time.Second: {cp.WithSourceWait(30 * time.Second)},
			90 * time.Second: {cp.WithSourceWait(-1)},
		} {
			skipped, start := make(chan int, 1), time.Now()
			first(arrivals(0, 90), append(opts, cp.OnSkip(func(i int) { skipped <- i }))...)
			assert.Equal(t, want, time.Since(start))
			assert.Equal(t, 90, <-skipped)
		}
	})
}

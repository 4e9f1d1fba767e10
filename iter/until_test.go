package iter_test

import (
	"context"
	"iter"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

type untilFunc func(context.Context, iter.Seq[int]) iter.Seq2[int, error]

// eachUntil runs test with a context that ends with errBroken after 10.5 s.
func eachUntil(t *testing.T, test func(context.Context, *testing.T, untilFunc)) {
	for name, until := range map[string]untilFunc{
		"Until": cpiter.Until[int],
		"UntilErr": func(ctx context.Context, seq iter.Seq[int]) iter.Seq2[int, error] {
			return cpiter.UntilErr(ctx, cpiter.Until(context.Background(), seq))
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeoutCause(t.Context(), untilDeadline, errBroken)
				defer cancel()
				test(ctx, t, until)
			})
		})
	}
}

const untilDeadline = 10500 * time.Millisecond

func TestUntilReleasesAnIdleChannelAndGivesTheCauseOnce(t *testing.T) {
	eachUntil(t, func(ctx context.Context, t *testing.T, until untilFunc) {
		ch, start := make(chan int, 1), time.Now()
		ch <- 1
		assert.Equal(t, []pair[int, error]{good(1), bad[int]()}, slices.Collect(joined(until(ctx, cpiter.FromChan(ch)))))
		assert.Equal(t, untilDeadline, time.Since(start))

		ch <- 2
		synctest.Wait()
		assert.Len(t, ch, 1)
	})
}

func TestUntilTakesNothingOnceItsContextHasEnded(t *testing.T) {
	eachUntil(t, func(ctx context.Context, t *testing.T, until untilFunc) {
		ch := make(chan int, 3)
		for i := range cap(ch) {
			ch <- i
		}
		seq := joined(until(ctx, cpiter.FromChan(ch)))

		var got []pair[int, error]
		for turn := range seq {
			got = append(got, turn)
			time.Sleep(time.Minute)
		}
		assert.Equal(t, []pair[int, error]{good(0), bad[int]()}, got)
		assert.Equal(t, []pair[int, error]{bad[int]()}, slices.Collect(seq), "a loop that begins after the end")
		assert.Len(t, ch, 2)
	})
}

func TestUntilTellsAUsersSourceToStopAndAwaitsIt(t *testing.T) {
	eachUntil(t, func(ctx context.Context, t *testing.T, until untilFunc) {
		start := time.Now()
		got, err := cpiter.Collect(until(ctx, arrivals(1, 10, 12, 13)))
		assert.Same(t, errBroken, err)
		assert.Subset(t, got, []int{1, 10})
		assert.Equal(t, 12*time.Second, time.Since(start))
	})
}

func TestUntilStopsAStageThatHasNoContext(t *testing.T) {
	eachUntil(t, func(ctx context.Context, t *testing.T, until untilFunc) {
		src, p := &counter{n: 100}, cp.NewPool(1)
		var discarded []int
		results := cp.PMap(p, func(i int) int {
			time.Sleep(4 * time.Second)
			return i
		}, src.all, cp.OnDiscard(func(i int) { discarded = append(discarded, i) }))

		got, err := cpiter.Collect(until(ctx, results))
		assert.Same(t, errBroken, err)
		assert.Equal(t, []int{0, 1}, got)
		assert.Equal(t, []int{2}, discarded)
		assert.True(t, src.returned)
	})
}

func TestUntilErrEndsTheContextOfGenerate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, errBroken)
		defer cancel()
		waiting := cpiter.Generate(func(ctx context.Context, _ func(int) bool) error {
			<-ctx.Done()
			return ctx.Err()
		})
		assert.Equal(t, []pair[int, error]{bad[int]()}, slices.Collect(joined(cpiter.UntilErr(ctx, waiting))))
	})
}

func TestUntilErrPassesErrorsOnInTheirPlace(t *testing.T) {
	want := []pair[int, error]{good(1), bad[int](), good(2)}
	assert.Equal(t, want, slices.Collect(joined(cpiter.UntilErr(t.Context(), script(want...)))))
}

package claypoole_test

import (
	"context"
	"flag"
	"iter"
	"math"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// These tests run on the real clock, at full speed.

var distinctKeys = flag.Int("keys", 50_000, "how many distinct keys the test of LimitBy's memory uses, such as 10000000")

// runKeyed runs task on each item of src, and returns the stage's first error.
func runKeyed(v variant[int], src iter.Seq[int], task work[int], opts ...cp.Option) error {
	args := stageArgs[int]{ctx: context.Background(), pool: cp.NewPool(4), src: plainStream(src), task: task, opts: opts}
	for _, err := range v.call(args).fallible() {
		if err != nil {
			return err
		}
	}
	return nil
}

// The tasks share memory with no lock of their own, for the race detector to judge.
func TestLimitByOfOneShowsEachTaskWhatTheLastOneDid(t *testing.T) {
	const keys, n = 3, 900
	for _, v := range variantsWith[int](takesSingles) {
		t.Run(v.name, func(t *testing.T) {
			var got, want [keys][]int
			for i := range n {
				want[i%keys] = append(want[i%keys], i)
			}
			task := func(_ context.Context, i int) (int, error) {
				got[i%keys] = append(got[i%keys], i)
				return i, nil
			}
			require.NoError(t, runKeyed(v, cpiter.Range(n), task, cp.LimitBy(func(i int) int { return i % keys }, 1)))
			assert.Equal(t, want, got)
		})
	}
}

func TestLimitByNeverLetsAKeyOutrunItsFailure(t *testing.T) {
	const keys = 2
	for _, v := range variantsWith[int](hasFallibleSource) {
		t.Run(v.name, func(t *testing.T) {
			for bad := range 50 {
				var last [keys]int
				task := func(_ context.Context, i int) (int, error) {
					last[i%keys] = i
					if i == bad {
						return i, errTask
					}
					return i, nil
				}
				err := runKeyed(v, cpiter.Range(100), task, cp.LimitBy(func(i int) int { return i % keys }, 1))
				require.Same(t, errTask, err)
				require.Equal(t, bad, last[bad%keys], "the last item of its key to start")
			}
		})
	}
}

func TestLimitByForgetsIdleKeys(t *testing.T) {
	heapInUse := func() int64 {
		runtime.GC()
		runtime.GC() // The first only ages what sync.Pools hold.
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for _, name := range []string{"PMap", "lazy.UPMapErr(Seq)", "PDoseq"} {
		t.Run(name, func(t *testing.T) {
			v, opts := variantNamed(name), []cp.Option{cp.LimitBy(itself, 1)}
			if v.is(isEager) {
				opts = append(opts, cp.WithBacklog(256)) // No results pile up before the loop begins.
			}
			before, growth := heapInUse(), int64(math.MaxInt64)
			src := func(yield func(int) bool) {
				cpiter.Range(*distinctKeys)(yield)
				growth = heapInUse() - before // The stage is still alive here.
			}
			require.NoError(t, runKeyed(v, src, func(_ context.Context, i int) (int, error) { return i, nil }, opts...))
			t.Logf("the heap grew by %d bytes over %d keys", growth, *distinctKeys)
			assert.Less(t, growth, int64(384<<10))
		})
	}
}

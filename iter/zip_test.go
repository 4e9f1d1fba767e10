package iter_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	cpiter "github.com/claypoole/claypoole/iter"
)

func TestZipEndsWithTheShorter(t *testing.T) {
	letters := slices.Values([]string{"a", "b"})
	assert.Equal(t, []pair[int, string]{{0, "a"}, {1, "b"}}, slices.Collect(joined(cpiter.Zip(cpiter.Count(), letters))))
	assert.Equal(t, []pair[string, int]{{"a", 0}}, slices.Collect(joined(cpiter.Zip(letters, cpiter.Range(1)))))
}

func TestZipEndsBothSources(t *testing.T) {
	for _, lengths := range [][2]int{{3, 3}, {2, 9}, {9, 2}} {
		as, bs := &counter{n: lengths[0]}, &counter{n: lengths[1]}
		shorter := min(as.n, bs.n)
		assert.Len(t, slices.Collect(joined(cpiter.Zip(as.all, bs.all))), shorter)
		assert.True(t, as.returned && bs.returned)
		assert.LessOrEqual(t, as.pulled+bs.pulled, 2*shorter+1, "only one item may go unpaired")
	}
}

func TestZipReadsNothingAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		as, bs := &counter{n: 9}, &counter{n: 9}
		for i := range cpiter.Zip(as.all, bs.all) {
			synctest.Wait()
			assert.Equal(t, []int{i + 1, i + 1}, []int{as.pulled, bs.pulled})
			if i == 3 {
				break
			}
		}
		assert.Equal(t, []int{4, 4}, []int{as.pulled, bs.pulled})
	})
}

func TestZipAwaitsTheCleanUpOfBothSources(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cleaned atomic.Int32
		slowToEnd := func(yield func(int) bool) {
			cpiter.Count()(yield)
			time.Sleep(time.Hour)
			cleaned.Add(1)
		}
		for range cpiter.Zip(slowToEnd, slowToEnd) {
			break
		}
		assert.EqualValues(t, 2, cleaned.Load())
	})
}

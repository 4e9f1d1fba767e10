package iter_test

import (
	"iter"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	cpiter "github.com/claypoole/claypoole/iter"
)

func isEven(i int) bool { return i%2 == 0 }

// halved fails on an odd number.
func halved(i int) (int, error) {
	if !isEven(i) {
		return 0, errBroken
	}
	return i / 2, nil
}

func TestEnumerate(t *testing.T) {
	got := slices.Collect(joined(cpiter.Enumerate(slices.Values([]string{"a", "b"}))))
	assert.Equal(t, []pair[int, string]{{0, "a"}, {1, "b"}}, got)
}

func TestNestRunsTheInnerLoopForEachOuterItem(t *testing.T) {
	got := slices.Collect(joined(cpiter.Nest(slices.Values([]int{2, 0, 1}), cpiter.Range)))
	assert.Equal(t, []pair[int, int]{{2, 0}, {2, 1}, {1, 0}}, got)
}

func TestNestStopsBothLoops(t *testing.T) {
	outer, inner := &counter{n: 5}, &counter{n: 5}
	for range cpiter.Nest(outer.all, func(int) iter.Seq[int] { return inner.all }) {
		break
	}
	assert.Equal(t, &counter{n: 5, pulled: 1, returned: true}, outer)
	assert.Equal(t, outer, inner)
}

func TestTakeNeverPullsAnItemTooMany(t *testing.T) {
	for n, want := range map[int][]int{-1: nil, 0: nil, 1: {0}, 3: {0, 1, 2}, 4: {0, 1, 2}} {
		src := &counter{n: 3}
		assert.Equal(t, want, slices.Collect(cpiter.Take(src.all, n)))
		assert.Equal(t, len(want), src.pulled)
	}
}

func TestTakeErrNeverPullsAnItemTooMany(t *testing.T) {
	for n, want := range map[int][]int{-1: nil, 0: nil, 1: {0}, 3: {0, 1, 2}, 4: {0, 1, 2}} {
		src := &counter{n: 3}
		got, err := cpiter.Collect(cpiter.TakeErr(infallible(src.all), n))
		assert.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, len(want), src.pulled)
	}
}

func TestTakeErrPassesErrorsOnInTheirPlace(t *testing.T) {
	got := cpiter.TakeErr(script(good(1), bad[int](), good(2)), 3)
	assert.Equal(t, []pair[int, error]{good(1), bad[int](), good(2)}, slices.Collect(joined(got)))
}

func TestMapCallsItsFunctionOnlyForTheItemsThatAreRead(t *testing.T) {
	var mapped []int
	got := cpiter.Take(cpiter.Map(cpiter.Count(), func(i int) bool {
		mapped = append(mapped, i)
		return isEven(i)
	}), 3)
	assert.Equal(t, []bool{true, false, true}, slices.Collect(got))
	assert.Equal(t, []int{0, 1, 2}, mapped)
}

func TestMapErrGivesItsOwnErrorsAndTheSourcesInTheirPlace(t *testing.T) {
	var mapped []int
	got := cpiter.MapErr(script(good(4), bad[int](), good(3), good(2)), func(i int) (int, error) {
		mapped = append(mapped, i)
		return halved(i)
	})
	assert.Equal(t, []pair[int, error]{good(2), bad[int](), bad[int](), good(1)}, slices.Collect(joined(got)))
	assert.Equal(t, []int{4, 3, 2}, mapped)
}

func TestFilter(t *testing.T) {
	assert.Equal(t, []int{0, 2, 4}, slices.Collect(cpiter.Filter(cpiter.Range(6), isEven)))
}

func TestFilterErrPassesErrorsOnUnjudged(t *testing.T) {
	var judged []int
	got := cpiter.FilterErr(script(good(1), bad[int](), good(2), good(3), bad[int]()), func(i int) bool {
		judged = append(judged, i)
		return i == 2
	})
	assert.Equal(t, []pair[int, error]{bad[int](), good(2), bad[int]()}, slices.Collect(joined(got)))
	assert.Equal(t, []int{1, 2, 3}, judged)
}

func TestFlatten(t *testing.T) {
	got := cpiter.Flatten(slices.Values([][]int{nil, {1, 2}, {}, {3}}))
	assert.Equal(t, []int{1, 2, 3}, slices.Collect(got))
}

func TestFlattenErrPassesErrorsOnInTheirPlace(t *testing.T) {
	got := cpiter.FlattenErr(script(good([]int{1, 2}), bad[[]int](), good([]int{}), good([]int{3})))
	assert.Equal(t, []pair[int, error]{good(1), good(2), bad[int](), good(3)}, slices.Collect(joined(got)))
}

func TestCollect(t *testing.T) {
	got, err := cpiter.Collect(script(good(1), good(2)))
	assert.NoError(t, err)
	assert.Equal(t, []int{1, 2}, got)

	got, err = cpiter.Collect(script[int, error]())
	assert.NoError(t, err)
	assert.Empty(t, got)
}

func TestCollectStopsAtTheFirstError(t *testing.T) {
	got, err := cpiter.Collect(func(yield func(int, error) bool) {
		assert.True(t, yield(1, nil))
		assert.False(t, yield(2, errBroken))
	})
	assert.Same(t, errBroken, err)
	assert.Equal(t, []int{1}, got)
}

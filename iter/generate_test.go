package iter_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	cpiter "github.com/claypoole/claypoole/iter"
)

func TestGenerateGivesItsErrorLast(t *testing.T) {
	for _, c := range []struct {
		items int
		err   error
		want  []pair[int, error]
	}{
		{2, nil, []pair[int, error]{good(0), good(1)}},
		{2, errBroken, []pair[int, error]{good(0), good(1), bad[int]()}},
		{0, errBroken, []pair[int, error]{bad[int]()}},
	} {
		assert.Equal(t, c.want, slices.Collect(joined(cpiter.Generate(func(ctx context.Context, yield func(int) bool) error {
			cpiter.Range(c.items)(yield)
			assert.NoError(t, ctx.Err())
			return c.err
		}))))
	}
}

func TestGenerateEndsItsContextAtABreakAndGivesNothingMore(t *testing.T) {
	turns := 0
	cpiter.Generate(func(ctx context.Context, yield func(int) bool) error {
		assert.False(t, yield(0))
		assert.Error(t, ctx.Err())
		return errBroken
	})(func(int, error) bool {
		turns++
		return false
	})
	assert.Equal(t, 1, turns)
}

func TestGenerateGivesEachLoopAContextThatEndsWithIt(t *testing.T) {
	var given context.Context
	seq := cpiter.Generate(func(ctx context.Context, yield func(int) bool) error {
		given = ctx
		assert.NoError(t, ctx.Err())
		yield(0)
		return nil
	})

	_, err := cpiter.Collect(seq)
	assert.NoError(t, err)
	assert.Error(t, given.Err(), "after the end")

	assert.PanicsWithValue(t, "body", func() {
		for _, err := range seq {
			assert.NoError(t, err)
			panic("body")
		}
	})
	assert.Error(t, given.Err(), "after a panic")
}

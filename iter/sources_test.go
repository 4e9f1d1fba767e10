package iter_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	cpiter "github.com/claypoole/claypoole/iter"
)

func TestRange(t *testing.T) {
	assert.Equal(t, []int{0, 1, 2}, slices.Collect(cpiter.Range(3)))
	assert.Empty(t, slices.Collect(cpiter.Range(0)))
	assert.Empty(t, slices.Collect(cpiter.Range(-1)))
}

func TestCount(t *testing.T) {
	assert.Equal(t, slices.Collect(cpiter.Range(1000)), slices.Collect(cpiter.Take(cpiter.Count(), 1000)))
}

func TestFromChanEndsWhenTheChannelIsClosed(t *testing.T) {
	ch := make(chan int)
	go func() {
		defer close(ch)
		for i := range 3 {
			ch <- i
		}
	}()
	assert.Equal(t, []int{0, 1, 2}, slices.Collect(cpiter.FromChan(ch)))
	assert.Empty(t, slices.Collect(cpiter.FromChan(ch)))
}

func TestFromChanTakesOnlyWhatItGives(t *testing.T) {
	ch := make(chan int, 3)
	for i := range cap(ch) {
		ch <- i
	}
	seq := cpiter.FromChan(ch)
	assert.Len(t, ch, 3)
	assert.Equal(t, []int{0}, slices.Collect(cpiter.Take(seq, 1)))
	assert.Equal(t, []int{1}, slices.Collect(cpiter.Take(seq, 1)))
	assert.Len(t, ch, 1)
}

package iter_test

import (
	"errors"
	"iter"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

var errBroken = errors.New("broken")

// A counter is a source of 0 to n-1 that records how it was used.
type counter struct {
	n        int
	pulled   int
	returned bool
}

func (c *counter) all(yield func(int) bool) {
	defer func() { c.returned = true }()
	for i := range c.n {
		c.pulled++
		if !yield(i) {
			return
		}
	}
}

// A pair is one turn of a loop over an iter.Seq2.
type pair[A, B any] struct {
	a A
	b B
}

func good[T any](v T) pair[T, error] { return pair[T, error]{a: v} }
func bad[T any]() pair[T, error]     { return pair[T, error]{b: errBroken} }

// joined turns a sequence of two values into a sequence of pairs.
func joined[A, B any](seq iter.Seq2[A, B]) iter.Seq[pair[A, B]] {
	return func(yield func(pair[A, B]) bool) {
		seq(func(a A, b B) bool { return yield(pair[A, B]{a, b}) })
	}
}

// script is a source that gives these pairs.
func script[A, B any](pairs ...pair[A, B]) iter.Seq2[A, B] {
	return func(yield func(A, B) bool) {
		for _, p := range pairs {
			if !yield(p.a, p.b) {
				return
			}
		}
	}
}

// infallible is seq with a nil error beside each item.
func infallible[T any](seq iter.Seq[T]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		seq(func(v T) bool { return yield(v, nil) })
	}
}

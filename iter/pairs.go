package iter

import (
	"iter"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/stage"
)

// Enumerate gives each item with its index, counting from 0.
func Enumerate[T any](seq iter.Seq[T]) iter.Seq2[int, T] {
	checkSource(seq == nil)
	return func(yield func(int, T) bool) {
		i := -1
		seq(func(v T) bool {
			i++
			return yield(i, v)
		})
	}
}

// Zip pairs the items of as and bs, and ends with the shorter. It pulls from as and
// then from bs, so one item of the longer may be pulled and not used.
//
// bs runs on a goroutine of its own, which costs two hand-offs for each pair. To
// pair a sequence with a slice, [Enumerate] and an index are much cheaper.
func Zip[A, B any](as iter.Seq[A], bs iter.Seq[B]) iter.Seq2[A, B] {
	fault.NotNil("the source as", as == nil)
	fault.NotNil("the source bs", bs == nil)
	return func(yield func(A, B) bool) {
		stage.WithRelay(bs, func(relay *stage.Relay[B]) (ended bool) {
			var one [1]B
			for a := range as {
				b, _, _ := relay.Gather(one[:0], 1, 0)
				if len(b) == 0 || !yield(a, b[0]) {
					return len(b) == 0
				}
			}
			return false
		}, nil)
	}
}

// Nest is a loop within a loop: it pairs each a with each item of inner(a).
func Nest[A, B any](as iter.Seq[A], inner func(A) iter.Seq[B]) iter.Seq2[A, B] {
	fault.NotNil("the source as", as == nil)
	fault.NotNil("the function inner", inner == nil)
	return func(yield func(A, B) bool) {
		for a := range as {
			for b := range inner(a) {
				if !yield(a, b) {
					return
				}
			}
		}
	}
}

package iter

import (
	"iter"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/stage"
)

// Range gives 0 to n-1.
func Range(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range n {
			if !yield(i) {
				return
			}
		}
	}
}

// Count gives 0, 1, 2 and so on, without end.
func Count() iter.Seq[int] {
	return func(yield func(int) bool) {
		i := 0
		for yield(i) {
			i++
		}
	}
}

// FromChan gives the values of ch until it is closed. When a stage that ranges over
// it stops, it ends at once and takes nothing more from ch.
func FromChan[T any](ch <-chan T) iter.Seq[T] {
	fault.NotNil("the source channel ch", ch == nil)
	return func(yield func(T) bool) { stage.Receive(ch, yield) }
}

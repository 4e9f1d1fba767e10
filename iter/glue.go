package iter

import (
	"iter"

	"github.com/claypoole/claypoole/internal/fault"
)

func checkSource(isNil bool) { fault.NotNil("the source seq", isNil) }

// Take gives the first n items of seq, and never pulls one more. If n is 0 or less
// it does not call seq at all, so an eager map behind it is not stopped.
func Take[T any](seq iter.Seq[T], n int) iter.Seq[T] {
	checkSource(seq == nil)
	return func(yield func(T) bool) {
		left := n
		if left <= 0 {
			return
		}
		for v := range seq {
			if left--; !yield(v) || left == 0 {
				return
			}
		}
	}
}

// Filter gives the items for which keep reports true.
func Filter[T any](seq iter.Seq[T], keep func(T) bool) iter.Seq[T] {
	return infallible(FilterErr(fallible(seq), keep))
}

// FilterErr is [Filter] for a sequence that can fail.
func FilterErr[T any](seq iter.Seq2[T, error], keep func(T) bool) iter.Seq2[T, error] {
	checkSource(seq == nil)
	fault.NotNil("the function keep", keep == nil)
	return func(yield func(T, error) bool) {
		seq(func(v T, err error) bool { return err == nil && !keep(v) || yield(v, err) })
	}
}

// Flatten gives the items of each slice in turn.
func Flatten[T any](seq iter.Seq[[]T]) iter.Seq[T] {
	return infallible(FlattenErr(fallible(seq)))
}

// FlattenErr is [Flatten] for a sequence that can fail. A slice that comes beside an
// error is not flattened.
func FlattenErr[T any](seq iter.Seq2[[]T, error]) iter.Seq2[T, error] {
	checkSource(seq == nil)
	return func(yield func(T, error) bool) {
		seq(func(items []T, err error) bool {
			if err != nil {
				var zero T
				return yield(zero, err)
			}
			for _, v := range items {
				if !yield(v, nil) {
					return false
				}
			}
			return true
		})
	}
}

// Collect returns the values of seq before its first error, and that error.
func Collect[T any](seq iter.Seq2[T, error]) ([]T, error) {
	checkSource(seq == nil)
	var values []T
	for v, err := range seq {
		if err != nil {
			return values, err
		}
		values = append(values, v)
	}
	return values, nil
}

// fallible and infallible let a plain form use the logic of its Err form.
func fallible[T any](seq iter.Seq[T]) iter.Seq2[T, error] {
	checkSource(seq == nil)
	return func(yield func(T, error) bool) {
		seq(func(v T) bool { return yield(v, nil) })
	}
}

func infallible[T any](seq iter.Seq2[T, error]) iter.Seq[T] {
	return func(yield func(T) bool) {
		seq(func(v T, _ error) bool { return yield(v) })
	}
}

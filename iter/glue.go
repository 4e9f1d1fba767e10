package iter

import (
	"context"
	"iter"

	"github.com/claypoole/claypoole/internal/chain"
	"github.com/claypoole/claypoole/internal/fault"
)

func from[T any](seq iter.Seq[T]) chain.Seq[T] { return chain.From("the source seq", seq) }

func fromErr[T any](seq iter.Seq2[T, error]) chain.Seq[T] {
	return chain.FromErr("the source seq", seq)
}

// Take gives the first n items of seq, and never pulls one more. If n is 0 or less it takes
// nothing, and stops an eager map behind it.
func Take[T any](seq iter.Seq[T], n int) iter.Seq[T] { return chain.Plain(take(from(seq), n)) }

// TakeErr is [Take] for a sequence that can fail. An error counts as an item.
func TakeErr[T any](seq iter.Seq2[T, error], n int) iter.Seq2[T, error] {
	return chain.Fallible(take(fromErr(seq), n))
}

func take[T any](s chain.Seq[T], n int) chain.Seq[T] {
	if n <= 0 {
		return chain.Seq[T]{Traits: s.Traits, Loop: func(stop *chain.Stop, _ func(T, error) bool, _ func(T)) {
			s.Abandon(stop.Cause())
		}}
	}
	return chain.Stepped(s, false, func(*chain.Stop) chain.Step[T, T] {
		left := n
		return func(v T, err error) (T, chain.Verdict, error) {
			left--
			if left == 0 {
				return v, chain.GiveLast, err
			}
			return v, chain.Give, err
		}
	})
}

// Map gives f of each item. Unlike a parallel map it calls f within the loop, so it suits
// cheap steps between two stages.
func Map[T, R any](seq iter.Seq[T], f func(T) R) iter.Seq[R] {
	fault.NotNil("the function f", f == nil)
	return chain.Plain(mapped(from(seq), func(v T) (R, error) { return f(v), nil }))
}

// MapErr is [Map] for a sequence and a function that can fail. An error of f comes in its
// item's place, beside the value that f returned. f is not called for an error of seq.
func MapErr[T, R any](seq iter.Seq2[T, error], f func(T) (R, error)) iter.Seq2[R, error] {
	fault.NotNil("the function f", f == nil)
	return chain.Fallible(mapped(fromErr(seq), f))
}

func mapped[T, R any](s chain.Seq[T], f func(T) (R, error)) chain.Seq[R] {
	return chain.Stepped(s, true, func(stop *chain.Stop) chain.Step[T, R] {
		return func(v T, err error) (r R, _ chain.Verdict, _ error) {
			if err == nil {
				stop.Enter()
				defer stop.Leave()
				r, err = f(v)
			}
			return r, chain.Give, err
		}
	})
}

// Filter gives the items for which keep reports true.
func Filter[T any](seq iter.Seq[T], keep func(T) bool) iter.Seq[T] {
	return chain.Plain(filter(from(seq), keep))
}

// FilterErr is [Filter] for a sequence that can fail.
func FilterErr[T any](seq iter.Seq2[T, error], keep func(T) bool) iter.Seq2[T, error] {
	return chain.Fallible(filter(fromErr(seq), keep))
}

func filter[T any](s chain.Seq[T], keep func(T) bool) chain.Seq[T] {
	fault.NotNil("the function keep", keep == nil)
	return chain.Stepped(s, true, func(stop *chain.Stop) chain.Step[T, T] {
		return func(v T, err error) (T, chain.Verdict, error) {
			stop.Enter()
			defer stop.Leave()
			if err == nil && !keep(v) {
				return v, chain.Drop, nil
			}
			return v, chain.Give, err
		}
	})
}

// Flatten gives the items of each slice in turn. If a stage reads it directly and stops, the
// rest of the current slice goes to that stage's OnSkip. Otherwise the rest is dropped, as in
// a plain loop.
func Flatten[T any](seq iter.Seq[[]T]) iter.Seq[T] { return chain.Plain(flatten(from(seq))) }

// FlattenErr is [Flatten] for a sequence that can fail. A slice that comes beside an
// error is not flattened.
func FlattenErr[T any](seq iter.Seq2[[]T, error]) iter.Seq2[T, error] {
	return chain.Fallible(flatten(fromErr(seq)))
}

func flatten[T any](s chain.Seq[[]T]) chain.Seq[T] {
	return chain.Seq[T]{Traits: s.Traits, Loop: func(stop *chain.Stop, yield func(T, error) bool, skip func(T)) {
		var skipAll func([]T)
		if skip != nil {
			skipAll = func(items []T) {
				for _, v := range items {
					skip(v)
				}
			}
		}
		s.Run(stop, func(items []T, err error) bool {
			if err != nil {
				var zero T
				return yield(zero, err)
			}
			for i, v := range items {
				if !yield(v, nil) {
					if skip != nil {
						skipAll(items[i+1:])
					}
					return false
				}
			}
			return true
		}, skipAll)
	}}
}

// Until gives the items of seq until ctx ends. It then stops seq, as a stage would, and gives
// the context's cause. So it can cancel a loop over a plain map or an idle channel.
//
// It runs seq within the loop, so it waits for an iterator of your own that is blocked.
func Until[T any](ctx context.Context, seq iter.Seq[T]) iter.Seq2[T, error] {
	fault.NotNil("ctx (the context)", ctx == nil)
	return chain.Fallible(from(seq).Until(ctx))
}

// UntilErr is [Until] for a sequence that can fail.
func UntilErr[T any](ctx context.Context, seq iter.Seq2[T, error]) iter.Seq2[T, error] {
	fault.NotNil("ctx (the context)", ctx == nil)
	return chain.Fallible(fromErr(seq).Until(ctx))
}

// Collect returns the values of seq before its first error, and that error.
func Collect[T any](seq iter.Seq2[T, error]) ([]T, error) {
	fault.NotNil("the source seq", seq == nil)
	var values []T
	for v, err := range seq {
		if err != nil {
			return values, err
		}
		values = append(values, v)
	}
	return values, nil
}

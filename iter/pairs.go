package iter

import (
	"iter"

	"github.com/claypoole/claypoole/internal/chain"
	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/option"
)

// Enumerate gives each item with its index, counting from 0.
func Enumerate[T any](seq iter.Seq[T]) iter.Seq2[int, T] {
	return chain.Pairs(chain.Stepped(from(seq), false, func(*chain.Stop) chain.Step[T, chain.Pair[int, T]] {
		i := -1
		return func(v T, err error) (chain.Pair[int, T], chain.Verdict, error) {
			i++
			return chain.Pair[int, T]{First: i, Second: v}, chain.Give, err
		}
	}))
}

// Zip pairs the items of as and bs, and ends with the shorter, which stops the other. It
// pulls from as and then from bs, so one item of the longer may be pulled and not used.
//
// If bs is an iterator of your own, it runs on a goroutine of its own, which costs two
// hand-offs for each pair. To pair a sequence with a slice, [Enumerate] and an index are
// much cheaper.
func Zip[A, B any](as iter.Seq[A], bs iter.Seq[B]) iter.Seq2[A, B] {
	left, right := chain.From("the source as", as), chain.From("the source bs", bs)
	loop := func(stop *chain.Stop, yield func(chain.Pair[A, B], error) bool, _ func(chain.Pair[A, B])) {
		cursor := right.Cursor(stop, false, chain.WaitLimitOf(new(option.Set), stop), nil)
		chain.Use(cursor, func() {
			left.Run(stop, func(a A, err error) bool {
				pair, status := chain.Pair[A, B]{First: a}, chain.Item
				if err == nil {
					pair.Second, status, err = cursor.Next(nil)
				}
				return status == chain.Item && yield(pair, err)
			}, nil)
		})
	}
	return chain.Pairs(chain.Seq[chain.Pair[A, B]]{Loop: loop, Traits: chain.Joined(left.Traits, right.Traits)})
}

// Nest is a loop within a loop: it pairs each a with each item of inner(a).
func Nest[A, B any](as iter.Seq[A], inner func(A) iter.Seq[B]) iter.Seq2[A, B] {
	outer := chain.From("the source as", as)
	fault.NotNil("the function inner", inner == nil)
	innerOf := func(stop *chain.Stop, a A) chain.Seq[B] {
		stop.Enter()
		defer stop.Leave()
		bs := inner(a)
		if stop == nil && bs != nil { // with no stop to pass on, its inner form is not worth asking for
			return chain.Seq[B]{Values: bs}
		}
		return chain.From("the sequence that inner returned", bs)
	}
	loop := func(stop *chain.Stop, yield func(chain.Pair[A, B], error) bool, _ func(chain.Pair[A, B])) {
		outer.Run(stop, func(a A, err error) bool {
			if err != nil {
				return yield(chain.Pair[A, B]{}, err)
			}
			bs, wanted := innerOf(stop, a), true
			bs.Announce()
			bs.Run(stop, func(b B, err error) bool {
				wanted = yield(chain.Pair[A, B]{First: a, Second: b}, err)
				return wanted
			}, nil)
			return wanted
		}, nil)
	}
	return chain.Pairs(chain.Seq[chain.Pair[A, B]]{Loop: loop, Traits: outer.Traits})
}

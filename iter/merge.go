package iter

import (
	"iter"

	cp "github.com/claypoole/claypoole"
	"github.com/claypoole/claypoole/internal/chain"
)

// Merge gives the items of all the sequences as they come, and ends when they all have. The
// items of each keep their order.
//
// Each sequence runs on a goroutine of its own, at most one item ahead. If the loop is left,
// those items go to the option [cp.OnSkip], or without it to that of the stage that reads the
// merge. The other option is [cp.WithSourceWait].
func Merge[T any](seqs []iter.Seq[T], opts ...cp.Option) iter.Seq[T] {
	return chain.Plain(merge(seqs, from, opts))
}

// MergeErr is [Merge] for sequences that can fail. An error does not end the others.
func MergeErr[T any](seqs []iter.Seq2[T, error], opts ...cp.Option) iter.Seq2[T, error] {
	return chain.Fallible(merge(seqs, fromErr, opts))
}

func merge[T, S any](seqs []S, unwrap func(S) chain.Seq[T], opts []cp.Option) chain.Seq[T] {
	o, held, traits := gather[T](opts), make([]chain.Seq[T], len(seqs)), make([]chain.Traits, len(seqs))
	for i, seq := range seqs {
		held[i] = unwrap(seq)
		traits[i] = held[i].Traits
	}
	return chain.Seq[T]{Traits: chain.Joined(traits...), Loop: func(stop *chain.Stop, yield func(T, error) bool, skip func(T)) {
		chain.Drain(chain.Relay(held, stop, chain.WaitLimitOf(&o.Set, stop), o.skipper(skip)), yield)
	}}
}

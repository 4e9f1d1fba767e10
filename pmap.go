package claypoole

import (
	"context"
	"iter"

	"github.com/claypoole/claypoole/internal/stage"
)

// Source is what the Err forms range over: an iter.Seq[T], or an
// iter.Seq2[T, error] such as the results of another Err form. An error from the
// source counts as that item's failure; the items before it are finished first.
type Source[T any] interface {
	~func(func(T) bool) | ~func(func(T, error) bool)
}

// PMap calls f on each item of seq, in parallel on p, and gives the results in the
// order of seq. It starts at once, and reads ahead as [WithBuffer] and
// [WithBacklog] describe. The package comment tells what a break or a panic does.
func PMap[T, R any](p *Pool, f func(T) R, seq iter.Seq[T], opts ...Option) iter.Seq[R] {
	return stage.Map(stage.Eager, p.view(), f, seq, opts)
}

// PMapErr is [PMap] for work that can fail or be cancelled. The loop gets the
// results before the earliest failed item, then that item's error as it was
// returned, and ends. If ctx ends, the loop gets its cause and ends.
//
// Tasks get a context with the values and deadline of ctx. Only an early stop
// cancels it, so a result that depends on it stays usable.
func PMapErr[T, R any, S Source[T]](ctx context.Context, p *Pool,
	f func(context.Context, T) (R, error), src S, opts ...Option,
) iter.Seq2[R, error] {
	return stage.MapErr(ctx, stage.Eager, p.view(), f, src, opts)
}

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
//
// The results can be ranged over once. Until they are, the map runs on and keeps them, so
// an unread map over an endless source runs for ever.
func PMap[T, R any](p *Pool, f func(T) R, seq iter.Seq[T], opts ...Option) iter.Seq[R] {
	return plainMap(plainCall(stage.Ordered, p, f, source(seq)), opts)
}

// PMapErr is [PMap] for work that can fail or be cancelled. The loop gets the
// results before the earliest failed item, then that item's error as it was
// returned, and ends. If ctx ends, the loop gets its cause and ends.
//
// Each task gets a context of its own, which ends when ctx does, also after the loop.
// Beyond that it is cancelled only if its result will never be delivered, so a result
// that depends on it, such as an HTTP response, stays usable.
//
// Range with two variables: "for v := range" compiles too, and drops the errors.
func PMapErr[T, R any, S Source[T]](ctx context.Context, p *Pool,
	f func(context.Context, T) (R, error), src S, opts ...Option,
) iter.Seq2[R, error] {
	return fallibleMap(fallibleCall(ctx, stage.Ordered, p, f, either[T](src)), opts)
}

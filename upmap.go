package claypoole

import (
	"context"
	"iter"

	"github.com/claypoole/claypoole/internal/stage"
)

// UPMap is [PMap] with the results in the order in which they finish.
func UPMap[T, R any](p *Pool, f func(T) R, seq iter.Seq[T], opts ...Option) iter.Seq[R] {
	return plainMap(plainCall(stage.Unordered, p, f, source(seq)), opts)
}

// UPMapErr is [PMapErr] with the results in the order in which they finish. The
// first task to fail cancels the others' context, with its error as the cause. The
// loop gets the results that finished before it, then that error, and ends.
func UPMapErr[T, R any, S Source[T]](ctx context.Context, p *Pool,
	f func(context.Context, T) (R, error), src S, opts ...Option,
) iter.Seq2[R, error] {
	return fallibleMap(fallibleCall(ctx, stage.Unordered, p, f, either[T](src)), opts)
}

package claypoole

import (
	"context"
	"iter"

	"github.com/claypoole/claypoole/internal/stage"
)

// UPWalk is [UPMapErr] over the seeds and all the items that its tasks add: a crawl, or a
// walk of a tree. It ends when the seeds have, and no item is left.
//
// add never blocks, and may be called from any goroutine until its task returns. Added items
// wait in memory, in the order of their adding, and go to [OnSkip] if the walk is stopped.
// UPWalk does not look for duplicates.
func UPWalk[T, R any, S Source[T]](ctx context.Context, p *Pool,
	f func(ctx context.Context, item T, add func(T)) (R, error), seeds S, opts ...Option,
) iter.Seq2[R, error] {
	checkBody(f == nil)
	c := fallibleCall[T, R](ctx, stage.Unordered, p, nil, either[T](seeds))
	stage.Walk(&c, f)
	return fallibleMap(c, opts)
}

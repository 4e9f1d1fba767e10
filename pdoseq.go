package claypoole

import (
	"context"
	"iter"

	"github.com/claypoole/claypoole/internal/stage"
)

// PDoseq calls body on each item of seq, in parallel on p, and returns when all
// calls have. It reads ahead as [WithBuffer] describes, and keeps nothing. A panic
// stops the rest, and is raised here once no task is running.
func PDoseq[T any](p *Pool, seq iter.Seq[T], body func(T), opts ...Option) {
	stage.Do(p.view(), seq, body, opts)
}

// PDoseq2 is [PDoseq] over pairs.
func PDoseq2[A, B any](p *Pool, seq iter.Seq2[A, B], body func(A, B), opts ...Option) {
	stage.Do2(p.view(), seq, body, opts)
}

// PRun is [PDoseq] with the function first, as in [PMap].
func PRun[T any](p *Pool, f func(T), seq iter.Seq[T], opts ...Option) {
	PDoseq(p, seq, f, opts...)
}

// PDoseqErr is [PDoseq] for work that can fail or be cancelled. The first error
// cancels the other tasks' context, with itself as the cause, and is returned once
// no task is running. If ctx ends first, its cause is returned.
func PDoseqErr[T any, S Source[T]](ctx context.Context, p *Pool, src S,
	body func(context.Context, T) error, opts ...Option,
) error {
	return stage.DoErr(ctx, p.view(), src, body, opts)
}

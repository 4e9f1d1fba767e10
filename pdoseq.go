package claypoole

import (
	"context"
	"iter"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/option"
	"github.com/claypoole/claypoole/internal/stage"
)

// PDoseq calls body on each item of seq, in parallel on p, and returns when all
// calls have. It reads ahead as [WithBuffer] describes, and keeps nothing. A panic
// stops the rest, and is raised here once no task is running.
func PDoseq[T any](p *Pool, seq iter.Seq[T], body func(T), opts ...Option) {
	checkBody(body == nil)
	c := plainCall(stage.Effects, p, func(v T) struct{} {
		body(v)
		return struct{}{}
	}, source(seq))
	fault.Raise(stage.Do(&c, option.Gather(opts)))
}

// PDoseq2 is [PDoseq] over pairs.
func PDoseq2[A, B any](p *Pool, seq iter.Seq2[A, B], body func(A, B), opts ...Option) {
	checkBody(body == nil)
	c := pairCall(stage.Effects, p, func(a A, b B) struct{} {
		body(a, b)
		return struct{}{}
	}, seq)
	fault.Raise(stage.Do(&c, option.Gather(opts)))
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
	checkBody(body == nil)
	c := fallibleCall(ctx, stage.Effects, p, func(ctx context.Context, v T) (struct{}, error) {
		return struct{}{}, body(ctx, v)
	}, either[T](src))
	return stage.Do(&c, option.Gather(opts))
}

func checkBody(isNil bool) { fault.NotNil("the function (f or body)", isNil) }

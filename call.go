package claypoole

import (
	"context"
	"iter"

	"github.com/claypoole/claypoole/internal/chain"
	"github.com/claypoole/claypoole/internal/option"
	"github.com/claypoole/claypoole/internal/stage"
)

// This file puts the arguments of the streaming forms into the one shape that a stage takes.

const theSource = "the source (seq or src)"

func plainCall[T, R any](form stage.Form, p *Pool, f func(T) R, src chain.Seq[T]) stage.Call[T, R] {
	return stage.Call[T, R]{Form: form, Context: context.Background(), Pool: p.core(), Priority: p.priority, Source: src, Plain: f}
}

func pairCall[A, B, R any](form stage.Form, p *Pool, f func(A, B) R, src iter.Seq2[A, B]) stage.Call[chain.Pair[A, B], R] {
	c := plainCall[chain.Pair[A, B], R](form, p, nil, chain.FromPairs(theSource, src))
	c.Pairs = true
	if f != nil {
		c.Plain = func(pair chain.Pair[A, B]) R { return f(pair.First, pair.Second) }
	}
	return c
}

func fallibleCall[T, R any](ctx context.Context, form stage.Form, p *Pool,
	f func(context.Context, T) (R, error), src chain.Seq[T],
) stage.Call[T, R] {
	return stage.Call[T, R]{Form: form, Context: ctx, Pool: p.core(), Priority: p.priority, Source: src, Fallible: f}
}

func source[T any](src iter.Seq[T]) chain.Seq[T] { return chain.From(theSource, src) }

func either[T any, S Source[T]](src S) chain.Seq[T] { return chain.FromEither[T](theSource, src) }

func plainMap[T, R any](c stage.Call[T, R], opts []Option) iter.Seq[R] {
	return chain.Plain(stage.Map(&c, option.Gather(opts)))
}

func fallibleMap[T, R any](c stage.Call[T, R], opts []Option) iter.Seq2[R, error] {
	return chain.Fallible(stage.Map(&c, option.Gather(opts)))
}

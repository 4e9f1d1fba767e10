// The contract suite runs each promise of the maps against every variant that
// makes it. This file is the table of variants, behind one calling convention.

package claypoole_test

import (
	"context"
	"iter"
	"slices"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
	"github.com/claypoole/claypoole/lazy"
)

// A trait is a set of properties of a variant. A test names those it needs.
type trait uint

const (
	isEager trait = 1 << iota
	isLazy
	isDoseq
	runsAhead // eager or PDoseq: a finished task gives a buffer place back
	hasReader // eager or lazy
	isOrdered
	isUnordered
	hasError          // takes a context and reports errors
	hasNoError        // does neither
	hasSource         // takes a source and options, as all but PCalls do
	hasFallibleSource // takes an iter.Seq2[T, error]
	takesSingles
	takesPairs

	anyVariant trait = 0
)

// A stream is a sequence of either kind, or of neither for a nil source. It is
// wrapped only when asked for as the other kind, so stages whose types match
// are chained directly.
type stream[T any] struct {
	seq  iter.Seq[T]
	seq2 iter.Seq2[T, error]

	keyed iter.Seq2[string, T] // set by glued alone
}

func plainStream[T any](seq iter.Seq[T]) stream[T]            { return stream[T]{seq: seq} }
func fallibleStream[T any](seq iter.Seq2[T, error]) stream[T] { return stream[T]{seq2: seq} }

// glued gives a plain stream its other forms through the library's own glue,
// which a stop passes through. The wrappers below stand for a user's code.
func (s stream[T]) glued() stream[T] {
	if s.seq != nil {
		s.seq2 = cpiter.Until(context.Background(), s.seq)
		s.keyed = cpiter.Zip(cpiter.Map(cpiter.Count(), func(int) string { return "key" }), s.seq)
	}
	return s
}

// plain ends at the first error.
func (s stream[T]) plain() iter.Seq[T] {
	if s.seq != nil || s.seq2 == nil {
		return s.seq
	}
	return func(yield func(T) bool) {
		for v, err := range s.seq2 {
			if err != nil || !yield(v) {
				return
			}
		}
	}
}

func (s stream[T]) fallible() iter.Seq2[T, error] {
	if s.seq2 != nil || s.seq == nil {
		return s.seq2
	}
	return func(yield func(T, error) bool) {
		s.seq(func(v T) bool { return yield(v, nil) })
	}
}

// pairs puts each item second, after a constant.
func (s stream[T]) pairs() iter.Seq2[string, T] {
	if s.keyed != nil {
		return s.keyed
	}
	seq := s.plain()
	if seq == nil {
		return nil
	}
	return func(yield func(string, T) bool) {
		seq(func(v T) bool { return yield("key", v) })
	}
}

// A work is a task in its fullest form. Its methods narrow it to the other
// forms, and keep a nil function nil.
type work[T any] func(context.Context, T) (T, error)

func (w work[T]) plain() func(T) T {
	if w == nil {
		return nil
	}
	return func(v T) T {
		result, _ := w(context.Background(), v)
		return result
	}
}

func (w work[T]) effect() func(T) {
	if w == nil {
		return nil
	}
	return func(v T) { _, _ = w(context.Background(), v) }
}

func (w work[T]) fallibleEffect() func(context.Context, T) error {
	if w == nil {
		return nil
	}
	return func(ctx context.Context, v T) error {
		_, err := w(ctx, v)
		return err
	}
}

func (w work[T]) onPair() func(string, T) T {
	if w == nil {
		return nil
	}
	f := w.plain()
	return func(_ string, v T) T { return f(v) }
}

func (w work[T]) effectOnPair() func(string, T) {
	if w == nil {
		return nil
	}
	f := w.effect()
	return func(_ string, v T) { f(v) }
}

func (w work[T]) calls(items iter.Seq[T]) (fs []func() T) {
	if w == nil {
		return []func() T{nil}
	}
	f := w.plain()
	for v := range items {
		fs = append(fs, func() T { return f(v) })
	}
	return fs
}

// stageArgs holds all that any variant takes. Each uses what it can.
type stageArgs[T any] struct {
	ctx  context.Context
	pool *cp.Pool
	src  stream[T]
	task work[T]
	opts []cp.Option
}

type variant[T any] struct {
	name   string
	traits trait
	call   func(stageArgs[T]) stream[T]
}

func (v variant[T]) is(want trait) bool { return v.traits&want == want }

// variantsWith lists the variants over items of type T that have every wanted trait.
func variantsWith[T any](want trait) []variant[T] {
	all := slices.Concat(
		mapVariants("P", isEager|runsAhead|isOrdered,
			cp.PMap[T, T], cp.PMapErr, cp.PMapErr, cp.PFor, cp.PFor2, cp.PCalls),
		mapVariants("UP", isEager|runsAhead|isUnordered,
			cp.UPMap[T, T], cp.UPMapErr, cp.UPMapErr, cp.UPFor, cp.UPFor2, cp.UPCalls),
		mapVariants("lazy.P", isLazy|isOrdered,
			lazy.PMap[T, T], lazy.PMapErr, lazy.PMapErr, lazy.PFor, lazy.PFor2, lazy.PCalls),
		mapVariants("lazy.UP", isLazy|isUnordered,
			lazy.UPMap[T, T], lazy.UPMapErr, lazy.UPMapErr, lazy.UPFor, lazy.UPFor2, lazy.UPCalls),
		doseqVariants[T](),
	)
	return slices.DeleteFunc(all, func(v variant[T]) bool { return !v.is(want) })
}

func variantNamed(name string) variant[int] {
	all := variantsWith[int](anyVariant)
	return all[slices.IndexFunc(all, func(v variant[int]) bool { return v.name == name })]
}

type mapFunc[T any] func(*cp.Pool, func(T) T, iter.Seq[T], ...cp.Option) iter.Seq[T]

type mapErrFunc[T, S any] func(
	context.Context, *cp.Pool, func(context.Context, T) (T, error), S, ...cp.Option,
) iter.Seq2[T, error]

func mapVariants[T any](
	prefix string, family trait,
	pmap mapFunc[T],
	pmapErr mapErrFunc[T, iter.Seq[T]],
	pmapErr2 mapErrFunc[T, iter.Seq2[T, error]],
	pfor func(*cp.Pool, iter.Seq[T], func(T) T, ...cp.Option) iter.Seq[T],
	pfor2 func(*cp.Pool, iter.Seq2[string, T], func(string, T) T, ...cp.Option) iter.Seq[T],
	pcalls func(*cp.Pool, ...func() T) iter.Seq[T],
) []variant[T] {
	family |= hasReader
	singles := family | hasSource | takesSingles
	return []variant[T]{
		{prefix + "Map", singles | hasNoError, func(a stageArgs[T]) stream[T] {
			return plainStream(pmap(a.pool, a.task.plain(), a.src.plain(), a.opts...))
		}},
		{prefix + "MapErr(Seq)", singles | hasError, func(a stageArgs[T]) stream[T] {
			return fallibleStream(pmapErr(a.ctx, a.pool, a.task, a.src.plain(), a.opts...))
		}},
		{prefix + "MapErr(Seq2)", singles | hasError | hasFallibleSource, func(a stageArgs[T]) stream[T] {
			return fallibleStream(pmapErr2(a.ctx, a.pool, a.task, a.src.fallible(), a.opts...))
		}},
		{prefix + "For", singles | hasNoError, func(a stageArgs[T]) stream[T] {
			return plainStream(pfor(a.pool, a.src.plain(), a.task.plain(), a.opts...))
		}},
		{prefix + "For2", family | hasSource | takesPairs | hasNoError, func(a stageArgs[T]) stream[T] {
			return plainStream(pfor2(a.pool, a.src.pairs(), a.task.onPair(), a.opts...))
		}},
		{prefix + "Calls", family | hasNoError, func(a stageArgs[T]) stream[T] {
			return plainStream(pcalls(a.pool, a.task.calls(a.src.plain())...))
		}},
	}
}

// doseqVariants block, so each is called only when its stream is ranged over.
// The stream gives the call's error, if any, and nothing else.
func doseqVariants[T any]() []variant[T] {
	doseq := func(name string, traits trait, run func(stageArgs[T]) error) variant[T] {
		traits |= isDoseq | runsAhead | isUnordered | hasSource
		return variant[T]{name, traits, func(a stageArgs[T]) stream[T] {
			return fallibleStream(func(yield func(T, error) bool) {
				if err := run(a); err != nil {
					yield(*new(T), err)
				}
			})
		}}
	}
	return []variant[T]{
		doseq("PDoseq", takesSingles|hasNoError, func(a stageArgs[T]) error {
			cp.PDoseq(a.pool, a.src.plain(), a.task.effect(), a.opts...)
			return nil
		}),
		doseq("PDoseq2", takesPairs|hasNoError, func(a stageArgs[T]) error {
			cp.PDoseq2(a.pool, a.src.pairs(), a.task.effectOnPair(), a.opts...)
			return nil
		}),
		doseq("PRun", takesSingles|hasNoError, func(a stageArgs[T]) error {
			cp.PRun(a.pool, a.task.effect(), a.src.plain(), a.opts...)
			return nil
		}),
		doseq("PDoseqErr(Seq)", takesSingles|hasError, func(a stageArgs[T]) error {
			return cp.PDoseqErr(a.ctx, a.pool, a.src.plain(), a.task.fallibleEffect(), a.opts...)
		}),
		doseq("PDoseqErr(Seq2)", takesSingles|hasError|hasFallibleSource, func(a stageArgs[T]) error {
			return cp.PDoseqErr(a.ctx, a.pool, a.src.fallible(), a.task.fallibleEffect(), a.opts...)
		}),
	}
}

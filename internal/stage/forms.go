package stage

import (
	"context"
	"iter"
	"slices"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/sched"
)

// timing tells when a stage's driver starts, and what gives it room.
type timing uint8

const (
	eager   timing = iota // at the call; a finished task
	lazy                  // with the loop; the reader's next step
	effects               // at the call, which is also the loop; a finished task
	relayed               // at the first demand; each demand
)

// A Form is one kind of stage.
type Form struct {
	timing         timing
	ordered, pairs bool
}

// The forms of the maps.
var (
	Eager          = Form{timing: eager, ordered: true}
	EagerUnordered = Form{timing: eager}
	Lazy           = Form{timing: lazy, ordered: true}
	LazyUnordered  = Form{timing: lazy}
)

// Map maps f over seq.
func Map[T, R any, O ~func(*Options)](form Form, v *sched.View, f func(T) R, seq iter.Seq[T], opts []O) iter.Seq[R] {
	p := newPlan[T, R](context.Background(), form, v)
	p.plain, p.values = f, seq
	configure(&p, opts)
	if form.timing == eager {
		return startTyped(&p).readValues
	}
	later := p
	return func(yield func(R) bool) { newTyped(&later).readValues(yield) }
}

// MapErr maps a fallible f over either kind of source.
func MapErr[T, R any, S Source[T], O ~func(*Options)](ctx context.Context, form Form, v *sched.View,
	f func(context.Context, T) (R, error), src S, opts []O,
) iter.Seq2[R, error] {
	p := newPlan[T, R](ctx, form, v)
	p.fallible = f
	p.values, p.results = split[T](src)
	configure(&p, opts)
	if form.timing == eager {
		return startTyped(&p).readResults
	}
	later := p
	return func(yield func(R, error) bool) { newTyped(&later).readResults(yield) }
}

// Map2 maps f over a sequence of pairs.
func Map2[A, B, R any, O ~func(*Options)](form Form, v *sched.View, f func(A, B) R, seq iter.Seq2[A, B], opts []O) iter.Seq[R] {
	form.pairs = true
	var (
		task  func(Pair[A, B]) R
		pairs iter.Seq[Pair[A, B]]
	)
	if f != nil {
		task = func(p Pair[A, B]) R { return f(p.First, p.Second) }
	}
	if seq != nil {
		pairs = func(yield func(Pair[A, B]) bool) {
			seq(func(a A, b B) bool { return yield(Pair[A, B]{a, b}) })
		}
	}
	return Map(form, v, task, pairs, opts)
}

// Calls maps over functions by calling them.
func Calls[R any](form Form, v *sched.View, fs []func() R) iter.Seq[R] {
	if i := slices.IndexFunc(fs, func(f func() R) bool { return f == nil }); i >= 0 {
		fault.Misuse("the function fs[%d] is nil", i)
	}
	call := func(f func() R) R { return f() }
	return Map(form, v, call, slices.Values(slices.Clone(fs)), []func(*Options){})
}

// none is the result of a side effect. The reader is never given one, so it needs no body.
type none struct{}

// Do runs body on each item of seq.
func Do[T any, O ~func(*Options)](v *sched.View, seq iter.Seq[T], body func(T), opts []O) {
	var task func(T) none
	if body != nil {
		task = func(v T) none { body(v); return none{} }
	}
	Map(Form{timing: effects}, v, task, seq, opts)(nil)
}

// Do2 runs body on each pair of seq.
func Do2[A, B any, O ~func(*Options)](v *sched.View, seq iter.Seq2[A, B], body func(A, B), opts []O) {
	var task func(A, B) none
	if body != nil {
		task = func(a A, b B) none { body(a, b); return none{} }
	}
	Map2(Form{timing: effects}, v, task, seq, opts)(nil)
}

// DoErr runs a fallible body on each item of either kind of source.
func DoErr[T any, S Source[T], O ~func(*Options)](ctx context.Context, v *sched.View, src S,
	body func(context.Context, T) error, opts []O,
) (err error) {
	p := newPlan[T, none](ctx, Form{timing: effects}, v)
	if body != nil {
		p.fallible = func(ctx context.Context, v T) (none, error) { return none{}, body(ctx, v) }
	}
	p.values, p.results = split[T](src)
	configure(&p, opts)
	s := newTyped(&p)
	s.read(func(f failure) { err = f.err })
	return s.errs.join(err)
}

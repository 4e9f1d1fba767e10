package stage

import (
	"context"
	"iter"
	"reflect"
	"time"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/sched"
)

const (
	unset             = -1
	defaultSourceWait = 250 * time.Millisecond
)

// Options holds what a stage's options set. An option does not know the types of
// the stage that it will be given to, so hooks are checked by configure.
type Options struct {
	Buffer, Backlog int
	SourceWait      time.Duration
	ContinueOnError bool

	OnSkip, OnDiscard any // func(T), func(R)
	Priority          any // func(T) int; T is a Pair if ByPair is set
	ByPair            bool
}

// A Pair is the item of a stage over an iter.Seq2.
type Pair[A, B any] struct {
	First  A
	Second B
}

// Source is either kind of sequence.
type Source[T any] interface {
	~func(func(T) bool) | ~func(func(T, error) bool)
}

// split returns src as the kind of sequence that it is.
func split[T any, S Source[T]](src S) (iter.Seq[T], iter.Seq2[T, error]) {
	switch src := any(src).(type) {
	case iter.Seq[T]:
		return src, nil
	case iter.Seq2[T, error]:
		return nil, src
	}
	v := reflect.ValueOf(src) // a function literal, or a type of the user's own
	if v.Type().In(0).NumIn() == 1 {
		return v.Convert(reflect.TypeFor[iter.Seq[T]]()).Interface().(iter.Seq[T]), nil
	}
	return nil, v.Convert(reflect.TypeFor[iter.Seq2[T, error]]()).Interface().(iter.Seq2[T, error])
}

// settings is the part of a plan that has no types.
type settings struct {
	Form
	view   *sched.View
	parent context.Context

	bufferOption, backlog       int
	sourceWait                  time.Duration
	keepGoing, ranked, discards bool
}

// A plan is a call of a map or of PDoseq, checked.
type plan[T, R any] struct {
	settings
	funcs[T, R]
}

// funcs holds the user's functions.
type funcs[T, R any] struct {
	// One of each two is set.
	plain    func(T) R
	fallible func(context.Context, T) (R, error)
	values   iter.Seq[T]
	results  iter.Seq2[T, error]

	onSkip    func(T)
	onDiscard func(R)
	priority  func(T) int
}

func newPlan[T, R any](ctx context.Context, form Form, v *sched.View) plan[T, R] {
	return plan[T, R]{settings: settings{
		Form: form, view: v, parent: ctx,
		bufferOption: unset, backlog: unset, sourceWait: defaultSourceWait,
	}}
}

// configure checks the arguments in p, and adds the options.
func configure[T, R any, O ~func(*Options)](p *plan[T, R], opts []O) {
	p.view.Pool()
	fault.NotNil("ctx (the context)", p.parent == nil)
	if p.plain == nil && p.fallible == nil {
		fault.Misuse("the function (f or body) is nil")
	}
	if p.values == nil && p.results == nil {
		fault.Misuse("the source (seq or src) is nil")
	}
	if len(opts) == 0 {
		return
	}
	o := Options{Buffer: unset, Backlog: unset, SourceWait: p.sourceWait}
	for _, opt := range opts {
		fault.NotNil("option", opt == nil)
		opt(&o)
	}
	priorityBy := "PriorityBy"
	if o.ByPair {
		priorityBy = "PriorityBy2"
	}
	switch {
	case o.Buffer == 0 && p.timing != lazy:
		fault.Misuse("WithBuffer: the buffer is 0, and must be at least 1 outside package lazy")
	case o.Backlog != unset && p.timing != eager:
		fault.Misuse("WithBacklog: only an eager map has a backlog")
	case o.ContinueOnError && p.fallible == nil:
		fault.Misuse("ContinueOnError: this form has no errors; use its Err form")
	case o.OnDiscard != nil && p.timing == effects:
		fault.Misuse("OnDiscard: this form has no results")
	case o.OnSkip != nil && p.pairs:
		fault.Misuse("OnSkip: the items of this form are pairs")
	case o.Priority != nil && o.ByPair != p.pairs:
		fault.Misuse("%s: use PriorityBy2 with the forms that take an iter.Seq2 of pairs, and PriorityBy with the rest", priorityBy)
	}
	p.bufferOption, p.backlog, p.sourceWait, p.keepGoing = o.Buffer, o.Backlog, o.SourceWait, o.ContinueOnError
	p.onSkip = hook[func(T)]("OnSkip", o.OnSkip)
	p.onDiscard = hook[func(R)]("OnDiscard", o.OnDiscard)
	p.priority = hook[func(T) int](priorityBy, o.Priority)
	p.ranked, p.discards = p.priority != nil, p.onDiscard != nil
}

// hook returns an option's function, if it was given, as the type that the stage needs.
func hook[F any](option string, given any) F {
	f, ok := given.(F)
	if given != nil && !ok {
		fault.Misuse("%s: the option has a %T, and this stage needs a %T", option, given, f)
	}
	return f
}

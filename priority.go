package claypoole

import (
	"github.com/claypoole/claypoole/internal/chain"
	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/option"
)

// WithPriority returns a view of the same pool whose tasks have this priority, in
// place of p's. Waiting tasks start highest priority first, and ties in order of
// arrival. The default is 0. A running task is never interrupted.
func (p *Pool) WithPriority(priority int) *Pool {
	return &Pool{slots: p.core(), priority: priority}
}

// PriorityBy gives each item the priority that f returns, in place of the pool's.
// It changes the order in which tasks start, not the order of an ordered map's
// results. The driver calls f.
//
// Only pulled items can be ranked, so it raises the default buffer of an eager map
// or PDoseq to at least 200.
func PriorityBy[T any](f func(T) int) Option {
	fault.NotNil("PriorityBy: the function", f == nil)
	return func(o *options) { o.Given, o.Priority = o.Given|option.PriorityBy, f }
}

// PriorityBy2 is [PriorityBy] for the forms over pairs.
func PriorityBy2[A, B any](f func(A, B) int) Option {
	fault.NotNil("PriorityBy2: the function", f == nil)
	rank := func(p chain.Pair[A, B]) int { return f(p.First, p.Second) }
	return func(o *options) { o.Given, o.Priority = o.Given|option.PriorityBy2, rank }
}

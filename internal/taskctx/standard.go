package taskctx

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/clock"
)

// A standard is the context from package context that answers for a Context once that has
// ended or has been asked for Done. Contexts that are derived from ours then need no goroutine.
type standard struct {
	ctx    context.Context
	done   <-chan struct{}
	cancel context.CancelCauseFunc // nil if it had ended from the start
	tether *tether                 // ends ctx with the scope; nil if there is no need
	link   *link                   // the tether's, unless that is shared

	inBubble bool // see Context.catchUp
}

// newStandard returns a standard that ends with s for as long as s or the tie is reachable.
func (s *Scope) newStandard() (std *standard, t *tie) {
	std = &standard{inBubble: clock.Fake()}
	switch {
	case !s.CanEnd():
		std.ctx, std.cancel = context.WithCancelCause(s.root)
	case s.shared != nil:
		std.tether = s.shared.get(s)
		std.ctx, std.cancel = context.WithCancelCause(std.tether.child)
	default:
		std.tether, t = newTether(s)
		std.ctx, std.cancel, std.link = std.tether.child, std.tether.cancel, t.link
	}
	std.done = std.ctx.Done()
	return std, t
}

func (std *standard) stop(cause error) {
	if std.cancel != nil {
		std.cancel(cause)
		std.link.cut()
	}
}

// A tether ends its child as a scope has ended. It poses as the child's parent. Package
// context then hands it the one function that can end a context with any Err, such as
// DeadlineExceeded, and registers nothing.
type tether struct {
	context.Context // the root
	scope           Scope
	ended           atomic.Pointer[context.Context]

	child    context.Context
	cancel   context.CancelCauseFunc
	endChild func()
}

func newTether(s *Scope) (*tether, *tie) {
	t := &tether{Context: s.root, scope: s.bare()}
	t.child, t.cancel = context.WithCancelCause(t)
	return t, new(link).start(&t.scope, func() { t.endAs(t.scope.end()) })
}

// endAs returns once the child, and all that is derived from it, has ended.
func (t *tether) endAs(end context.Context) {
	t.ended.CompareAndSwap(nil, &end)
	t.endChild()
}

var never = make(chan struct{})

func (t *tether) Done() <-chan struct{} { return never }

func (t *tether) AfterFunc(endChild func()) (stop func() bool) {
	t.endChild = endChild
	return func() bool { return false }
}

func (t *tether) Err() error {
	if end := t.ended.Load(); end != nil {
		return (*end).Err()
	}
	return nil
}

func (t *tether) Value(key any) any {
	if end := t.ended.Load(); end != nil {
		return (*end).Value(key)
	}
	return t.Context.Value(key)
}

// A sharedTether serves the contexts of one slab, which are collected together anyway.
//
// What a link refers to outlives its tie by a cycle of the collector, and counts as live. If
// that were most of what tasks allocate, each cycle would raise the goal of the next, without
// end. Under a shared tether it is only a small context and its channel for each task.
type sharedTether struct {
	once   sync.Once
	tether *tether
	tie    *tie
}

// sharing returns a copy of s whose contexts share a tether.
func (s *Scope) sharing() *Scope {
	both := &struct {
		Scope
		tether sharedTether
	}{Scope: *s}
	both.shared = &both.tether
	return &both.Scope
}

func (t *sharedTether) get(s *Scope) *tether {
	t.once.Do(func() { t.tether, t.tie = newTether(s) })
	return t.tether
}

// Package taskctx provides the contexts of tasks, groups and pools.
//
// A context from context.WithCancel must be cancelled to be let go by its parent, and
// cancelling would kill what a task returned, such as a response body. A Context here
// follows its parent for as long as it is reachable, and success never cancels it.
//
// It costs two words until somebody needs to be told of its end. Only then is it linked to
// the parent, by parts that do not refer back to the Context (node.go, standard.go, link.go).
// So the garbage collector can find the Context unreachable, and the link is dropped (ledger.go).
package taskctx

import (
	"context"

	"github.com/claypoole/claypoole/internal/wake"
)

// maxDepth bounds a run of contexts that are linked to each other directly. Beyond it
// the parent is treated as anyone else's, so no walk is longer than this.
const maxDepth = 32

// A Scope is the caller's context, made cheap to ask whether it has ended. It does not
// change after Init, and its zero value never ends.
type Scope struct {
	root context.Context // the nearest ancestor that is not linked directly
	done <-chan struct{} // the root's
	base context.Context // the nearest that is not ours, and so has all the values
	up   *node           // the parent, if it is linked directly

	shared *sharedTether // set in the copy that a slab's contexts have
}

// bare returns a copy of s that keeps no context reachable.
func (s *Scope) bare() Scope { return Scope{root: s.root, done: s.done, base: s.base, up: s.up} }

var background = Scope{root: context.Background(), base: context.Background()}

// NewScope returns the scope of parent.
func NewScope(parent context.Context) *Scope {
	if parent == background.root {
		return &background
	}
	s := new(Scope)
	s.Init(parent)
	return s
}

// Init makes s the scope of parent.
func (s *Scope) Init(parent context.Context) {
	c, ours := parent.(*Context)
	switch {
	case !ours:
		*s = Scope{root: parent, done: parent.Done(), base: parent}
	case c.scope.up != nil && c.scope.up.depth >= maxDepth, c.handle().second != nil: // a follower must stay reachable
		*s = Scope{root: parent, done: parent.Done(), base: c.scope.base}
	default:
		*s = c.scope.bare()
		s.up = c.handle().node
	}
}

// Values returns a context with the values and the deadline of the caller's.
func (s *Scope) Values() context.Context { return s.base }

// CanEnd reports whether the caller's context can ever end.
func (s *Scope) CanEnd() bool { return s.done != nil || s.up != nil }

// Ended reports whether the caller's context has ended. It calls no user's code, so it
// may be called under a lock.
func (s *Scope) Ended() bool { return s.CanEnd() && s.end() != nil }

// Cause returns why the caller's context has ended, or nil.
func (s *Scope) Cause() error {
	if end := s.end(); end != nil {
		return context.Cause(end)
	}
	return nil
}

// end returns a context that has ended as the caller's has, or nil.
func (s *Scope) end() context.Context {
	for n := s.up; n != nil; n = n.scope.up {
		if end := n.end(); end != nil {
			return end
		}
	}
	if wake.Received(s.done) {
		return s.root
	}
	return nil
}

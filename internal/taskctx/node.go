package taskctx

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/list"
	"github.com/claypoole/claypoole/internal/wake"
)

type watchLink = list.Link[Watch]

// A node is the state of a Context that has ended, or whose end somebody must be told of.
//
// Invariants:
//   - std is set once, and from then on it alone says whether and how the Context has ended.
//   - The node watches its own scope exactly while it has watches.
//   - Locks are taken from child to parent. Watches are told under no lock.
type node struct {
	scope  Scope // a copy, since the original may share an allocation with the Context
	depth  int
	std    atomic.Pointer[standard]
	second *link // see Context.Follow

	mu      sync.Mutex
	watches list.List[Watch]
	told    bool
	upward  *Watch
}

func newNode(s *Scope) *node {
	n := &node{scope: s.bare()}
	if s.up != nil {
		n.depth = s.up.depth + 1
	}
	return n
}

func (n *node) add(w *Watch) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.told {
		go w.ended()
		return
	}
	n.watches.Push(&w.link, w)
	n.relink()
}

func (n *node) remove(w *Watch) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.watches.Remove(&w.link)
	n.relink()
}

func (n *node) relink() {
	switch {
	case n.watches.Empty():
		n.upward.Stop()
		n.upward = nil
	case n.upward == nil && n.scope.CanEnd():
		n.upward = n.scope.Watch(func() { n.cancel(nil) })
		n.upward.Start()
	}
}

// end returns a context that has ended as n has, or nil. It calls no user's code.
func (n *node) end() context.Context {
	if std := n.std.Load(); std != nil && wake.Received(std.done) {
		return std.ctx
	}
	return nil
}

// endAs ends n as the given context has ended, unless it has ended. It returns what end would.
func (n *node) endAs(end context.Context) context.Context {
	if n.std.Load() == nil && n.std.CompareAndSwap(nil, &standard{ctx: end, done: wake.Closed}) {
		return end
	}
	std := n.std.Load()
	if std.tether != nil {
		std.tether.endAs(end)
	}
	return std.ctx
}

func (n *node) cancel(cause error) {
	if end := n.scope.end(); end != nil {
		n.endAs(end)
	} else {
		n.stop(cause)
	}
	n.second.cut()

	n.mu.Lock()
	watches := n.watches.Values()
	for !n.watches.Empty() {
		n.watches.Pop()
	}
	n.told = true
	n.relink()
	n.mu.Unlock()
	for _, w := range watches {
		w.ended()
	}
}

// stop ends n with the given cause, unless it has ended.
func (n *node) stop(cause error) {
	if n.std.Load() == nil {
		end, cancel := context.WithCancelCause(context.WithoutCancel(n.scope.root))
		cancel(cause)
		n.std.CompareAndSwap(nil, &standard{ctx: end, done: wake.Closed})
	}
	n.std.Load().stop(cause)
}

package taskctx

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/list"
)

type watchLink = list.Link[Watch]

// A node is the state of a Context that has ended, or whose end somebody must be told of.
//
// Invariants:
//   - end is set once. The standard context, if there is one, has ended before any
//     method of the Context reports the end.
//   - The node watches its own scope exactly while it has not told its watches, and
//     either has one or has a Done channel that may be in use.
//   - Locks are taken from child to parent. Watches are told under no lock.
type node struct {
	scope Scope // a copy, since the original may share an allocation with the Context
	depth int
	end   atomic.Pointer[context.Context]
	std   atomic.Pointer[standard]

	mu       sync.Mutex
	watches  list.List[Watch]
	listened bool // the Done channel was asked for, and the Context is still reachable
	told     bool
	self     *atomic.Pointer[node] // see token
	upward   *Watch
	second   *Watch // see Context.Follow
}

func newNode(s *Scope) *node {
	n := &node{scope: *s}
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
	switch needed := !n.told && (n.listened || !n.watches.Empty()); {
	case !needed:
		n.upward.Stop()
		n.upward = nil
	case n.upward == nil && n.scope.CanEnd():
		n.upward = n.scope.Watch(func() { n.cancel(nil) })
		n.upward.Start()
	}
}

func (n *node) follow(s *Scope) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.second = s.Watch(func() { n.cancel(s.Cause()) })
	n.second.Start()
}

// drop runs when the Context has been collected. It cancels nothing, since somebody may
// still hold the Done channel.
func (n *node) drop() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.listened = false
	n.relink()
	n.second.Stop()
}

// lendSelf returns a reference to n that is emptied when n ends.
func (n *node) lendSelf() *atomic.Pointer[node] {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.self = new(atomic.Pointer[node])
	if !n.told {
		n.self.Store(n)
	}
	return n.self
}

func (n *node) cancel(cause error) {
	end := n.scope.end()
	if end == nil {
		ctx, cancel := context.WithCancelCause(context.WithoutCancel(n.scope.root))
		cancel(cause)
		end = ctx
	}
	n.settle(end)

	n.mu.Lock()
	watches := n.watches.Values()
	for !n.watches.Empty() {
		n.watches.Pop()
	}
	n.told = true
	if n.self != nil {
		n.self.Store(nil)
	}
	n.relink()
	n.second.Stop()
	n.mu.Unlock()
	for _, w := range watches {
		w.ended()
	}
}

// settle records how n has ended, unless that is known, and returns what is recorded.
func (n *node) settle(end context.Context) context.Context {
	if n.end.Load() == nil {
		first := end
		n.end.CompareAndSwap(nil, &first)
	}
	if std := n.std.Load(); std != nil && std.ctx.Err() == nil {
		std.end()
	}
	return *n.end.Load()
}

// standardize gives n a standard context, and reports whether this call did.
func (n *node) standardize() bool {
	std := &standard{Context: n.scope.root, node: n, never: make(chan struct{})}
	std.ctx, std.cancel = context.WithCancel(std)
	if !n.std.CompareAndSwap(nil, std) {
		return false
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.listened = true
	n.relink()
	return true
}

// A standard holds the context from package context that is behind a Done channel, so
// that contexts derived from ours need no goroutine. It also poses as that one's parent.
// Package context then hands it the one function that can end a context with any Err,
// such as DeadlineExceeded, and registers nothing.
type standard struct {
	context.Context // the root
	node            *node
	never           chan struct{}

	ctx    context.Context
	cancel context.CancelFunc // never called: end takes its place
	end    func()
}

func (s *standard) Done() <-chan struct{} { return s.never }

func (s *standard) AfterFunc(end func()) (stop func() bool) {
	s.end = end
	return func() bool { return false }
}

func (s *standard) Err() error {
	if end := s.node.end.Load(); end != nil {
		return (*end).Err()
	}
	return nil
}

func (s *standard) Value(key any) any {
	if end := s.node.end.Load(); end != nil {
		return (*end).Value(key)
	}
	return s.Context.Value(key)
}

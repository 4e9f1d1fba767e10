package taskctx

import (
	"context"
	"sync"
)

// A Watch calls a function once if a scope ends between its Start and its Stop. The
// function runs under no lock, and must not block. A Stop may overtake the Start.
type Watch struct {
	scope *Scope
	ended func()
	link  watchLink // guarded by scope.up.mu

	mu      sync.Mutex
	stopped bool
	unhook  func() bool
	anchor  anchor
}

// Watch returns a watch that has not started.
func (s *Scope) Watch(ended func()) *Watch { return &Watch{scope: s, ended: ended} }

// Start begins to watch.
func (w *Watch) Start() {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch s := w.scope; {
	case w.stopped:
	case s.up != nil:
		s.up.add(w)
	case s.done == nil:
	case s.hasOwnAfterFunc():
		w.unhook = context.AfterFunc(s.root, w.ended)
	default:
		w.anchor = anchor{Context: s.root, done: s.done}
		w.unhook = context.AfterFunc(&w.anchor, w.ended)
	}
}

// Stop leaves nothing of w on the caller's context. It calls no user's code, unless that context has an
// AfterFunc of its own. w may be nil.
func (w *Watch) Stop() {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
	if w.scope.up != nil {
		w.scope.up.remove(w)
	} else if w.unhook != nil {
		w.unhook()
	}
}

func (s *Scope) hasOwnAfterFunc() bool {
	_, ok := s.root.(interface{ AfterFunc(func()) func() bool })
	return ok
}

// An anchor stands for the root in a watch, and remembers its answers. Package context asks a parent for
// Done and for one value as it adds a child, and for the same again as it removes that.
type anchor struct {
	context.Context
	done       <-chan struct{}
	key, value any
}

func (a *anchor) Done() <-chan struct{} { return a.done }

func (a *anchor) Value(key any) any {
	if a.key == nil {
		a.key, a.value = key, a.Context.Value(key)
	}
	if key == a.key {
		return a.value
	}
	return a.Context.Value(key)
}

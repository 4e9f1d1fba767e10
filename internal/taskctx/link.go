package taskctx

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/clock"
)

// A link is a watch that lasts until it fires, is cut, or its tie is collected. It then lets
// go of the watch: a value of the parent may refer to the tie, and a cycle through a finalizer
// is never collected.
type link struct{ watch atomic.Pointer[Watch] }

// A tie keeps its link for as long as it is reachable. It has a finalizer, which Go runs ahead of busy
// goroutines. A cleanup waits behind them, and the links that gathered meanwhile made the heap several times as large.
type tie struct {
	link   *link
	ledger *ledger // that lists the link, or nil
}

// start has ended called if s ends. Neither may refer to the tie.
func (l *link) start(s *Scope, ended func()) *tie {
	w := s.Watch(func() {
		l.watch.Store(nil)
		ended()
	})
	l.watch.Store(w)
	w.Start()
	t := &tie{link: l}
	if !clock.Fake() && !s.hasOwnAfterFunc() {
		t.ledger = record(t)
	}
	if s.CanDrop() {
		runtime.SetFinalizer(t, (*tie).collected)
	}
	return t
}

func (t *tie) collected() {
	t.link.cut()
	if t.ledger != nil {
		t.ledger.prune()
	}
}

func (l *link) isCut() bool { return l.watch.Load() == nil }

// cut cancels nothing, since somebody may still hold a Done channel. l may be nil.
func (l *link) cut() {
	if l != nil {
		l.watch.Swap(nil).Stop()
	}
}

// CanDrop reports whether a finalizer may stop a watch on s. Package context watches a
// hand-written context from a goroutine, and to wake that from outside its synctest
// bubble is fatal. There the watch lasts until the context ends.
func (s *Scope) CanDrop() bool {
	if s.hasOwnAfterFunc() || s.done == nil || !clock.Fake() {
		return true
	}
	p := &probe{Context: s.root}
	context.AfterFunc(p, func() {})()
	return !p.asked
}

// A probe is asked for its AfterFunc only if the context in it is not a standard one.
type probe struct {
	context.Context
	asked bool
}

func (p *probe) AfterFunc(func()) func() bool {
	p.asked = true
	return func() bool { return true }
}

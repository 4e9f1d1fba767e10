package taskctx

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/clock"
)

// A link is a watch that lasts until it fires, is cut, or its owner is collected. It then lets
// go of the watch: a value of the parent may refer to the owner, which its cleanup would keep for ever.
type link struct{ watch atomic.Pointer[Watch] }

// start has ended called if s ends while owner is reachable. Neither may refer to owner.
func (l *link) start[O any](owner *O, s *Scope, ended func()) {
	w := s.Watch(func() {
		l.watch.Store(nil)
		ended()
	})
	l.watch.Store(w)
	w.Start()
	if s.CanDrop() {
		runtime.AddCleanup(owner, (*link).cut, l)
	}
}

// cut cancels nothing, since somebody may still hold a Done channel. l may be nil.
func (l *link) cut() {
	if l != nil {
		l.watch.Swap(nil).Stop()
	}
}

// CanDrop reports whether a cleanup may stop a watch on s. Package context watches a
// hand-written context from a goroutine, and to wake that from outside its synctest
// bubble is fatal. There the watch lasts until the context ends.
func (s *Scope) CanDrop() bool {
	if _, ok := s.root.(afterFuncer); ok || s.done == nil || !clock.Fake() {
		return true
	}
	p := &probe{Context: s.root}
	context.AfterFunc(p, func() {})()
	return !p.asked
}

type afterFuncer interface{ AfterFunc(func()) func() bool }

// A probe is asked for its AfterFunc only if the context in it is not a standard one.
type probe struct {
	context.Context
	asked bool
}

func (p *probe) AfterFunc(func()) func() bool {
	p.asked = true
	return func() bool { return true }
}

package stage

import (
	"cmp"
	"runtime"
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/chain"
	"github.com/claypoole/claypoole/internal/taskctx"
)

// unreadState is what an eager stage needs until its loop begins.
//
// The sequence that the caller gets refers to a token. The stage does too, until it has
// results to keep. Then it leaves the token to a finalizer, which tells when nobody can
// read them any more.
type unreadState struct {
	token *token
	fate  *fate          // made with the finalizer
	watch *taskctx.Watch // on the caller's context, once the job no longer is
}

// A fate is all that the finalizer refers to. Were it the stage, a task's function that refers
// to the results would keep both for ever. It wakes nobody, which would be fatal under
// testing/synctest.
type fate struct {
	abandoned atomic.Bool
	watch     atomic.Pointer[taskctx.Watch] // to stop, for as long as it is watching
}

func (f *fate) abandon(*token) {
	f.abandoned.Store(true)
	f.watch.Swap(nil).Stop()
}

func (u *unreadState) isAbandoned() bool { return u.fate != nil && u.fate.abandoned.Load() }

// A token refers to nothing, so that no cycle keeps its finalizer from running. The field
// gives it an allocation of its own.
type token struct{ _ *byte }

// unread returns the results of an eager stage.
func (s *stage[T, R]) unread() chain.Seq[R] {
	t := new(token)
	s.token = t
	return chain.Seq[R]{
		Stages: s,
		Open: func(loopStop *chain.Stop) chain.Cursor[R] {
			defer runtime.KeepAlive(t)
			return s.read(chain.Here(), loopStop)
		},
	}
}

// Announce implements chain.Announcer.
func (s *stage[T, R]) Announce() {
	s.lock()
	defer s.unlock()
	s.isRead = true
}

// dropIfAbandoned follows each new result. The first that nobody waits for leaves the token to its finalizer.
func (s *stage[T, R]) dropIfAbandoned() {
	if s.hasReader || s.Form == Effects {
		return
	}
	if s.token != nil && !s.isRead {
		s.fate = new(fate)
		runtime.SetFinalizer(s.token, s.fate.abandon)
		s.token = nil
	}
	for s.isAbandoned() && s.hasResult() {
		r := s.popResult()
		s.reportDiscard(&r)
		if r.charged {
			s.budget.release(r.cost)
		}
		s.progress.Add(1)
	}
}

// watchUnread follows the closing of the job, if a cancellation would still have results to
// discard. It releases the lock meanwhile.
func (s *stage[T, R]) watchUnread() {
	if s.hasReader || s.isAbandoned() || s.onDiscard == nil || s.results.Len() == 0 || !s.scope.CanEnd() {
		return
	}
	f := cmp.Or(s.fate, new(fate))
	watch := s.scope.Watch(func() {
		f.watch.Store(nil)
		s.job.Poll()
	})
	s.watch = watch
	s.outsideLock(func() {
		if s.scope.CanDrop() {
			f.watch.Store(watch)
		}
		watch.Start()
		if f.abandoned.Load() { // the finalizer may have come too early to see it
			f.abandon(nil)
		}
	})
}

// endLoop lets go of what only the loop needed.
func (s *stage[T, R]) endLoop() {
	s.endMeter()
	if watch := s.watch; watch != nil {
		s.outsideLock(watch.Stop)
		if s.fate != nil {
			s.fate.watch.Store(nil)
		}
	}
}

package stage

import (
	"runtime"

	"github.com/claypoole/claypoole/internal/chain"
	"github.com/claypoole/claypoole/internal/taskctx"
)

// unreadState is what an eager stage needs until its loop begins.
//
// The sequence that the caller gets refers to a token. The stage does too, until it has
// results to keep. Then it leaves the token to a finalizer, which tells when nobody can
// read them any more.
type unreadState struct {
	token     *token
	abandoned bool
	watch     *taskctx.Watch // on the caller's context, once the job no longer is
	droppable bool           // the finalizer may stop the watch
}

// A token refers to nothing, so that no cycle keeps its finalizer from running. The field
// gives it an allocation of its own.
type token struct{ _ *byte }

// unread returns the results of an eager stage.
func (s *stage[T, R]) unread() chain.Seq[R] {
	t := new(token)
	s.token = t
	return chain.Seq[R]{Traits: chain.Traits{OnAnnounce: s.announce}, Open: func(stop *chain.Stop) chain.Cursor[R] {
		defer runtime.KeepAlive(t)
		return s.read(chain.Here(), stop)
	}}
}

func (s *stage[T, R]) announce() {
	s.lock()
	defer s.unlock()
	s.markRead()
}

func (s *stage[T, R]) markRead() {
	if !s.isRead {
		s.isRead = true
		s.distrustCredit()
	}
}

// pileUp follows each new result.
func (s *stage[T, R]) pileUp() {
	if s.reader != nil || s.Form == Effects {
		return
	}
	if s.token != nil && !s.isRead {
		runtime.SetFinalizer(s.token, func(*token) { s.abandon() })
		s.token = nil
	}
	for s.abandoned && s.hasResult() {
		r := s.popResult()
		s.reportDiscard(&r)
		if r.charged {
			s.budget.release(r.cost)
		}
		s.progress.Add(1)
	}
}

// abandon is the finalizer. It wakes nobody, which would be fatal under testing/synctest.
func (s *stage[T, R]) abandon() {
	s.mu.Lock()
	s.abandoned = s.reader == nil
	watch, droppable := s.watch, s.droppable
	s.mu.Unlock()
	if droppable {
		watch.Stop()
	}
}

// watchUnread returns a watch to start, if a cancellation would still have results to discard.
func (s *stage[T, R]) watchUnread() *taskctx.Watch {
	if s.reader == nil && !s.abandoned && s.onDiscard != nil && s.results.Len() > 0 && s.scope.CanEnd() {
		s.watch = s.scope.Watch(s.job.Poll)
	}
	return s.watch
}

// allowDrop is called without the lock.
func (s *stage[T, R]) allowDrop(droppable bool) {
	s.lock()
	defer s.mu.Unlock()
	s.droppable = droppable
}

// endLoop lets go of what only the loop needed.
func (s *stage[T, R]) endLoop() {
	s.endMeter()
	if watch := s.watch; watch != nil {
		s.outsideLock(watch.Stop)
	}
}

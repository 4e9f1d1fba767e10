package span

import (
	"cmp"

	"github.com/claypoole/claypoole/internal/jitter"
	"github.com/claypoole/claypoole/internal/slots"
	"github.com/claypoole/claypoole/internal/taskctx"
)

// A worker is one call of Serve.
type worker struct {
	loop     *loop
	slot     *slots.Slot
	span     *span
	contexts taskctx.Slab
}

// Serve implements slots.Work. It runs tasks until none is left, or the slot is wanted.
func (l *loop) Serve(slot *slots.Slot) {
	w, returned := worker{loop: l, slot: slot}, false
	defer func() {
		if !returned {
			l.Pool.Catch(recover(), l.panicSettler(w))
		}
	}()
	l.mu.Lock()
	l.asking = false
	for keep := true; keep; {
		i, ok := w.take()
		if !ok {
			break
		}
		l.unlock()
		err := w.run(i)
		if err != nil {
			l.job.Poll() // err may be only an echo of the caller's context
		}
		w.span.running.Store(nil)
		keep = slot.Keep()
		l.mu.Lock()
		if w.putDown(err) {
			l.stop(err)
			l.mu.Lock()
		}
	}
	w.leave()
	doomed := l.job.Doomed() && l.cause == nil
	l.unlock()
	if doomed {
		l.job.Poll()
	}
	returned = true
}

// run runs the task of i, and of the following indexes while nothing needs the lock.
func (w *worker) run(i int64) error {
	l, s, slot := w.loop, w.span, w.slot
	plain, mortal := s.body.Plain, l.job.Mortal()
	for sure := true; sure || l.wasGivenBack(s, i); i, sure = s.claim() {
		if plain != nil {
			plain(int(i))
		} else if err := w.runFallible(i); err != nil {
			return err
		}
		if !slot.Undisturbed() || l.held.Load() || mortal && l.job.Doomed() {
			return nil
		}
	}
	return nil
}

// wasGivenBack settles a claim that was not sure. No thief is at work under the lock.
func (l *loop) wasGivenBack(s *span, i int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return i < s.end.Load()
}

func (w *worker) runFallible(i int64) error {
	l := w.loop
	ctx := w.contexts.New(l.scope)
	jitter.Step()
	// A stop sets held and then reads running, so one of the two cancels the context.
	w.span.running.Store(ctx)
	if l.held.Load() {
		l.mu.Lock()
		cause := l.cause
		l.mu.Unlock()
		if cause != nil {
			ctx.Cancel(cause)
		}
	}
	w.slot.Relabel()
	return w.span.body.Fallible(ctx, int(i))
}

// take claims an index under the lock: of the worker's own span, of one that has no owner,
// or of the half that it takes from another.
func (w *worker) take() (i int64, ok bool) {
	l := w.loop
	if l.isHeld() || l.job.Doomed() {
		return 0, false
	}
	for w.span == nil || w.span.left() == 0 {
		if !l.anyLeft() {
			return 0, false
		}
		w.takeFrom(l.spans.Front())
	}
	l.inHand++
	return w.span.claim()
}

func (w *worker) takeFrom(victim *span) {
	l := w.loop
	if !victim.owned {
		w.leave()
		w.own(victim)
		return
	}
	l.spans.Remove(&victim.link)
	l.spans.Push(&victim.link, victim)
	if from, end := victim.steal(victim.left() / 2); from < end {
		if w.span == nil {
			w.own(new(span))
		}
		l.list(w.span, from, end)
	}
}

func (w *worker) own(s *span) {
	w.span, s.owned = s, true
	w.loop.owned.Push(&s.ownerLink, s)
}

// leave gives up the worker's span, with the indexes that it has left.
func (w *worker) leave() {
	if s := w.span; s != nil {
		w.span, s.owned = nil, false
		w.loop.owned.Remove(&s.ownerLink)
	}
}

// putDown settles the index in the worker's hand, and reports whether the loop must stop.
func (w *worker) putDown(err error) (stop bool) {
	l := w.loop
	l.inHand--
	if err == nil {
		return false
	}
	l.counts.Failed++
	switch {
	case err == Handled: //nolint:errorlint // It is never wrapped.
	case l.GoesOn && l.cause != nil:
		l.tally.AddLate(err)
	case l.GoesOn:
		l.tally.Add(err)
	case l.cause == nil:
		l.failure = err
		return true
	}
	return false
}

func (l *loop) panicSettler(w worker) func(error) {
	return func(p error) {
		l.mu.Lock()
		l.inHand--
		l.counts.Failed++
		l.panicked = cmp.Or(l.panicked, p)
		w.leave()
		l.stop(p)
	}
}

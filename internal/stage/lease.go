package stage

import (
	"sync/atomic"
	"time"

	"github.com/claypoole/claypoole/internal/jitter"
	"github.com/claypoole/claypoole/internal/slots"
	"github.com/claypoole/claypoole/internal/taskctx"
)

const revoked = -1

// A lease lets one worker run a row of tiny tasks without the lock.
//
// The worker gets a copy of the first waiting items, which stay in the queue. After each task
// it moves at on by one swap, which publishes the result and claims the next item. Whoever
// takes the lock next swaps in revoked, and so learns exactly which tasks have finished and
// which one is running. It books those, and leaves the rest waiting. So other code never sees
// a lease, and no item is tied to a worker that has met a slow task.
//
// A lease is given only while no reader waits for a result and the pace's timer runs. So somebody takes
// the lock within a tick, however long a task takes.
type lease[T, R any] struct {
	at       atomic.Int64 // the item that is running, or revoked
	inputs   []T
	outputs  []R
	contexts []taskctx.Context

	// The lock guards these.
	held  bool // the worker has not been back
	seat  int
	count int64
	began time.Duration // if it is timed
	last  item[T]       // the one that was running at the revocation
}

func (s *stage[T, R]) canLease() bool {
	return s.pace.tiny && s.waiting.Len() > 1 && (s.lease == nil || !s.lease.held) &&
		(s.Form == Effects || s.isRead && s.awaits != aResult) && len(s.fences.queue) == 0 &&
		(s.gate == nil || !s.gate.ranked && s.gate.parked == 0 && len(s.gate.passed) == 0)
}

// runLease releases the lock and runs leased tasks. It leaves the last one in w, as run would.
func (s *stage[T, R]) runLease(w *worker[T, R], slot *slots.Slot) {
	if s.lease == nil {
		s.lease = new(lease[T, R])
	}
	l, n := s.lease, min(s.waiting.Len(), maxBatch)
	if cap(l.inputs) < n {
		l.inputs, l.outputs = make([]T, min(2*n, maxBatch)), make([]R, min(2*n, maxBatch))
	}
	if s.Fallible != nil {
		l.contexts = s.contexts.Peek(s.scope, n)
		n = len(l.contexts)
	}
	first := s.waiting.At(0).index
	for s.waiting.At(n-1).index != first+int64(n-1) { // the source gave an error in between
		n--
	}
	inputs, outputs, contexts := l.inputs[:n], l.outputs[:n], l.contexts
	for i := range inputs {
		inputs[i] = s.waiting.At(i).value
	}
	l.count++
	if s.gauges != nil || isSample(l.count) {
		l.began = s.now()
	}
	l.inputs, s.leaseOpen, l.held, l.seat, w.leased = inputs, true, true, w.seat, true
	l.at.Store(0)
	s.unlock()

	var (
		value R
		err   error
		i     int
	)
	plain, mortal := s.Plain, s.job.Mortal()
	for w.running = true; ; i++ {
		jitter.Step()
		if plain != nil {
			value = plain(inputs[i])
		} else {
			slot.Relabel()
			value, err = s.Fallible(&contexts[i], inputs[i])
		}
		if err != nil || i+1 == len(inputs) || !slot.Undisturbed() || mortal && s.job.Doomed() {
			break
		}
		jitter.Step()
		outputs[i] = value
		if !l.at.CompareAndSwap(int64(i), int64(i+1)) {
			clear(outputs[i : i+1])
			break
		}
	}
	r := &w.result
	r.value, r.err, r.state = value, err, ready
	if plain == nil {
		r.ctx = &contexts[i]
	}
	if err != nil {
		w.item.value, w.item.index = inputs[i], first+int64(i)
		s.judge(w)
	}
	w.running = false
}

// revoke books the tasks that the lease has started.
func (s *stage[T, R]) revoke() {
	l := s.lease
	jitter.Step()
	done := int(l.at.Swap(revoked))
	s.leaseOpen = false
	place := s.results.Len()
	switch s.Form {
	case Ordered:
		place = int(s.waiting.At(0).index - s.firstResult)
	case Unordered:
		s.results.Grow(done)
	}
	if contexts := l.contexts; s.Form != Effects {
		for i, value := range l.outputs[:done] {
			r := s.results.At(place + i)
			r.value, r.state = value, ready
			if contexts != nil {
				r.ctx = &contexts[i]
			}
		}
	}
	if s.gate != nil || s.budget != nil {
		s.settleLeased(place, done)
	}
	s.gauges.countStored(done)
	s.unfinished -= int64(done)
	s.counts.Succeeded += uint64(done)
	l.last = *s.waiting.At(done)
	s.waiting.Drop(done + 1)
	if l.contexts != nil {
		s.show(l.seat, l.last.index, &l.contexts[done])
		s.contexts.Skip(done + 1)
		l.contexts = nil
	}
	clear(l.outputs[:done])
	clear(l.inputs[:done])
	clear(l.inputs[done+1:])
	l.inputs = l.inputs[:done+1]
}

// settleLeased deals with the costs and the keys of the first waiting items, which have finished.
func (s *stage[T, R]) settleLeased(place, done int) {
	for i := range done {
		it := s.waiting.At(i)
		if s.Form == Effects {
			s.budget.release(it.cost)
		} else if s.budget != nil {
			r := s.results.At(place + i)
			r.cost, r.charged = it.cost, true
		}
		if it.lane != nil {
			s.releaseKey(it.lane)
		}
	}
}

// endLease follows the worker's return to the lock, with the lease's last task.
func (s *stage[T, R]) endLease(w *worker[T, R]) {
	l := s.lease
	if s.gauges != nil || isSample(l.count) {
		s.timed(l.count, s.now()-l.began, len(l.inputs))
	}
	clear(l.inputs[len(l.inputs)-1:])
	w.item = l.last
	l.last, l.held, w.leased, w.took = item[T]{}, false, false, 0
}

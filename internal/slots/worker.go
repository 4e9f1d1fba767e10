package slots

import (
	"context"
	"runtime/pprof"

	"github.com/claypoole/claypoole/internal/list"
	"github.com/claypoole/claypoole/internal/mark"
)

const (
	maxIdle  = 128 // bounds the workers and the slots that a tree keeps for reuse
	shortJob = 8   // a job that has made no more requests than this is not worth waiting for
)

// A crew is a tree's goroutines.
//
// Workers are woken one at a time: each sends for the next once it has taken a slot, if
// another is ready. So short tasks are done by the few that are awake. A worker waits for
// more only while a stream is open, which is why an idle pool holds no goroutine.
type crew struct {
	ready  list.List[Slot] // granted, and not taken
	coming bool            // a worker is on its way to them
	idle   []*worker
	spare  list.List[Slot]
	spares int
}

type worker struct {
	tree *tree
	bell chan bool // false tells an idle worker to leave; nil until it is first idle
	slot *Slot
}

func (t *tree) newSlot(j *Job) *Slot {
	if s := t.spare.Pop(); s != nil {
		t.spares--
		s.job = j
		return s
	}
	return &Slot{job: j}
}

func (t *tree) recycle(s *Slot) {
	if t.spares < maxIdle {
		*s = Slot{lenders: s.lenders} // which is empty
		t.spare.Push(&s.link, s)
		t.spares++
	}
}

// summon returns a worker to wake, if one is needed.
func (t *tree) summon() *worker {
	if t.ready.Empty() || t.coming {
		return nil
	}
	t.coming = true
	last := len(t.idle) - 1
	if last < 0 {
		return &worker{tree: t}
	}
	w := t.idle[last]
	t.idle[last], t.idle = nil, t.idle[:last]
	return w
}

func (w *worker) wake() {
	if w.bell == nil {
		go w.start()
	} else {
		w.bell <- true
	}
}

func (t *tree) dismissIdle() {
	for _, w := range t.idle {
		w.bell <- false
	}
	t.idle = nil
}

// start takes a mark only if a slot is still ready, since while any is held, callers must walk their stacks.
func (w *worker) start() {
	t := w.tree
	t.mu.Lock()
	wanted := !t.ready.Empty()
	t.coming = wanted
	t.mu.Unlock()
	if wanted {
		mark.Run(w)
	}
}

// RunMarked is the life of a worker.
func (w *worker) RunMarked() {
	t := w.tree
	defer func() {
		if w.slot != nil { // its task has called runtime.Goexit
			t.mu.Lock()
			w.slot.finish()
			t.unlock()
		}
	}()
	for {
		t.mu.Lock()
		t.coming = false
		worthWaiting := true
		for w.slot = t.ready.Front(); w.slot != nil; w.slot = t.ready.Front() {
			w.slot.take()
			for more := true; more; more = w.slot.takeNext() {
				t.unlock()
				w.slot.RunMarked()
				t.mu.Lock()
			}
			worthWaiting = w.slot.job.places > shortJob
			w.slot.finish()
			t.dispatch()
		}
		if !worthWaiting || t.openStreams == 0 || len(t.idle) == maxIdle {
			t.unlock()
			return
		}
		if !w.rest() {
			return
		}
	}
}

// rest releases the lock, and reports whether the worker is wanted again.
func (w *worker) rest() bool {
	t := w.tree
	if w.bell == nil {
		w.bell = make(chan bool, 1)
	}
	t.idle = append(t.idle, w)
	t.unlock()
	pprof.SetGoroutineLabels(context.Background())
	return <-w.bell
}

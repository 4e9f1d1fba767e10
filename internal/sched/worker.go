package sched

import (
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"time"
)

// A Worker runs tasks, one at a time. Unless marked, its fields are touched only by
// its own goroutine.
//
// There are three kinds. An ordinary worker serves the queue. A stand-in serves
// one job, in the slots of a task that waits for it. On a serial tree, the caller
// itself is a worker for the length of one task.
//
// A panic or Goexit ends the worker, and dispatch sends for another. So one
// deferred call covers all of its tasks, and the pool keeps its capacity.
type Worker struct {
	Agent
	tree     *tree
	task     Task  // the running one
	labelled *Pool // whose pprof labels the goroutine has
	timed    bool
	began    time.Duration

	only  *Job    // nil for an ordinary worker
	loan  []*Pool // where its tasks' slots are already paid for
	until bell    // a stand-in leaves when this has rung

	// These are written under the lock.
	counted bool // in enlisted
	call    atomic.Int32
	below   *Worker // on the stack of parked workers
	alarm   sync.Cond
}

// maxParked keeps a burst on a wide pool from leaving its goroutines behind.
const maxParked = 256

// The values of call.
const (
	uncalled = iota
	wanted
	dismissed
)

// newWorker reuses the record of the last worker to leave, since a pool that is
// given one task at a time starts a worker for each. It needs no lock.
func (t *tree) newWorker() *Worker {
	if w := t.spare.Swap(nil); w != nil {
		return w
	}
	return &Worker{tree: t}
}

// RunHere runs the job's waiting task on the calling goroutine if the tree is
// serial, releasing the lock meanwhile. Otherwise it does nothing.
func (j *Job) RunHere() {
	if j.pool.serial {
		j.runHere()
	}
}

func (j *Job) runHere() {
	defer j.pool.Lock()
	w := j.pool.newWorker()
	w.only, w.loan = j, append(w.loan, j.pool)
	w.start()
}

// start runs the worker on the calling goroutine, and returns without the lock.
// A serial tree's caller brings the lock, so that it finds its own task.
func (w *Worker) start() {
	w.worker = w
	marks.Run(&w.Agent, w)
}

// RunMarked is the worker's life.
func (w *Worker) RunMarked() {
	left := false
	defer func() {
		if !left && w.task != nil {
			w.job.pool.OnPanic().Catch(recover(), w.fail)
		}
	}()
	if !w.tree.serial {
		w.tree.Lock()
	}
	if w.only == nil {
		w.serveQueue()
	} else {
		w.serveJob()
	}
	left = true
	w.leaveTree()
}

// leaveTree is the worker's last step. It releases the lock.
func (w *Worker) leaveTree() {
	t := w.tree
	w.discharge()
	if w.until == nil {
		clear(w.loan)
		w.job, w.labelled, w.only, w.loan = nil, nil, nil, w.loan[:0]
		t.spare.Store(w)
	}
	t.Unlock()
}

func (w *Worker) serveQueue() {
	t := w.tree
	t.arrive()
	for more := true; more; more = w.park() {
		t.standBy()
		t.coming--
		for t.startable() {
			w.run(t.root.nextJob())
		}
	}
}

func (w *Worker) run(j *Job) {
	if j.pool.Poll(); j.waiting == 0 {
		return
	}
	w.job = j
	w.enlist()
	if p := j.pool; w.labelled != p && !p.serial {
		w.labelled = p
		pprof.SetGoroutineLabels(p.labels)
	}
	j.work.Run(w)
}

// park waits for more work if a stage may bring some, and reports whether it came.
// Staying spares the next worker the growth of a new stack.
func (w *Worker) park() bool {
	t := w.tree
	if t.streams == 0 || t.nParked == maxParked {
		return false
	}
	if w.job = nil; w.labelled != &t.root {
		w.labelled = nil // keep no subpool alive
	}
	w.call.Store(uncalled)
	w.below, t.parked = t.parked, w
	t.nParked++
	if t.Team() {
		w.linger()
	}
	for w.call.Load() == uncalled {
		t.Sleep(&w.alarm)
	}
	return w.call.Load() == wanted
}

// rouse takes the top worker off the stack of parked ones, and wakes it.
func (w *Worker) rouse(call int32) {
	w.tree.parked, w.below = w.below, nil
	w.tree.nParked--
	w.call.Store(call)
	w.tree.Wake(&w.alarm)
}

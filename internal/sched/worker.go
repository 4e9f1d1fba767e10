package sched

import (
	"context"
	"runtime/pprof"
	"slices"

	"github.com/claypoole/claypoole/internal/fault"
)

// A Task is told how it ended. Settle is called once, with the lock held, after
// the counters have moved. If the task panicked, err and p are the same.
type Task interface {
	Settle(err error, p *fault.PanicError)
}

// A Worker runs tasks, one at a time. Only its own goroutine touches it.
//
// There are three kinds. An ordinary worker serves the queue. A stand-in serves
// one job, in the slots of a task that waits for it. On a serial tree, the caller
// itself is a worker for the length of one task.
//
// A panic or Goexit ends the worker, and dispatch sends for another. So one
// deferred call covers all of its tasks, and the pool keeps its capacity.
type Worker struct {
	agent
	tree   *tree
	task   Task            // the running one
	only   *Job            // nil for an ordinary worker
	until  Bell            // a stand-in leaves when this has rung
	loan   []*Pool         // where the tasks' slots are already paid for
	labels context.Context // those on the goroutine
}

// start runs the worker on the calling goroutine, and returns without the lock.
// A serial tree's caller brings the lock, so that it finds its own task.
func (w *Worker) start() {
	w.worker = w
	marks.Run(&w.agent, w)
}

// RunMarked is the worker's life.
func (w *Worker) RunMarked() {
	defer func() {
		if w.task != nil {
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
}

func (w *Worker) serveQueue() {
	t := w.tree
	var bell Bell
	for {
		t.coming = false
		for t.startable() {
			e := t.root.queue.first()
			for e.sub != nil {
				e = e.sub.queue.first()
			}
			w.run(e.job)
		}
		w.job = nil
		if t.streams == 0 {
			t.Unlock()
			return
		}
		// Staying spares the next worker the growth of a new stack.
		if bell == nil {
			bell = NewBell()
		}
		t.parked = append(t.parked, bell)
		t.Unlock()
		if _, wanted := <-bell; !wanted {
			return
		}
		t.Lock()
	}
}

func (w *Worker) run(j *Job) {
	if j.pool.Poll(); j.waiting > 0 {
		w.job = j
		j.work.Run(w)
	}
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
	w := &Worker{tree: j.pool.tree, only: j, loan: []*Pool{j.pool}}
	w.start()
}

// borrows reports whether the worker has the loan of a slot in p.
func (w *Worker) borrows(p *Pool) bool {
	return w.loan != nil && covers(w.loan, p)
}

// covers reports whether slots in these pools include a slot in p.
func covers(held []*Pool, p *Pool) bool {
	return slices.ContainsFunc(held, func(q *Pool) bool { return q.within(p) })
}

// Begin records that t, the first task of the job being run, has started. If more
// tasks wait, next is the rank of the first of them.
func (w *Worker) Begin(t Task, next Rank) {
	j := w.job
	w.task = t
	j.addWaiting(-1)
	j.granted = max(0, j.granted-1)
	j.running++
	j.rank(next)
	for p := j.pool; p != nil; p = p.parent {
		p.counts.Running++
		if !w.borrows(p) {
			p.used++
		}
	}
	j.pool.publish()
	w.tree.changed()
	w.tree.dispatch()
}

// Leave releases the lock for the task to run.
func (w *Worker) Leave() {
	w.tree.Unlock()
	if labels := w.job.pool.labels; w.labels != labels && !w.tree.serial {
		w.labels = labels
		pprof.SetGoroutineLabels(labels)
	}
}

// End takes the lock, and settles the running task with the error that it returned.
func (w *Worker) End(err error) {
	w.tree.Lock()
	w.settle(err, nil)
}

// fail settles the running task with a panic. It takes the lock.
func (w *Worker) fail(p *fault.PanicError) {
	w.tree.Lock()
	defer w.tree.Unlock()
	w.settle(p, p)
	w.tree.dispatch()
}

// settle is the one end of every task that ran.
func (w *Worker) settle(err error, panicked *fault.PanicError) {
	j, t := w.job, w.task
	w.task = nil
	j.running--
	for p := j.pool; p != nil; p = p.parent {
		p.counts.Running--
		if !w.borrows(p) {
			p.used--
		}
		if err == nil {
			p.counts.Succeeded++
		} else {
			p.counts.Failed++
		}
	}
	j.pool.publish()
	t.Settle(err, panicked)
	w.tree.changed()
}

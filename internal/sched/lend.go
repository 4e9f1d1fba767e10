package sched

import "slices"

// How a task can wait on its own pool.
//
// A task that waits holds a slot and does no work. If the work that it waits for
// cannot get a slot, the task lends its own: a stand-in worker runs that work's
// tasks, one at a time, while the lender sleeps. The lender goes on only once the
// stand-in has left, so the tasks at work never outnumber the slots, and as the
// slot never returns to the pool, no unrelated task starts in it. (The stand-in is
// a goroutine of its own so that a task's Goexit cannot take the lender with it.)
//
// The work waited for is more than one job. A stage's driver may wait for the
// stage before it, and a task for a subpool whose only slot the lender holds. So
// each wait by an agent is recorded on the job that the agent works for, and a
// lender follows these records from job to job, across pools.
//
// It holds one lock at a time, and leaves its bell on each job that it visits
// before it moves on. Three things can give it something to run, and each rings
// that bell: a push to a job, a new wait within a job, and a change in the slots
// that leaves some task without one.

// A standIn is the goroutine that a waiter lends its slots to. It stays until the
// wait ends, as a loop needs it for every result.
type standIn struct {
	jobs chan *Job
	done chan bool // false if the goroutine has ended
}

// lend returns when the stand-in has left j. It is called without the lock.
func (w *Wait) lend(j *Job) {
	if w.standIn == nil {
		s := &standIn{make(chan *Job), make(chan bool)}
		w.standIn = s
		go s.serve(&Worker{tree: j.pool.tree, until: w.bell, loan: w.held})
	}
	w.standIn.jobs <- j
	if alive := <-w.standIn.done; !alive {
		w.standIn = nil
	}
}

func (s *standIn) serve(w *Worker) {
	defer close(s.done)
	for w.only = range s.jobs {
		w.start()
		s.done <- true
	}
}

// findWork returns a job that the waiter depends on and that needs its slot.
// It is called without the lock.
func (w *Wait) findWork() *Job {
	held := w.held
	jobs, seen := append(make([]*Job, 0, 8), w.job), map[*Job]bool{}
	for i := 0; i < len(jobs); i++ {
		j, t := jobs[i], jobs[i].pool.tree
		t.Lock()
		if t == held[0].tree && j.waiting > 0 {
			if j.needs(held) {
				t.Unlock()
				return j
			}
			t.watchers.add(w.bell)
			t.watched, w.watching = true, true
		}
		if j == j.pool.drain {
			jobs = j.pool.appendWork(jobs)
			t.drainers.add(w.bell)
			t.watched = true
		}
		j.nestOrNew().helpers.add(w.bell)
		j.helped = true
		for inner := j.nest.inner.Front(); inner != nil; inner = inner.link.Next() {
			// A waiter that holds all of these slots can do as much by itself.
			lacks := func(p *Pool) bool { return !covers(inner.held, p) }
			if slices.ContainsFunc(held, lacks) && !seen[inner.job] {
				seen[inner.job] = true
				jobs = append(jobs, inner.job)
			}
		}
		t.Unlock()
	}
	return nil
}

// appendWork appends what the end of p's work hangs on: the job that starts next, or
// if nothing waits to start, all that are open.
func (p *Pool) appendWork(jobs []*Job) []*Job {
	if p.ready > 0 {
		return append(jobs, p.nextJob())
	}
	for _, sub := range p.busy.Values() {
		jobs = sub.appendWork(jobs)
	}
	return append(jobs, p.jobs.Values()...)
}

// needs reports whether a task of j could start with the loan of these slots, and
// might not without. While the pool has room the lender stays free to read results.
func (j *Job) needs(loan []*Pool) bool {
	for p := j.pool; !covers(loan, p); p = p.parent {
		if p.used >= p.size {
			return false
		}
	}
	return j.waiting > 0 && j.pool.overflow() > 0
}

// serveJob is the life of a stand-in, or of a serial tree's caller.
func (w *Worker) serveJob() {
	t, j := w.tree, w.only
	if t.serial {
		w.run(j)
	} else {
		for len(w.until) == 0 && j.needs(w.loan) {
			w.run(j)
		}
	}
	t.dispatch()
}

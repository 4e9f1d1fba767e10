package slots

import (
	"runtime/pprof"

	"github.com/claypoole/claypoole/internal/list"
	"github.com/claypoole/claypoole/internal/mark"
)

// A Slot is the right to run one task at a time, in a job's pool and in each above it.
// It is granted, then taken by a goroutine, which serves the job and gives it back.
type Slot struct {
	// These belong to the goroutine that has taken the slot.
	Task     Task    // what was submitted
	Place    int     // the task's place in its job, counting from 0
	outer    *Agent  // a serial task's caller
	holder   *lender // the running task, once it has used the library
	seen     uint64  // the tree's disturbances when it was last allowed to stay
	pausings uint32  // allPausings, when it was granted
	outcome  counter
	inline   bool // the goroutine is that of a caller who waits
	charged  bool // it had not come from a lender when it was last allowed to stay

	// The tree's lock guards these.
	parked  bool // given up by its task (park.go)
	job     *Job
	lenders []*lender       // empty unless a lender granted it; then who has lent the part at each depth, or nil if that pool is charged
	debt    debt            // that its end pays
	link    list.Link[Slot] // among the tree's granted or spare slots
	jobLink list.Link[Slot] // among the job's grants or resumers

	idling
}

// grant gives a slot to the first of the job's tasks. It is charged to each pool for which
// lenders names nobody.
func (j *Job) grant(lenders []*lender) {
	p := j.pool
	if s := j.resumers.Front(); s != nil {
		s.holder.regainSlot(lenders)
	} else {
		s = p.newSlot(j)
		s.pausings = p.allPausings()
		j.grants.Push(&s.jobLink, s)
		p.ready.Push(&s.link, s)
		j.granted++
		j.countGrant(1)
		s.occupy(lenders)
	}
	j.relist()
	p.admitWhileRoom()
}

func (j *Job) countGrant(n int) {
	if j.kind != stream {
		j.pool.queued -= n
		j.pool.count(running, n)
	}
}

// revoke takes back a slot that no goroutine has taken.
func (s *Slot) revoke() {
	j := s.job
	s.unlist()
	j.countGrant(-1)
	s.vacate()
	j.pool.recycle(s)
	j.relist()
}

// take hands s, and the job's first request, to the calling goroutine.
func (s *Slot) take() {
	j := s.job
	s.unlist()
	s.takeRequest()
	j.active++
	if j.kind == stream {
		s.review()
	}
}

func (s *Slot) takeRequest() {
	j := s.job
	s.Place, s.outcome = j.places-j.requests.Len(), succeeded
	s.Task = j.requests.Pop().task
}

func (s *Slot) unlist() {
	s.job.pool.ready.Remove(&s.link)
	s.job.grants.Remove(&s.jobLink)
	s.job.granted--
}

func (s *Slot) cameFromLender() bool { return len(s.lenders) > 0 }

func (s *Slot) lenderOf(p *Pool) *lender {
	if !s.cameFromLender() {
		return nil
	}
	return s.lenders[p.depth]
}

func (s *Slot) occupy(lenders []*lender) {
	s.lenders = append(s.lenders, lenders...)
	for p := s.job.pool; p != nil; p = p.parent {
		if l := s.lenderOf(p); l != nil {
			l.borrowers[p.depth] = s
		} else {
			p.used++
		}
	}
	s.job.pool.relist()
}

// vacate gives each part of the slot back to where it came from.
func (s *Slot) vacate() {
	for p := s.job.pool; p != nil; p = p.parent {
		if l := s.lenderOf(p); l != nil {
			l.borrowers[p.depth] = nil
			l.notify()
		} else {
			p.slotAbsorbed = p.slotAbsorbed || p.absorbsSlot()
			p.used, p.returning = p.used-1, max(0, p.returning-1)
			p.gainedRoom()
		}
	}
	clear(s.lenders)
	s.lenders = s.lenders[:0]
	s.job.pool.relist()
	s.debt.clear()
}

// RunMarked serves the job on the slot, on the calling goroutine. It is called without the lock.
func (s *Slot) RunMarked() {
	j := s.job
	if j.kind != stream && j.Doomed() {
		s.outcome = canceled
		j.Poll()
		return
	}
	s.Relabel()
	j.work.Serve(s)
}

// Relabel gives the goroutine the profile labels of the job, unless it is a caller's.
func (s *Slot) Relabel() {
	switch {
	case s == nil || s.inline:
	case s.job.stream != nil:
		s.job.stream.Relabel()
	default:
		pprof.SetGoroutineLabels(s.job.scope.Values())
	}
}

// Fail records that the submitted task returned an error or panicked.
func (s *Slot) Fail() { s.outcome = failed }

// takeNext does what finish, a grant and take would, if the job's next task is sure to get the slot.
func (s *Slot) takeNext() bool {
	j, p := s.job, s.job.pool
	if j.kind == stream || !j.entry.inLine() || s.holder != nil || s.cameFromLender() || s.paysDebt() || s.contested() {
		return false
	}
	p.count(s.outcome, 1)
	s.takeRequest()
	p.queued--
	j.relist()
	p.admitWhileRoom()
	return true
}

// finish gives back a slot that has been served.
func (s *Slot) finish() {
	if s.endTask(); !s.reclaimed {
		s.release()
	}
	s.job.pool.recycle(s)
}

func (s *Slot) release() {
	j := s.job
	j.pool.idlers.Remove(&s.idlerLink)
	j.active--
	if j.kind != stream {
		j.pool.count(s.outcome, 1)
		j.pool.count(running, -1)
	} else if !j.isOpen {
		for p := j.pool; p != nil; p = p.parent {
			p.leaving--
		}
	}
	j.closeIfIdle() // first, so that a task that waits for the job has the slot
	s.vacate()
}

func (s *Slot) endTask() {
	if s.holder != nil {
		s.holder.end()
		s.holder = nil
	}
}

// Undisturbed is a cheap test that Keep would report true. A serial stage has a nil slot.
func (s *Slot) Undisturbed() bool {
	return s == nil || s.holder == nil && s.seen == s.job.pool.disturbances.Load()
}

// MetPause reports whether the slot is disturbed, and a pause has begun since it was granted. A stream
// must then start no task on it, since that may have come after the pause, and must ask for another slot.
func (s *Slot) MetPause() bool { return !s.Undisturbed() && s.pausings != s.job.pool.allPausings() }

// Keep is called by a stream between two tasks. It reports false if the stream must give
// the slot up: other work waits for one, or a pool is paused or over its size.
func (s *Slot) Keep() bool {
	if s.Undisturbed() {
		return true
	}
	t := s.job.pool.tree
	t.mu.Lock()
	defer t.unlock()
	s.endTask()
	if s.reclaimed || !s.review() {
		return false
	}
	s.debt.clear()
	return true
}

func (s *Slot) review() (keep bool) {
	keep = !s.contested()
	s.charged, s.listed = !s.cameFromLender(), s.idlerLink.Listed()
	s.seen = s.job.pool.disturbances.Load()
	if !keep {
		s.seen-- // so that Undisturbed fails until the next review
	}
	return keep
}

func (s *Slot) contested() bool {
	own := &s.job.entry
	for p := s.job.pool; p != nil; own, p = &p.entry, p.parent {
		if p.line.len > 1 || p.line.len == 1 && !own.inLine() {
			return true
		}
		if l := s.lenderOf(p); l != nil && l.isWanted(s.job, p.depth) || l == nil && (p.overfull() || p.paused()) {
			return true
		}
	}
	return !s.job.resumers.Empty()
}

// runHere serves the job's first grant on the calling goroutine, whose mark is m if that
// is known. It releases the lock meanwhile, and holds it again unless the goroutine exits.
func (j *Job) runHere(m *mark.Mark) {
	t, s := j.pool.tree, j.grants.Front()
	s.take()
	s.inline = true
	t.unlock()
	if t.serial {
		s.outer = Identify()
	}
	returned := false
	defer func() {
		t.mu.Lock()
		s.finish()
		if !returned {
			t.unlock()
		}
	}()
	m.Run(s)
	returned = true
}

package sched

import (
	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/fifo"
)

// A lane is the Work that holds the tasks given to a pool's Go at one priority.
type lane struct {
	job   Job
	tasks fifo.Queue[laneTask]
}

type laneTask struct {
	run    func()
	ticket Ticket
}

// lanes holds a pool's lanes: the last that was used, and the others while they
// have tasks. A pool with one priority never makes the map.
type lanes struct {
	last   *lane
	others map[int]*lane
}

func (s *lanes) get(v *View) *lane {
	last := s.last
	if last != nil && last.job.priority == v.priority {
		return last
	}
	if last != nil && last.job.IsOpen() {
		if s.others == nil {
			s.others = make(map[int]*lane)
		}
		s.others[last.job.priority], last = last, nil
	}
	if s.last = s.others[v.priority]; s.last == nil {
		if s.last = last; last == nil {
			s.last = new(lane)
		}
		s.last.job.Init(v, s.last)
	}
	return s.last
}

func (l *lane) Run(w *Worker) {
	task := l.tasks.Pop()
	w.Begin(l, l.job.Rank(l.tasks.Front().ticket))
	for {
		w.Leave()
		task.run()
		w.Return()
		if l.job.waiting == 0 || !w.Renew(l, l.tasks.Second().ticket) {
			w.End(nil)
			return
		}
		task = l.tasks.Pop()
	}
}

func (l *lane) Settle(error, *fault.PanicError) { l.closeIfIdle() }

func (l *lane) Abort(error) {
	l.tasks = fifo.Queue[laneTask]{}
	l.job.Skip(l.job.waiting)
	l.closeIfIdle()
}

func (l *lane) closeIfIdle() {
	if !l.job.Idle() {
		return
	}
	l.job.Close()
	if s := &l.job.pool.lanes; s.others != nil {
		if delete(s.others, l.job.priority); len(s.others) == 0 {
			s.others = nil // a map keeps its size
		}
	}
}

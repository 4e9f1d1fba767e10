package stage

import (
	"sort"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/sched"
)

// Run implements sched.Work.
func (s *stage[T, R]) Run(w *sched.Worker) {
	if s.poll(); s.halted {
		return
	}
	c := s.waiting.pop()
	w.Begin(c, s.waiting.firstRank())
	s.nudge()
	w.Leave()
	var err error
	if s.plain != nil {
		c.out = s.plain(c.takeInput())
	} else {
		c.out, err = s.fallible(&s.ctx, c.takeInput())
	}
	w.End(err)
}

// Settle implements sched.Task.
func (c *cell[T, R]) Settle(err error, p *fault.PanicError) {
	s := c.stage
	s.unfinished--
	if err == nil {
		s.complete(c)
	} else {
		s.taskFailed(c, err, p)
	}
	if len(s.fences) > 0 {
		s.passFence(c.index)
	}
	s.nudge()
	if s.driver.stopped() {
		s.job.Notify() // the failure may be due
		s.review()
	}
}

// complete sends a finished cell on its way to the reader.
func (s *stage[T, R]) complete(c *cell[T, R]) {
	switch {
	case s.halted:
		s.discard(c)
	case s.timing == effects:
		s.cells.put(c, c)
	case !s.ordered:
		s.ready.push(c)
		s.job.Notify()
	default:
		if c.done = true; c == s.pending.head {
			for s.pending.head != nil && s.pending.head.done {
				s.ready.push(s.pending.pop())
			}
			s.job.Notify()
		}
	}
}

func (s *stage[T, R]) taskFailed(c *cell[T, R], err error, p *fault.PanicError) {
	s.poll() // err may be only an echo of the caller's context
	if !s.keepGoing || p != nil {
		value, _ := c.takeResult()
		s.fail(failure[R]{index: c.index, value: value, err: err, panicked: p})
		if !s.ordered {
			s.halt()
		}
		return
	}
	err = &fault.ItemError{Index: int(c.index), Err: err}
	switch {
	case s.timing != effects:
		c.err = err
	case s.halted:
		s.errs.late = append(s.errs.late, err)
	default:
		s.errs.add(err)
	}
	s.complete(c)
}

// A fence holds an error of the source back, in an unordered stage that goes on
// after errors, until the items before it are done. A reader that leaves on such
// an error then loses none of them.
type fence[T, R any] struct {
	cell  *cell[T, R]
	ahead int64 // unfinished tasks between the fence before and this one
}

func (s *stage[T, R]) raiseFence(c *cell[T, R]) {
	ahead := s.unfinished - s.fenced
	s.fenced = s.unfinished
	s.fences = append(s.fences, fence[T, R]{c, ahead})
	s.dropFences()
}

func (s *stage[T, R]) passFence(index int64) {
	i := sort.Search(len(s.fences), func(i int) bool { return s.fences[i].cell.index > index })
	if i < len(s.fences) {
		s.fences[i].ahead--
		s.fenced--
		s.dropFences()
	}
}

func (s *stage[T, R]) dropFences() {
	for len(s.fences) > 0 && s.fences[0].ahead == 0 {
		s.complete(s.fences[0].cell)
		s.fences = s.fences[1:]
	}
}

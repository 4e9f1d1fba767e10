package slots

import (
	"cmp"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/list"
	"github.com/claypoole/claypoole/internal/mark"
)

// A Task is a submitted function. Only the job's Work knows its type.
type Task any

// A submitter waits for room in a pool's queue.
type submitter struct {
	job      *Job
	task     Task
	ticket   uint64
	answered chan error
	poolLink list.Link[submitter]
	jobLink  list.Link[submitter]
}

// Submit adds a task to the job, or returns why it is refused. With wait set it waits for
// room in the queue, and a refusal cancels a group.
func (j *Job) Submit(task Task, wait bool) error {
	p, ended := j.pool, j.pollCause()
	var (
		by      *Agent
		nested  bool
		blocked *submitter
	)
	p.mu.Lock()
	if !p.idlers.Empty() && p.queueFull() && p.room() == 0 {
		p.disturb()
		p.dispatch()
	}
	// Who calls matters only if the task cannot simply start, and costs a walk of the stack.
	if p.stopped() || (j.kind == Future || wait && p.queueFull()) && p.room() == 0 {
		p.mu.Unlock()
		by = AgentOf(mark.Current())
		if j.kind == Future {
			j.patron = by.patronIn(p.tree)
		}
		nested = by.patronIn(p.tree) != nil
		p.mu.Lock()
	}
	refusal := j.refusal(by, ended)
	mustWait := p.queueFull() && p.room() == 0 && p.queued >= p.leaving
	switch {
	case refusal != nil:
		if wait {
			j.refuse(refusal)
		}
	case mustWait && !wait:
		p.count(rejected, 1)
		refusal = fault.ErrQueueFull
	case mustWait && !nested: // the room that nested work would wait for may be its own slot
		blocked = j.block(task)
	default:
		j.accept(task, p.nextTicket())
		if p.serial {
			j.runHere(nil)
		}
	}
	p.unlock()
	if blocked != nil {
		return blocked.wait(by)
	}
	return refusal
}

func (p *Pool) queueFull() bool { return p.queued >= p.config.QueueSize }

// pollCause is Poll, and returns the cause if the caller's context has ended.
func (j *Job) pollCause() error {
	if !j.Doomed() {
		return nil
	}
	j.Poll()
	return j.scope.Cause()
}

// refusal returns why the job takes no work from the agent by, if so, and counts that.
func (j *Job) refusal(by *Agent, ended error) error {
	stopped := j.pool.refusal(by)
	if j.cause == nil && stopped == nil && ended == nil { // cmp.Or would add about 5% to each Go
		return nil
	}
	j.pool.count(rejected, 1)
	return cmp.Or(j.cause, stopped, ended)
}

// refuse deals with a call that would have waited. It has a place in a group, and fails it.
func (j *Job) refuse(err error) {
	if j.kind == Group {
		j.places++
		j.cancel(err)
	}
}

func (j *Job) accept(task Task, ticket uint64) {
	j.open()
	j.pool.count(submitted, 1)
	j.pool.queued++
	j.request(request{task, ticket})
	if j.entry.inLine() {
		j.watchScope()
	}
}

func (j *Job) block(task Task) *submitter {
	p := j.pool
	s := &submitter{job: j, task: task, ticket: p.nextTicket(), answered: make(chan error, 1)}
	j.open()
	j.watchScope()
	p.blocked.Push(&s.poolLink, s)
	j.blocked.Push(&s.jobLink, s)
	p.relistDoor()
	j.appeal()
	return s
}

// wait is called without the lock. If by is a source, a task may come to wait for it meanwhile.
func (s *submitter) wait(by *Agent) error {
	var w Wait
	w.Begin(by, s.job, nil)
	defer w.End()
	return <-s.answered
}

// answer ends the wait of s, with nil if its task is accepted.
func (s *submitter) answer(refusal error) {
	j, p := s.job, s.job.pool
	p.blocked.Remove(&s.poolLink)
	j.blocked.Remove(&s.jobLink)
	p.relistDoor()
	if refusal != nil {
		p.count(rejected, 1)
		j.places++
	}
	p.later(func() { s.answered <- refusal })
}

func (p *Pool) admit(s *submitter) {
	s.answer(nil)
	s.job.accept(s.task, s.ticket)
}

func (p *Pool) admitWhileRoom() {
	for !p.blocked.Empty() && !p.queueFull() {
		p.admit(p.blocked.Front())
	}
}

// relistDoor keeps the first submitter in line if the queue's size is 0. Such a queue has
// room only when a slot is free, and beside a busy stage none ever is.
func (p *Pool) relistDoor() {
	if p.door == nil {
		return
	}
	if s := p.blocked.Front(); s == nil {
		p.line.remove(p.door)
	} else if p.line.place(p.door, rank{priority: int(s.job.priority.Load()), ticket: s.ticket}) {
		p.disturb()
	}
	p.relist()
}

// refuseBlocked refuses all who wait for room in p's queue.
func (p *Pool) refuseBlocked(err error) {
	refused := p.blocked.Values()
	for _, s := range refused {
		s.answer(err)
	}
	for _, s := range refused { // only now, since a cancelled group makes room
		if s.job.kind == Group {
			s.job.cancel(err)
		} else {
			s.job.closeIfIdle()
		}
	}
}

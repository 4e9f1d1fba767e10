package slots

import (
	"sync"

	"github.com/claypoole/claypoole/internal/list"
	"github.com/claypoole/claypoole/internal/mark"
)

// An Agent is what a goroutine works for: a task, or a source such as a stage's driver.
// For most goroutines it is nil, which every method accepts.
//
// A source has no slot. The work that it begins or waits for is served by the slot of its
// patron: the task that began it, or that last began to wait for it.
type Agent struct {
	pool   *Pool      // nil for glue
	outer  *Agent     // who began the source, or called the serial work
	serial bool       // it runs on outer's goroutine
	task   *lender    // set if it is a task with a slot
	mark   *mark.Mark // a task's

	mu     sync.Mutex
	patron *lender
	waits  list.List[Wait]
}

// A Marked is a mark.Body that works for an agent.
type Marked interface{ Agent() *Agent }

// Identify returns the agent of the calling goroutine. It walks the stack.
func Identify() *Agent { return AgentOf(mark.Current()) }

// AgentOf returns the agent of the calling goroutine, whose mark is m.
func AgentOf(m *mark.Mark) *Agent {
	switch body := m.Body().(type) {
	case *worker:
		return body.slot.agent(m)
	case *Slot:
		return body.agent(m)
	case Marked:
		return body.Agent()
	}
	return nil
}

func (s *Slot) agent(m *mark.Mark) *Agent {
	if s == nil {
		return nil
	}
	if s.holder == nil {
		p := s.job.pool
		l := &lender{pool: p, outer: s.outer, serial: p.serial, mark: m, slot: s}
		l.borrowers = l.atRoot[:]
		if p.depth > 0 {
			l.borrowers = make([]*Slot, p.depth+1)
		}
		s.holder = l
		if !p.serial {
			l.task = l
		}
	}
	return &s.holder.Agent
}

// InitSource makes a the agent of a source that by began, for a stage on p or for glue.
func (a *Agent) InitSource(p *Pool, by *Agent) {
	a.pool, a.outer, a.patron = p, by, by.currentPatron()
}

// InitSerial makes a the agent of a stage on the serial pool p, on the goroutine of by.
func (a *Agent) InitSerial(p *Pool, by *Agent) { a.pool, a.outer, a.serial = p, by, true }

// host returns the agent that the goroutine has apart from serial work.
func (a *Agent) host() *Agent {
	for a != nil && a.serial {
		a = a.outer
	}
	return a
}

func (a *Agent) currentPatron() *lender {
	if a = a.host(); a == nil {
		return nil
	}
	if a.task != nil {
		return a.task
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.patron
}

// patronIn returns the task that a is or works for, if that has its slot in t.
func (a *Agent) patronIn(t *tree) *lender {
	if l := a.currentPatron(); l != nil && l.pool.tree == t {
		return l
	}
	return nil
}

// sponsor lets l's slot serve the job, and what the source waits for. Either may be nil.
func (l *lender) sponsor(j *Job, source *Agent) {
	if j != nil && j.pool.tree == l.pool.tree {
		l.pool.mu.Lock()
		l.claim(j)
		l.pool.unlock()
	}
	if source == nil {
		return
	}
	var waits []*Wait
	source.mu.Lock()
	if source.patron != l {
		source.patron, waits = l, source.waits.Values()
	}
	source.mu.Unlock()
	for _, w := range waits {
		w.follow(l)
	}
}

// worksNear reports whether a works, or was begun by one who works, on p, above it or below it.
func (a *Agent) worksNear(p *Pool) bool {
	for ; a != nil; a = a.outer {
		if a.pool != nil && (a.pool.within(p) || p.within(a.pool)) {
			return true
		}
	}
	return false
}

// worksIn reports whether the goroutine is in a task, source or hook of p or of a subpool.
func (a *Agent) worksIn(p *Pool) bool {
	for ; a != nil; a = a.outer {
		if a.pool != nil && a.pool.within(p) {
			return true
		}
		if a.pool != nil && !a.serial {
			break
		}
	}
	return false
}

// Catch deals with a user's code that did not return. It must be called from a deferred
// function, with the result of recover, which is nil for runtime.Goexit. It calls settle
// with the error that stands for the panic.
func (p *Pool) Catch(recovered any, settle func(error)) {
	if recovered != nil {
		p.config.OnPanic(recovered, settle)
		return
	}
	// Nothing stops an exit, so each guard on the goroutine sees it. The first one handles it.
	m := mark.Current()
	if m != nil && m.Exit != nil {
		settle(m.Exit)
		return
	}
	p.config.OnPanic(nil, func(err error) {
		if m != nil {
			m.Exit = err
		}
		settle(err)
	})
}

// Guard calls f, and passes its panic or exit to Catch.
func (p *Pool) Guard(f func(), settle func(error)) {
	returned := false
	defer func() {
		if !returned {
			p.Catch(recover(), settle)
		}
	}()
	f()
	returned = true
}

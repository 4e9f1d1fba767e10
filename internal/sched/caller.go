package sched

import (
	"slices"
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/mark"
)

// These are the library's only global state. They hold no lock.
var (
	marks mark.Registry[Agent]
	// enlisted counts the agents that may be in a user's code. It changes under the
	// lock of the agent's tree, and spares Identify its walk when there are none.
	enlisted atomic.Int64
)

// An Agent is a goroutine at work for a job: a worker, or a stage's driver.
// Once it runs, only that goroutine touches it.
type Agent struct {
	job    *Job
	worker *Worker // or
	driver Driver
	origin *origin // on whose behalf a driver's stage was begun
}

// A Driver runs a stage's code outside the pool: its source, or its hooks.
type Driver interface {
	mark.Body
	// Away reports that the goroutine is within its source but in other code: an
	// item's ranking, or a serial stage's task or loop body.
	Away() bool
}

// Enlist makes a the agent of d, the driver of a job that by began.
func (a *Agent) Enlist(j *Job, d Driver, by Caller) {
	*a = Agent{job: j, driver: d, origin: by.origin}
	j.drivers++
	enlisted.Add(1)
}

// BegunBy returns the caller that an enlisted driver acts for.
func (a *Agent) BegunBy() Caller { return Caller{origin: a.origin} }

// Run runs an enlisted driver on the calling goroutine. It needs no lock.
func (a *Agent) Run() { marks.Run(a, a.driver) }

// Discharge records that the driver has left its source.
func (a *Agent) Discharge() {
	a.job.drivers--
	enlisted.Add(-1)
}

func (w *Worker) enlist() {
	if !w.counted {
		w.counted = true
		w.tree.enlisted++
		enlisted.Add(1)
	}
}

func (w *Worker) discharge() {
	if w.counted {
		w.counted = false
		w.tree.enlisted--
		enlisted.Add(-1)
	}
}

// An origin is a list of the accepted work that a goroutine acts for: the stages
// that it drives, directly or from downstream, and the task that began them.
type origin struct {
	pool *Pool
	task bool
	next *origin
}

func (o *origin) has(match func(*origin) bool) bool {
	for o != nil && !match(o) {
		o = o.next
	}
	return o != nil
}

// A Caller is what the library knows of a goroutine. For most it knows nothing,
// and has the zero Caller.
type Caller struct {
	job    *Job    // what it works for
	host   *Job    // the same, but for serial work: what the goroutine itself works for
	driver Driver  // set if it is in that job's source
	held   []*Pool // the slots that it could lend
	origin *origin
}

// Identify describes the calling goroutine. It walks the stack, so it is called
// once for a stage, or before blocking or refusing, and never for each item.
// It needs no lock.
func Identify() (c Caller) {
	if enlisted.Load() == 0 {
		return c
	}
	// There is more than one agent only when work on a serial pool is nested.
	marks.Visit(func(a *Agent) {
		if c.host = a.job; a.driver != nil && a.driver.Away() {
			return
		}
		o := &origin{pool: a.job.pool, task: a.worker != nil, next: a.origin}
		if c.job == nil {
			c.job, c.driver, c.origin = a.job, a.driver, o
		} else if a.worker != nil {
			o.next, c.origin = c.origin, o
		}
		if w := a.worker; w != nil && !w.tree.serial {
			if c.held = w.loan; !covers(w.loan, o.pool) {
				c.held = append(slices.DeleteFunc(slices.Clone(c.held), o.pool.within), o.pool)
			}
		}
	})
	return c
}

// Identify is the function Identify, for one who is about to wait for j and so is
// none of j's own agents. It may release the lock meanwhile.
func (j *Job) Identify() Caller {
	p := j.pool
	if enlisted.Load() == int64(p.enlisted)+int64(j.drivers) && p.root.running == j.running {
		return Caller{}
	}
	var c Caller
	p.Without(func() { c = Identify() })
	return c
}

// covers reports whether slots in these pools include a slot in p.
func covers(held []*Pool, p *Pool) bool {
	return slices.ContainsFunc(held, func(q *Pool) bool { return q.within(p) })
}

// Driver returns the driver whose source the caller is in, or nil.
func (c Caller) Driver() Driver { return c.driver }

// Pool returns the pool of the task or stage that the caller works for, or nil.
func (c Caller) Pool() *Pool {
	if c.job == nil {
		return nil
	}
	return c.job.pool
}

// blocks reports whether the caller acts for a task that has a slot in p's tree.
func (c Caller) blocks(p *Pool) bool {
	return c.origin.has(func(o *origin) bool { return o.task && o.pool.tree == p.tree })
}

// relatedTo reports whether the caller acts for work on p, above it or below it.
func (c Caller) relatedTo(p *Pool) bool {
	return c.origin.has(func(o *origin) bool { return o.pool.within(p) || p.within(o.pool) })
}

// Within reports whether the caller is a task, source or hook of p or of a subpool of it.
func (c Caller) Within(p *Pool) bool {
	return covers(c.held, p) || c.job != nil && c.job.pool.within(p)
}

package sched

import (
	"slices"

	"github.com/claypoole/claypoole/internal/mark"
)

// marks is the library's only global state. It holds no lock.
var marks mark.Registry[agent]

// An agent is a goroutine at work for a job: a worker, or a stage's driver.
// Only that goroutine touches it.
type agent struct {
	job    *Job
	worker *Worker // or
	driver Driver
	origin *origin // on whose behalf a driver's stage was begun
}

// A Driver ranges over a stage's source.
type Driver interface {
	mark.Body
	// Away reports that the goroutine is in the reader's loop body, which a
	// serial stage runs from within its source.
	Away() bool
}

// Drive runs d on the calling goroutine, as an agent of the job that by began.
// It needs no lock.
func (j *Job) Drive(d Driver, by Caller) {
	marks.Run(&agent{job: j, driver: d, origin: by.origin}, d)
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
	driver Driver  // set if it is in that job's source
	held   []*Pool // the slots that it could lend
	origin *origin
}

// Identify describes the calling goroutine. It walks the stack, so it is called
// once for a stage, or before blocking or refusing, and never for each item.
// It needs no lock.
func Identify() (c Caller) {
	// There is more than one agent only when work on a serial pool is nested.
	marks.Visit(func(a *agent) {
		if a.driver != nil && a.driver.Away() {
			return
		}
		o := &origin{pool: a.job.pool, task: a.worker != nil, next: a.origin}
		if c.job == nil {
			c.job, c.driver, c.origin = a.job, a.driver, o
		} else if a.worker != nil {
			o.next, c.origin = c.origin, o
		}
		if w := a.worker; w != nil && !w.tree.serial {
			if c.held = w.loan; !w.borrows(o.pool) {
				c.held = append(slices.Clip(c.held), o.pool)
			}
		}
	})
	return c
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

// Within reports whether the caller is a task of p or of a subpool of it.
func (c Caller) Within(p *Pool) bool {
	return covers(c.held, p) || c.job != nil && c.driver == nil && c.job.pool.within(p)
}

package sched

import (
	"context"
	"math"
	"runtime/pprof"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/list"
)

// Unlimited is a size or bound that is never reached.
const Unlimited = math.MaxInt

// Config holds what a pool's options set.
type Config struct {
	Name      string
	Context   context.Context
	QueueSize int
	OnPanic   fault.Handler
}

// A Pool is a limit on how many tasks run at once.
//
// Invariants:
//   - A running task holds a slot in its pool and in each pool above it, or has
//     the loan of one from the task that waits for it.
//   - ready is the pool's own waiting tasks plus the offer of each subpool.
//   - A subpool is in its parent's queue exactly when its offer is above 0, and
//     in its parent's busy list exactly when it has work. So a parent has no
//     reference to an idle subpool.
type Pool struct {
	// These are guarded by the tree's lock. Those that every task touches come first.
	ready  int // tasks that need no slot below this pool
	queued int // own waiting tasks that count against config.QueueSize
	counters
	used  int // slots
	size  int
	queue queue

	offer int   // how many of the ready tasks this subpool has slots for
	entry entry // its place in the parent's queue

	jobs        list.List[Job] // the open ones
	busy        list.List[Pool]
	busyLink    list.Link[Pool]
	blocked     list.List[submitter]
	crowdedLink list.Link[Pool]
	lanes       lanes
	life

	// These do not change.
	*tree
	parent *Pool
	mortal bool // the context of this pool, or of one above, can end
	config Config
	labels context.Context // for pprof
}

// newPool needs no lock. It takes over a parent's options, but for the context,
// whose end comes down through the parent.
func newPool[O ~func(*Config)](parent *Pool, size int, opts []O) (p *Pool) {
	fault.AtLeast("size", size, 1)
	if parent == nil {
		t := new(tree)
		p, t.hire = &t.root, func() { t.newWorker().start() }
		p.tree, p.config = t, Config{QueueSize: Unlimited, OnPanic: fault.Log}
	} else {
		p = &Pool{tree: parent.tree, parent: parent, config: parent.config, mortal: parent.mortal}
		p.entry.sub, p.config.Context = p, nil
	}
	p.size, p.labels = size, context.Background()
	for _, opt := range opts {
		fault.NotNil("option", opt == nil)
		opt(&p.config)
	}
	if ctx := p.config.Context; ctx != nil && ctx.Done() != nil {
		p.mortal = true
	}
	if name := p.config.Name; name != "" {
		p.labels = pprof.WithLabels(p.labels, pprof.Labels("pool", name))
	}
	return p
}

// Size returns the pool's limit.
func (p *Pool) Size() int { return p.size }

// OnPanic returns the pool's panic handler. It needs no lock.
func (p *Pool) OnPanic() fault.Handler { return p.config.OnPanic }

// Resize sets the pool's limit. It takes the lock.
func (p *Pool) Resize(size int) {
	fault.AtLeast("size", size, 1)
	p.Lock()
	defer p.Unlock()
	if p.serial {
		return
	}
	p.size = size
	p.publish()
	p.dispatch()
	p.changed()
	if p.streams > 0 {
		for j := p.jobs.Front(); j != nil; j = j.link.Next() {
			if s, ok := j.work.(Stream); ok {
				s.Resized()
			}
		}
	}
}

// nextJob returns the job whose task starts next. Some task must be ready.
func (p *Pool) nextJob() *Job {
	e := p.queue.first()
	for e.sub != nil {
		e = e.sub.queue.first()
	}
	return e.job
}

// within reports whether p is q or lies below it. It needs no lock.
func (p *Pool) within(q *Pool) bool {
	for p != nil && p != q {
		p = p.parent
	}
	return p != nil
}

// publish carries a change in a subpool's slots or queue up to the root.
func (p *Pool) publish() {
	if p.parent != nil {
		p.publishOffer()
	}
}

func (p *Pool) publishOffer() {
	offer := max(0, min(p.ready, p.size-p.used))
	p.parent.ready += offer - p.offer
	p.offer = offer
	if offer > 0 {
		p.parent.queue.place(&p.entry, p.queue.first().rank)
	} else {
		p.parent.queue.remove(&p.entry)
	}
	p.parent.publish()
}

// hasRoom reports whether one more task would find a slot that no other is due.
func (p *Pool) hasRoom() bool {
	for ; p != nil; p = p.parent {
		if p.used+p.ready >= p.size {
			return false
		}
	}
	return true
}

// overflow returns, at most, how many of the ready tasks must wait for a slot.
// The others wait only for a worker to arrive.
func (p *Pool) overflow() int {
	n := min(p.ready, max(0, p.used+p.ready-p.size))
	if p.parent != nil {
		n += min(p.offer, p.parent.overflow())
	}
	return n
}

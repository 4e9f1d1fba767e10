package slots

import (
	"context"
	"math"
	"runtime/pprof"
	"sync"
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/list"
)

// Config holds a pool's options.
type Config struct {
	Name      string
	Context   context.Context // its end aborts the pool; a subpool does not copy it
	QueueSize int

	// OnPanic is given what recover returned. It calls settle with the error that stands
	// for the panic, whatever becomes of the user's handler.
	OnPanic func(recovered any, settle func(error))
}

// A Pool is a limit on running tasks. The tree's lock guards all that can change.
type Pool struct {
	*tree  // what it shares with all pools above and below it
	parent *Pool
	depth  int
	config Config
	size   atomic.Int64 // written under the lock

	used     int64 // slots charged to the pool, its subpools' included
	leaving  int   // slots that the workers of closed streams are about to give back
	pauses   int32
	pausings atomic.Uint32 // counts the calls of Pause
	line     line
	entry    entry // in the parent's line

	queued  int // submitted tasks that have no slot
	blocked list.List[submitter]
	door    *entry // for the first of those, if the queue's size is 0

	stalled     list.List[claim] // nested work that needs room here
	unstallLink list.Link[Pool]
	debts       list.List[debt]
	guestbook

	tasks    list.List[Job]  // open jobs of submitted tasks
	streams  list.List[Job]  // open stages and slice forms
	busy     list.List[Pool] // subpools with open jobs
	busyLink list.Link[Pool]
	totals   totals
	life
}

// New returns a pool with no parent.
func New(size int, config Config) *Pool {
	both := new(struct {
		Pool
		tree tree
	})
	both.Pool.tree, both.tree.root = &both.tree, &both.Pool
	return both.init(size, config)
}

// NewSerial returns a pool on which each caller runs its own work.
func NewSerial(config Config) *Pool {
	p := New(math.MaxInt, config)
	p.serial = true
	return p
}

// NewSubpool returns a pool that runs on p's slots.
func (p *Pool) NewSubpool(size int, config Config) *Pool {
	if p.serial {
		size = math.MaxInt
	}
	sub := &Pool{tree: p.tree, parent: p, depth: p.depth + 1}
	sub.mortal = p.mortal
	return sub.init(size, config)
}

func (p *Pool) init(size int, config Config) *Pool {
	p.config, p.entry.sub = config, p
	p.size.Store(int64(size))
	if config.QueueSize == 0 {
		p.door = new(entry)
	}
	if config.Context != nil {
		p.scope.Init(config.Context)
		p.mortal = p
	}
	return p
}

// Inherited returns the options that a subpool starts with.
func (p *Pool) Inherited() Config {
	config := p.config
	config.Context = nil
	return config
}

// Serial reports whether callers run their own work.
func (p *Pool) Serial() bool { return p.serial }

// Size returns the pool's size.
func (p *Pool) Size() int {
	if p.serial {
		return 1
	}
	return int(p.size.Load())
}

// Labelled returns ctx with the pool's profile label, if it has a name.
func (p *Pool) Labelled(ctx context.Context) context.Context {
	if p.config.Name == "" {
		return ctx
	}
	if name, _ := pprof.Label(ctx, "pool"); name == p.config.Name {
		return ctx
	}
	return pprof.WithLabels(ctx, pprof.Labels("pool", p.config.Name))
}

// Resize sets the pool's size.
func (p *Pool) Resize(size int) {
	if p.serial {
		return
	}
	p.mu.Lock()
	defer p.unlock()
	p.size.Store(int64(size))
	p.returning = 0
	p.disturb()
	p.gainedRoom()
	p.relist()
	for _, j := range p.streams.Values() {
		p.later(j.stream.owner.Resized)
	}
}

// Pause keeps tasks from starting until resume is called.
func (p *Pool) Pause() (resume func()) {
	if p.serial {
		return func() {}
	}
	p.addPauses(1)
	return sync.OnceFunc(func() { p.addPauses(-1) })
}

func (p *Pool) addPauses(n int32) {
	p.mu.Lock()
	defer p.unlock()
	if p.pauses += n; n > 0 {
		p.pausings.Add(1)
	}
	p.disturb()
	p.relist()
}

// allPausings counts those of the pools above p too. It needs no lock.
func (p *Pool) allPausings() (n uint32) {
	for ; p != nil; p = p.parent {
		n += p.pausings.Load()
	}
	return n
}

func (p *Pool) paused() bool { return p.pauses > 0 && !p.stopped() }

func (p *Pool) full() bool { return p.used >= p.size.Load() }

func (p *Pool) overfull() bool { return p.used > p.size.Load() }

// anyOverfull reports whether p or a pool above it is over its size.
func (p *Pool) anyOverfull() bool {
	for p != nil && !p.overfull() {
		p = p.parent
	}
	return p != nil
}

// room returns how many more tasks of p could start now.
func (p *Pool) room() int64 {
	room := int64(math.MaxInt64)
	for ; p != nil; p = p.parent {
		if p.full() || p.paused() {
			return 0
		}
		room = min(room, p.size.Load()-p.used)
	}
	return room
}

// ancestor returns the pool at the given depth on the way from p to the root, or nil.
func (p *Pool) ancestor(depth int) *Pool {
	if p.depth < depth {
		return nil
	}
	for p.depth > depth {
		p = p.parent
	}
	return p
}

// within reports whether p is other, or a pool below it.
func (p *Pool) within(other *Pool) bool { return p.ancestor(other.depth) == other }

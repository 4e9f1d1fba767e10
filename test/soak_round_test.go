package claypoole_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	cp "github.com/claypoole/claypoole"
)

// A soakRound is one run of a plan.
type soakRound struct {
	plan       *soakPlan
	pools      []*soakPool
	jobs       []*soakJob
	goroutines int // how many there are without the jobs and the pools

	asides   sync.WaitGroup
	stopped  atomic.Bool  // set before a pool is stopped or aborted
	aborted  atomic.Bool  // set before a pool is aborted
	panics   atomic.Int32 // of tasks and sources
	handled  atomic.Int32
	progress atomic.Int64
	problems journal[string]
}

type soakPool struct {
	*cp.Pool
	soakPoolPlan
	parent *soakPool
	end    context.CancelCauseFunc // of its WithContext

	working  atomic.Int32  // here and in its subpools
	others   atomic.Uint64 // the tasks that no ledger has: hosts and nested work
	cutShort atomic.Uint64 // nested tasks of a call that an abort has ended, which may have returned their context's error
	vague    atomic.Bool   // there may be more of those
}

var (
	errSoakPanic = errors.New("a planned panic")
	errSoakAbort = errors.New("a planned abort")
)

func newSoakRound(ctx context.Context, plan *soakPlan, elder *cp.Pool, goroutines int) *soakRound {
	r := &soakRound{plan: plan, goroutines: goroutines}
	for i, sizes := range plan.Pools {
		p := &soakPool{soakPoolPlan: sizes}
		opts := []cp.PoolOption{cp.WithPanicHandler(r.handle)}
		if plan.Queue != unset {
			opts = append(opts, cp.WithQueueSize(plan.Queue))
		}
		if plan.endsContextOf(i) {
			var own context.Context
			own, p.end = context.WithCancelCause(context.Background())
			opts = append(opts, cp.WithContext(own))
		}
		switch {
		case i > 0 && i < plan.apart():
			p.parent = r.pools[i-1]
			p.Pool = p.parent.NewSubpool(p.Size, opts...)
		case i == 0 && plan.Adopted:
			p.Pool = elder.NewSubpool(p.Size, opts...)
		default:
			p.Pool = cp.NewPool(p.Size, opts...)
		}
		r.pools = append(r.pools, p)
	}
	for i := range plan.Jobs {
		r.jobs = append(r.jobs, newSoakJob(ctx, r, i))
	}
	return r
}

func (p *soakPlan) endsContextOf(pool int) bool {
	for _, job := range p.Jobs {
		for _, e := range job.Events {
			if e.Kind == "end pool's context" && e.Pool == pool {
				return true
			}
		}
	}
	return false
}

func (r *soakRound) failf(format string, args ...any) {
	if r.problems.count() < 10 {
		r.problems.add(fmt.Sprintf(format, args...))
	}
}

// handle also sees the panic of a plain map that is refused within a user's source.
func (r *soakRound) handle(p *cp.PanicError) {
	if isPlannedPanic(p) {
		r.handled.Add(1)
	} else if !r.blamesPool(p) {
		r.failf("the panic handler got %v", p)
	}
}

func isPlannedPanic(err error) bool {
	return errors.Is(err, errSoakPanic) || errors.Is(err, cp.ErrGoexit)
}

func (r *soakRound) blamesPool(err error) bool {
	return r.stopped.Load() && errors.Is(err, cp.ErrPoolStopped)
}

func (r *soakRound) aside(f func()) {
	r.asides.Go(func() {
		f()
	})
}

func (r *soakRound) run() {
	var jobs sync.WaitGroup
	for _, job := range r.jobs {
		jobs.Go(func() {
			job.run()
		})
	}
	over := make(chan struct{})
	r.aside(func() { r.meddle(over) })
	jobs.Wait()
	close(over)

	// The pools must come to rest by themselves, before a stop can wake anybody.
	// The watchdog reports a goroutine that stays.
	awaitGoroutines(r.goroutines)
	for _, p := range r.pools {
		p.StopAndWait()
	}
	r.asides.Wait()
	for _, job := range r.jobs {
		job.auditAtRest()
	}
	r.auditPools()
	awaitGoroutines(r.goroutines)
}

// meddle does not go on for ever, since each call into the library could make
// up for a lost wake-up, and so hide it.
func (r *soakRound) meddle(over <-chan struct{}) {
	d := dice{rand.New(rand.NewPCG(r.plan.Seed, 0))}
	before := make([]cp.Stats, len(r.pools))
	for range r.plan.Meddling {
		select {
		case <-over:
			return
		case <-time.After(time.Duration(d.spread(1, 3000)) * time.Microsecond):
		}
		i := d.IntN(len(r.pools))
		switch p := r.pools[i]; d.IntN(4) {
		case 0:
			p.resize(d.IntN(64))
		case 1:
			resume := p.Pause()
			spin(time.Duration(d.spread(1, 100)) * time.Microsecond)
			resume()
		case 2:
			oneOf(d, r.jobs...).readMeters()
		default:
			was, now := before[i], p.Stats()
			if !addsUp(now) || now.Submitted < was.Submitted || now.Succeeded < was.Succeeded ||
				now.Failed < was.Failed || now.Canceled < was.Canceled || now.Rejected < was.Rejected {
				r.failf("pool %d: %+v after %+v", i, now, was)
			}
			before[i] = now
		}
	}
}

func spin(d time.Duration) {
	for began := time.Now(); time.Since(began) < d; {
		continue
	}
}

func (p *soakPool) resize(roll int) { p.Resize(1 + roll%p.Most) }

// disturb does to a pool what the event says.
func (r *soakRound) disturb(e soakEvent) {
	switch p := r.pools[e.Pool]; e.Kind {
	case "resize":
		p.resize(e.Item)
	case "pause":
		resume := p.Pause()
		r.aside(func() {
			time.Sleep(time.Duration(e.Item%500) * time.Microsecond)
			resume()
		})
	case "stop":
		r.stopped.Store(true)
		p.Stop()
	default:
		r.stopped.Store(true)
		r.aborted.Store(true)
		if e.Kind == "abort" {
			ended, cancel := context.WithCancelCause(context.Background())
			cancel(errSoakAbort)
			_ = p.Shutdown(ended)
		} else {
			p.end(errSoakAbort)
		}
	}
}

// work counts against the size of the pool and of its parents while it calls do.
// A task does none after a nested wait, since it may then be running over the size.
func (r *soakRound) work(pool *soakPool, do func()) {
	for p := pool; p != nil; p = p.parent {
		if n := p.working.Add(1); int(n) > p.Most {
			r.failf("%d tasks were working at once on a pool of at most %d", n, p.Most)
		}
	}
	do()
	for p := pool; p != nil; p = p.parent {
		p.working.Add(-1)
	}
}

// auditPools wants each pool's counters to agree with the ledgers.
func (r *soakRound) auditPools() {
	if panics, handled := r.panics.Load(), r.handled.Load(); panics != handled {
		r.failf("%d panics, and %d calls of the handler", panics, handled)
	}
	want, vague := map[*soakPool]outcomes{}, map[*soakPool]bool{}
	add := func(pool *soakPool, more outcomes) {
		for p := pool; p != nil; p = p.parent {
			want[p], vague[p] = want[p].plus(more), vague[p] || pool.vague.Load()
		}
	}
	for _, p := range r.pools {
		add(p, outcomes{succeeded: p.others.Load(), cured: p.cutShort.Load()})
	}
	for _, job := range r.jobs {
		for k, stage := range job.Stages {
			add(r.pools[stage.Pool], job.census.outcomesOf(k))
		}
	}
	for i, p := range r.pools {
		got := p.Stats()
		if !addsUp(got) || got.Running+got.Waiting > 0 || !want[p].within(got.Succeeded, got.Failed) ||
			!vague[p] && got.Succeeded+got.Failed != want[p].ran() {
			r.failf("pool %d: got %+v, want %+v", i, got, want[p])
		}
	}
}

// tally counts as items those that were given to the library and came to a fate.
func (r *soakRound) tally() soakTally {
	tally := soakTally{rounds: 1}
	for _, job := range r.jobs {
		tally.items += int64(job.Items) - int64(job.census.of(unborn))
		for k := range job.Stages {
			tally.tasks += int64(job.census.outcomesOf(k).ran())
		}
	}
	return tally
}

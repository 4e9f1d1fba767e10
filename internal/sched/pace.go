package sched

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// pace chooses between two ways to run short tasks. It decides only who runs when,
// and so how fast: nothing else depends on it being right.
//
// As a team, workers keep every core busy. One that wakes a driver yields to it, so
// that the queue is refilled before the others run dry, and one that does run dry
// lingers before it parks.
//
// Solo, a driver and one worker take turns on one core, and the scheduler's state
// stays in its cache. That is faster for tasks that cost less than moving the state.
// Another worker is still sent for, as any task may block, but it stands by for as
// long as the first keeps up.
type pace struct {
	team      atomic.Bool
	beat      atomic.Uint64 // the count of tasks, when a worker last woke someone
	driverDue bool          // a driver is among the wake-ups that are due
	wakes     uint8
	soloFor   int // trial periods left before a team is tried again

	taskTime, lastSample time.Duration
	lent                 uint64 // the tasks that stand-ins ran with success
	summonedAt           uint64 // the count of tasks when a worker was last sent for

	// The start of the current trial period.
	trialTime  time.Duration
	trialCount uint64
}

const (
	brief   = 400 * time.Nanosecond // a task that is always run solo
	short   = 4 * time.Microsecond  // one that may be, if a team is no faster
	handOff = 200 * time.Nanosecond // what solo work adds to a task, at most

	sampleEvery = 8    // wake-ups by workers
	trialTasks  = 1024 // in a trial period
	soloTrials  = 16   // periods spent solo after a team has lost one
	warmUpTasks = 64   // before any worker stands by
	lateTasks   = 4    // ended while a worker was on its way, that make it late

	// Spins are counted in rounds of about a cycle, never by the clock, which stands
	// still in a synctest bubble.
	teamTries, teamPause         = 50, 40
	soloTries, soloPause         = 2, 16000
	lingerRounds                 = 5000
	firstStandBy, longestStandBy = 1 << 13, 1 << 17
)

var epoch = time.Now()

func now() time.Duration { return time.Since(epoch) }

//go:noinline
func spin(rounds int) {
	for range rounds {
	}
}

// lockContended tries again before it queues, since sync.Mutex would often park for
// a lock that is held for tens of nanoseconds. A team needs it at once. Solo, the
// long pause lets the holder get through many tasks with the state in its cache.
func (t *tree) lockContended() {
	tries, pause := teamTries, teamPause
	if !t.team.Load() {
		tries, pause = soloTries, soloPause
	}
	for range tries {
		if spin(pause); t.mu.TryLock() {
			return
		}
	}
	t.mu.Lock()
}

// served counts the tasks that the queue has seen succeed. A stand-in's are left out,
// as it does not serve the queue.
func (t *tree) served() uint64 { return t.root.succeeded - t.lent }

// Team reports whether the workers are running as a team.
func (t *tree) Team() bool { return t.team.Load() }

// WakeDriver is Wake for a driver that is to refill the queue.
func (t *tree) WakeDriver(c *sync.Cond) {
	t.Wake(c)
	t.driverDue = true
}

// HandOff is called by a driver that is about to sleep. Solo, it passes its core
// straight to a parked worker, rather than to the one that stands by.
func (t *tree) HandOff() {
	if !t.team.Load() && t.parked != nil && t.due == 0 && t.startable() {
		t.summon()
	}
}

// leaveAndWake is Leave with wake-ups due. As those are rarer than tasks, it is
// also where a task is now and then picked to be timed.
func (w *Worker) leaveAndWake() {
	t := w.tree
	t.beat.Store(t.served())
	t.wakes++
	timed, yield := t.wakes%sampleEvery == sampleEvery/2, t.team.Load() && t.driverDue
	t.unlockAndWake()
	if yield {
		runtime.Gosched()
	}
	if w.timed = timed; timed {
		w.began = now()
	}
}

// returnTimed is Return after a timed task.
func (w *Worker) returnTimed() {
	end := now()
	w.timed = false
	w.tree.Lock()
	w.tree.observe(end-w.began, end, w.tree.served())
}

func (p *pace) observe(sample, at time.Duration, count uint64) {
	if p.taskTime = sample; p.lastSample > 0 {
		p.taskTime = min(sample, p.lastSample) // one slow sample may be an interrupt
	}
	p.lastSample = sample
	if tasks := count - p.trialCount; tasks >= trialTasks {
		if p.soloFor > 0 {
			p.soloFor--
		} else if p.team.Load() && p.trialCount > 0 && at-p.trialTime >= time.Duration(tasks)*p.soloTime() {
			p.soloFor = soloTrials
		}
		p.trialTime, p.trialCount = at, count
	}
	if team := p.taskTime > short || p.taskTime > brief && p.soloFor == 0; team != p.team.Load() {
		p.team.Store(team)
	}
}

// soloTime returns how long one worker should need for each task.
func (p *pace) soloTime() time.Duration { return p.taskTime + handOff }

// standBy holds back a worker that arrives to find that another has been getting on
// without it, for as long as that lasts. It stays on its way meanwhile, so no more
// are sent for. Each round needs tasks to have ended, so it cannot outlast them.
func (t *tree) standBy() {
	late := t.served()-t.summonedAt >= lateTasks && t.served() >= warmUpTasks
	if !late || t.team.Load() || t.coming > 1 || t.streams == 0 {
		return
	}
	for rounds := firstStandBy; ; {
		count, since, each := t.served(), now(), t.soloTime()
		keptUp := func(latest uint64) bool {
			took := now() - since
			return !t.team.Load() && latest > count && took < 2*time.Duration(latest-count)*each
		}
		// Taking the lock would stall the worker, so watch the beat for as long as it serves.
		t.Unlock()
		for {
			if runtime.Gosched(); now()-since < time.Microsecond {
				spin(rounds) // this core has nothing else to do
			}
			rounds = min(2*rounds, longestStandBy)
			beat := t.beat.Load()
			if !keptUp(beat) {
				break
			}
			count, since = beat, now()
		}
		if t.Lock(); !keptUp(t.served()) {
			return
		}
	}
}

// linger gives a team's driver a moment to call for a worker that has just parked.
func (w *Worker) linger() {
	t := w.tree
	if t.taskTime > 10*short {
		return
	}
	t.Unlock()
	for i := 0; i < lingerRounds && w.call.Load() == uncalled; i++ { //nolint:revive // the loop is the point
	}
	t.Lock()
}

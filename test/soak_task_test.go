package claypoole_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	cp "github.com/claypoole/claypoole"
)

// A soakItem holds an item's number, and in its low bits how many stages it has passed.
type soakItem int

const stageBits = 3

func newSoakItem(id, stage int) soakItem { return soakItem(id<<stageBits | stage) }

func (item soakItem) id() int    { return int(item >> stageBits) }
func (item soakItem) stage() int { return int(item & (1<<stageBits - 1)) }

// cost is now and then more than the smallest budget.
func (item soakItem) cost() int64 {
	if item.id()%101 == 100 {
		return 30
	}
	return int64(1 + item.id()%4)
}

// A soakFailure is a task's or a source's planned error.
type soakFailure struct {
	item    soakItem
	phase   phase // in which it left the item
	curable bool  // OnError deals with it
}

func (f *soakFailure) Error() string { return fmt.Sprintf("item %d failed", f.item.id()) }

// A soakJob is one run of a job's plan.
type soakJob struct {
	*soakJobPlan
	round  *soakRound
	number int
	ctx    context.Context
	cancel context.CancelCauseFunc // nil if no event calls it

	// The ledger has a byte for each item, and no lock. Whoever has the item writes
	// to it, so the race detector checks that each hand-over is ordered.
	ledger []uint8
	rare   []uint8 // a bit for each site at which the item has a quirk or an event
	stages []soakStage
	states *cp.States[*int]

	open, loops atomic.Int32 // values of states, and a user's sources and wrappers
	contexts    journal[context.Context]
	fired       journal[soakEvent]

	// The job's own goroutine writes these.
	errs    []error // but for those after which it went on
	raised  error
	left    bool // it did not want the rest
	exited  bool
	cleanup []func()
	census  census
}

type soakStage struct {
	soakStagePlan
	pool    *soakPool
	watched bool // no task takes the short way
	keys    []soakKey
	charged atomic.Int64
	meter   cp.Meter

	inHook, inOnError atomic.Int32
}

// With one task of a key at a time, only running needs to be atomic.
type soakKey struct {
	running atomic.Int32
	next    [3]int // the lowest number that may still come, in each lane
	broken  bool
}

func siteBit(site int) uint8 { return 1 << (site - soakSource) }

func newSoakJob(ctx context.Context, r *soakRound, number int) *soakJob {
	plan := &r.plan.Jobs[number]
	j := &soakJob{
		soakJobPlan: plan, round: r, number: number, ctx: ctx,
		ledger: make([]uint8, plan.Items), rare: make([]uint8, plan.Items), stages: make([]soakStage, len(plan.Stages)),
	}
	for k, s := range plan.Stages {
		j.stages[k] = soakStage{
			soakStagePlan: s, pool: r.pools[s.Pool], keys: make([]soakKey, s.Keys),
			watched: s.Gauged || s.Keys > 0 || s.Budget > 0,
		}
	}
	random := rand.New(rand.NewPCG(r.plan.Seed, uint64(number)))
	for site := soakSource; site <= len(plan.Stages); site++ {
		for id := random.IntN(j.Rarity); id < j.Items; id += 1 + random.IntN(2*j.Rarity) {
			j.rare[id] |= siteBit(site)
		}
	}
	for _, e := range j.Events {
		j.rare[e.Item] |= siteBit(e.Site)
	}
	if slices.ContainsFunc(j.Events, func(e soakEvent) bool { return e.Kind == "cancel" }) {
		j.ctx, j.cancel = context.WithCancelCause(ctx)
	}
	j.states = cp.NewStates(
		func(context.Context) (*int, error) { j.open.Add(1); return new(int), nil },
		func(*int) error { j.open.Add(-1); return nil },
	)
	return j
}

func (j *soakJob) failf(format string, args ...any) {
	j.round.failf("job %d: %s", j.number, fmt.Sprintf(format, args...))
}

func (j *soakJob) poolAt(k int) *cp.Pool { return j.stages[k].pool.WithPriority(j.Stages[k].Priority) }

func (j *soakJob) run() {
	if j.Host == unset {
		j.runHere()
		return
	}
	host, ran := j.round.pools[j.Host], false
	err := inTask(host.Pool, func() error {
		ran = true
		host.others.Add(1)
		j.runHere()
		return nil
	})
	if err != nil && !j.round.blamesPool(err) || err == nil && !ran {
		j.failf("its host ended with %v", err)
	}
}

func (j *soakJob) runHere() {
	j.exited = true
	defer func() {
		for _, f := range slices.Backward(j.cleanup) {
			f()
		}
		if j.Form != "Go" {
			j.audit()
		}
	}()
	j.raised = panicAsError(func() {
		if j.Form == "pipeline" {
			j.pipeline()
		} else {
			soakCalls[j.Form](j)
		}
	})
	j.exited = false
}

// task is the work of stage k. For most items it is a few nanoseconds.
func (j *soakJob) task(ctx context.Context, k int, item soakItem) (soakItem, error) {
	id := item.id()
	if j.rare[id]&siteBit(k) != 0 || j.stages[k].watched || j.ledger[id] != underWay.at(k) || item.stage() != k {
		return j.watchedTask(ctx, k, item)
	}
	j.ledger[id]++
	return item + 1, nil
}

func (j *soakJob) plainTask(k int) func(soakItem) soakItem {
	return func(item soakItem) soakItem {
		result, _ := j.task(context.Background(), k, item)
		return result
	}
}

func (j *soakJob) watchedTask(ctx context.Context, k int, item soakItem) (_ soakItem, err error) {
	s, returned := &j.stages[k], false
	if item.stage() != k {
		j.failf("stage %d was given item %d, which had passed %d", k, item.id(), item.stage())
	}
	j.move(item, underWay, inTaskNow)
	key := j.takeKey(k, item)
	if s.Budget > 0 {
		if sum := s.charged.Add(item.cost()); sum > s.Budget && sum != item.cost() {
			j.failf("stage %d: item %d brought the cost to %d", k, item.id(), sum)
		}
	}
	defer func() {
		succeeded := returned && err == nil
		if s.Budget > 0 && (!succeeded || j.isDoseq(k)) {
			s.charged.Add(-item.cost())
		}
		if key != nil {
			if s.PerKey == 1 && !succeeded {
				key.broken = !returned || !j.Tolerant && !s.Letters
			}
			key.running.Add(-1)
		}
		if j.ledger[item.id()] = failed.at(k); succeeded {
			j.ledger[item.id()] = underWay.at(k + 1)
		}
	}()

	if j.rare[item.id()]&siteBit(k) != 0 {
		if err = j.reach(k, item); err == nil {
			err = j.quirk(ctx, k, item)
		}
	} else if s.Gauged {
		j.round.work(s.pool, func() {})
	}
	returned = true
	return item + 1, err
}

func (j *soakJob) takeKey(k int, item soakItem) *soakKey {
	s, id := &j.stages[k], item.id()
	if s.Keys == 0 {
		return nil
	}
	key := &s.keys[id%s.Keys]
	if n := key.running.Add(1); int(n) > s.PerKey {
		j.failf("stage %d: %d tasks of the key of item %d ran at once", k, n, id)
	}
	if s.PerKey == 1 {
		next := &key.next[id%j.lanes()]
		if id < *next && j.orderedAt(k) {
			j.failf("stage %d: item %d started after item %d of its key", k, id, *next-1)
		}
		if *next = id + 1; key.broken {
			j.failf("stage %d: item %d started after a failure of its key", k, id)
		}
	}
	return key
}

// reach lets the events happen whose place this is. A break is an error to the reader.
func (j *soakJob) reach(site int, item soakItem) error {
	r := j.round
	r.progress.Add(1)
	for _, e := range j.Events {
		if e.Site != site || e.Item != item.id() {
			continue
		}
		j.fired.add(e)
		happen := func() { r.disturb(e) }
		switch e.Kind {
		case "error", "break":
			if site == soakSource {
				return &soakFailure{item: item, phase: unmade}
			}
			return &soakFailure{item: item, phase: failed}
		case "panic":
			if site < len(j.Stages) {
				r.panics.Add(1)
			}
			panic(errSoakPanic)
		case "Goexit":
			r.panics.Add(1)
			runtime.Goexit()
		case "cancel":
			happen = func() { j.cancel(errCause) }
		}
		if e.Aside {
			r.aside(happen)
		} else {
			happen()
		}
	}
	return nil
}

func (j *soakJob) quirkOf(site int, item soakItem) (kind string, roll int) {
	const mix = 0x9e3779b97f4a7c15
	roll = int((j.round.plan.Seed + uint64(newSoakItem(item.id(), site+1))) * mix >> 40)
	return j.Quirks[roll%len(j.Quirks)], roll / len(j.Quirks)
}

// dawdle is what a quirk comes to in a source or a reader.
func dawdle(kind string, roll int) {
	switch kind {
	case "sleep":
		time.Sleep(time.Duration(roll%400) * time.Microsecond)
	case "spin":
		spin(time.Microsecond << (roll % 9))
	default:
		runtime.Gosched()
	}
}

func (j *soakJob) quirk(ctx context.Context, k int, item soakItem) error {
	s := &j.stages[k]
	kind, roll := j.quirkOf(k, item)
	j.round.work(s.pool, func() { dawdle(kind, roll) })
	switch kind {
	case "Sleep":
		if cp.Sleep(ctx, time.Duration(roll%200)*time.Microsecond) == nil && ctx.Err() == nil {
			j.round.work(s.pool, runtime.Gosched)
		}
	case "nest":
		j.nest(s, roll)
	case "fail":
		if s.Letters || j.Tolerant && j.fallibleAt(k) {
			return &soakFailure{item, failed, s.Letters && (!j.Tolerant || roll%2 == 0)}
		}
	case "States":
		err := j.states.Use(ctx, func(user *int) error {
			*user = item.id()
			if runtime.Gosched(); *user != item.id() {
				j.failf("items %d and %d shared a state", item.id(), *user)
			}
			return nil
		})
		if err != nil && ctx.Err() == nil {
			j.failf("Use: %v", err)
		}
	case "context":
		if ctx.Done() != nil && !j.submits() {
			j.contexts.add(ctx)
		}
	}
	return ctx.Err()
}

// nest starts more work in the line of the task's pool, and waits for it.
func (j *soakJob) nest(s *soakStage, roll int) {
	r, d := j.round, dice{rand.New(rand.NewPCG(uint64(roll), 0))}
	pool, way, n := s.pool, oneOf(d, wayNames...), oneOf(d, 1, 2, 3, 5, 100)
	if s.Pool != r.plan.apart() {
		pool = r.pools[d.IntN(r.plan.apart())]
	}
	if strings.Contains(way, "chain") {
		pool.vague.Store(true)
	}
	runs := make([]uint8, n)
	err := panicAsError(func() {
		if err := waitWays[way](pool.Pool, n, func(i int) { r.work(pool, func() { runs[i]++ }) }); err != nil {
			panic(err)
		}
	})
	counter := &pool.others
	if err != nil {
		counter = &pool.cutShort
	}
	for _, times := range runs {
		counter.Add(uint64(times))
	}
	if slices.Max(runs) > 1 || err == nil && slices.Min(runs) == 0 || err != nil && !r.blamesPool(err) {
		j.failf("nested %s: ran %v, and ended with %v", way, runs, err)
	}
}

// errorOptions are those that stages and slice forms share. An item of the form is a T.
func errorOptions[T any](j *soakJob, k int, itemOf func(T) soakItem) (opts []cp.Option) {
	s := &j.stages[k]
	if j.Tolerant && j.fallibleAt(k) {
		opts = append(opts, cp.ContinueOnError())
	}
	if !s.Letters {
		return opts
	}
	return append(opts, cp.OnError(func(v T, err *cp.ItemError) error {
		defer j.alone(&s.inOnError, "OnError")()
		var failure *soakFailure
		if !errors.As(err, &failure) || failure.item != itemOf(v) || failure.phase != failed {
			j.failf("stage %d: OnError got item %d with %v", k, itemOf(v).id(), err)
		} else if failure.curable {
			j.move(failure.item, failed, cured)
			return nil
		}
		return err.Err
	}))
}

// alone wants no other call of a hook before leave.
func (j *soakJob) alone(inside *atomic.Int32, hook string) (leave func()) {
	if inside.Add(1) > 1 {
		j.failf("a call of %s overlapped another", hook)
	}
	return func() { inside.Add(-1) }
}

// What a random pipeline owes to its keys, budgets, dead letters, states,
// meters and pauses.

package claypoole_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	cp "github.com/claypoole/claypoole"
)

const (
	maxKeys     = 3
	pauseLength = 20 * time.Microsecond
)

type stageShape struct {
	keys    [maxKeys]keyRecord
	charged atomic.Int64
	meter   cp.Meter
	final   cp.Reading
}

// Only a key with a limit of 1 uses the plain fields, so the race detector
// checks that each of its tasks sees what the one before did.
type keyRecord struct {
	running atomic.Int32
	next    int // the lowest place among the pulls that may still start
	broken  bool
}

type taskState struct {
	inUse, spoiled bool
	closed         int
}

func (r *pipelineRun) breachf(format string, args ...any) {
	r.breaches.add(fmt.Errorf(format, args...))
}

// enterShape counts a task against its key and its budget. The library charges
// an item for longer than this does, so this sum is within the limit too.
func (r *pipelineRun) enterShape(k int, item tracedItem) (leave func()) {
	stage, shape, entry := r.plan.Stages[k], &r.shapes[k], &r.ledger[k].items[item.ID]
	sum := shape.charged.Add(itemCost(item))
	if stage.Budget > 0 && !r.plan.isSerial(stage.Pool) && sum > max(stage.Budget, itemCost(item)) {
		r.breachf("stage %d: item %d brought the cost to %d", k, item.ID, sum)
	}

	key := &shape.keys[item.ID%max(stage.Keys, 1)]
	if n := key.running.Add(1); stage.Keys > 0 && int(n) > stage.PerKey {
		r.breachf("stage %d: %d tasks of the key of item %d ran at once", k, n, item.ID)
	}
	if stage.PerKey == 1 {
		if key.broken || entry.place < key.next && !stage.Walk {
			r.breachf("stage %d: item %d started after a later or a failed one of its key", k, item.ID)
		}
		key.next = entry.place + 1
	}

	return func() {
		if entry.succeeded == 0 || r.plan.isDoseq(k) {
			r.discharge(k, item.ID)
		}
		goesOn := r.plan.Tolerant && r.plan.fallibleAt(k) || r.plan.cured()
		if stage.PerKey == 1 && entry.succeeded == 0 && !goesOn {
			key.broken = true
		}
		key.running.Add(-1)
	}
}

func (r *pipelineRun) discharge(k, id int) { r.shapes[k].charged.Add(-itemCost(tracedItem{ID: id})) }

func (r *pipelineRun) onError(k, id int, err error) error {
	book := &r.ledger[k]
	book.letters++
	book.items[id].lettered++
	if errors.Is(err, context.Canceled) {
		r.breachf("stage %d: OnError got the error of item %d, which was cancelled", k, id)
	}
	if r.plan.cured() && errors.Is(err, errTask) {
		book.items[id].cured++
		return nil
	}
	return err
}

// block gives the slot back for a while, and then works on the slot that it is given.
// Once its context has ended it may have none.
func (r *pipelineRun) block(ctx context.Context, k, id int) error {
	const length = 5 * time.Microsecond
	stage := r.plan.Stages[k]
	if stage.Blocks == "Sleep" {
		began := time.Now()
		if err := cp.Sleep(ctx, length); ctx.Err() == nil && (err != nil || time.Since(began) < length) {
			r.breachf("stage %d: Sleep returned %v after %v", k, err, time.Since(began))
		}
	} else if err := cp.Blocking(ctx, func() error { time.Sleep(length); return errSource }); !errors.Is(err, errSource) {
		r.breachf("stage %d: Blocking returned %v", k, err)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	r.levels[stage.Pool].work(func() { r.pause(k, id+1) })
	return nil
}

func (r *pipelineRun) openState(context.Context) (*taskState, error) {
	state := new(taskState)
	r.opened.add(state)
	return state, nil
}

func closeState(state *taskState) error {
	state.closed++
	return nil
}

// withState calls f, with a borrowed state if the stage uses those.
func (r *pipelineRun) withState(ctx context.Context, stage stagePlan, f func() error) error {
	if !stage.States {
		return f()
	}
	r.users.enter()
	defer r.users.leave()
	called := false
	err := r.states.Use(ctx, func(state *taskState) error {
		if state.inUse || state.spoiled || state.closed > 0 {
			r.breachf("a task was lent the state %+v", *state)
		}
		called, state.inUse, state.spoiled = true, true, true
		defer func() { state.inUse = false }()
		err := f()
		state.spoiled = false
		return err
	})
	if !called && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

func (r *pipelineRun) readMeters() {
	for k := range r.plan.Stages {
		if got := r.shapes[k].meter.Read(); !meterAddsUp(got) {
			r.breachf("stage %d: the meter reads %#v", k, got)
		}
	}
}

func (r *pipelineRun) checkShapes() error {
	v := verdict{errors.Join(r.breaches.all()...)}
	for k := range r.plan.Stages {
		r.checkKeyOrder(&v, k)
		r.checkLetters(&v, k)
		r.checkMeter(&v, k)
		r.checkPause(&v, k)
	}

	sound := 0
	for _, state := range r.opened.all() {
		if state.closed != 1 {
			v.failf("a state was closed %d times", state.closed)
		}
		if !state.spoiled {
			sound++
		}
	}
	if sound > r.users.peak() {
		v.failf("%d states for at most %d users", sound, r.users.peak())
	}
	return v.err
}

// checkKeyOrder goes by the clock, since tasks that start together have no order to see.
func (r *pipelineRun) checkKeyOrder(v *verdict, k int) {
	stage, items := r.plan.Stages[k], &r.ledger[k].items
	if stage.Keys == 0 || stage.Walk {
		return
	}
	for id, e := range items {
		for other := id % stage.Keys; other < maxItems; other += stage.Keys {
			if later := items[other]; e.started > 0 && later.started > 0 && later.place > e.place && later.began < e.began {
				v.failf("stage %d: item %d started before item %d of its key", k, other, id)
			}
		}
	}
}

func (r *pipelineRun) checkLetters(v *verdict, k int) {
	book, fault, letters := &r.ledger[k], r.plan.Fault, 0
	for id, e := range book.items {
		letters += e.lettered
		// An error that the reader got was not that of a cancelled task.
		due := r.plan.Stages[k].OnError != "" && fault.Kind == "error" && fault.Site == k && fault.Item == id && len(r.errs) > 0
		if e.lettered > e.failed || due && e.lettered == 0 {
			v.failf("stage %d, item %d: OnError was called %d times, for %d failures", k, id, e.lettered, e.failed)
		}
	}
	if letters != book.letters {
		v.failf("stage %d: calls of OnError overlapped", k)
	}
}

func (r *pipelineRun) checkMeter(v *verdict, k int) {
	if !r.plan.Stages[k].Metered {
		return
	}
	var want outcomes
	var pulled, handedOn uint64
	for _, e := range r.ledger[k].items {
		want = want.plus(outcomes{uint64(e.succeeded), uint64(e.failed - e.cured), uint64(e.cured)})
		pulled, handedOn = pulled+uint64(e.pulled), handedOn+uint64(e.delivered)
	}
	got := r.shapes[k].final
	flawless := !r.fired && !r.plan.isDoseq(k) && want.failed == 0
	if !meterAddsUp(got) || got.Running+got.Waiting+got.Ready > 0 || got.Elapsed > r.took || got.Pulled > pulled ||
		!want.within(got.Succeeded, got.Failed) || got.Succeeded+got.Failed != want.ran() ||
		got.Delivered < handedOn || flawless && got.Delivered != handedOn {
		v.failf("stage %d: the meter reads %q, want %d pulled, %+v and %d delivered", k, got, pulled, want, handedOn)
	}
}

// checkPause wants no task started during a pause. All that a host begins is nested work, which may be.
func (r *pipelineRun) checkPause(v *verdict, k int) {
	plan, pool := r.plan, r.plan.Stages[k].Pool
	if !r.fired || plan.Fault.Kind != "pause" || plan.Host != unset || !plan.within(plan.Fault.Pool, pool) || plan.isSerial(pool) {
		return
	}
	for id, e := range r.ledger[k].items {
		if e.began > r.firedAt && e.began < r.firedAt+pauseLength {
			v.failf("stage %d: item %d started during the pause", k, id)
		}
	}
}

package claypoole_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	cp "github.com/claypoole/claypoole"
)

// A phase is where an item is. Its entry in the ledger is its phase, and the
// number of stages that it has passed.
type phase uint8

const (
	unborn phase = iota
	underWay
	inTaskNow

	// The rest are fates.
	delivered
	filtered
	skipped
	discarded
	refused
	cured
	failed
	failedAndReported
	unmade // the source gave an error in its place
	unmadeAndReported
)

var phaseNames = [...]string{
	"unborn", "under way", "in a task", "delivered", "filtered", "skipped", "discarded", "refused",
	"cured", "failed", "failed and reported", "unmade", "unmade and reported",
}

func (p phase) at(stage int) uint8 { return uint8(p)<<stageBits | uint8(stage) }

func (p phase) reported() phase { return p + 1 }

func describeEntry(entry uint8) string {
	return fmt.Sprintf("%s after %d stages", phaseNames[entry>>stageBits], soakItem(entry).stage())
}

// move takes the item from one phase to the next. No item can so have two fates.
func (j *soakJob) move(item soakItem, from, to phase) {
	entry := &j.ledger[item.id()]
	if *entry != from.at(item.stage()) {
		j.failf("item %d is to be %s, but is %s", item.id(), describeEntry(to.at(item.stage())), describeEntry(*entry))
	}
	*entry = to.at(item.stage())
}

// A census counts the items with each entry.
type census [256]uint64

func (c *census) of(phases ...phase) (n uint64) {
	for _, p := range phases {
		for stage := range 1 << stageBits {
			n += c[p.at(stage)]
		}
	}
	return n
}

func (c *census) outcomesOf(k int) outcomes {
	o := outcomes{failed: c[failed.at(k)] + c[failedAndReported.at(k)], cured: c[cured.at(k)]}
	for entry, n := range c {
		if soakItem(entry).stage() > k {
			o.succeeded += n
		}
	}
	return o
}

func (j *soakJob) firedAny(kinds ...string) bool {
	return slices.ContainsFunc(j.fired.all(), func(e soakEvent) bool { return slices.Contains(kinds, e.Kind) })
}

// forbid wants no item with the entry.
func (j *soakJob) forbid(entry uint8, when string) {
	if n := j.census[entry]; n > 0 {
		j.failf("%s, %d items are %s, such as item %d", when, n, describeEntry(entry), slices.Index(j.ledger, entry))
	}
}

// audit runs as soon as the loop or the call is over.
func (j *soakJob) audit() {
	for _, entry := range j.ledger {
		j.census[entry]++
	}
	if n := j.loops.Load(); n != 0 {
		j.failf("%d sources or wrappers had not returned", n)
	}
	for k, stage := range j.Stages {
		j.forbid(inTaskNow.at(k), "at the end")
		// A panic unwinds a batch, as it would any loop, with what it holds.
		if !strings.Contains(stage.Glue, "Batch") || j.raised == nil {
			j.forbid(underWay.at(k), "at the end")
		}
	}
	if j.Form == "pipeline" && !j.Doseq {
		j.forbid(underWay.at(len(j.Stages)), "at the end")
	}
	j.auditEnding()
	if j.ranToItsEnd() {
		j.auditWhole()
	}
	j.auditPrefix()
}

// joinsErrors reports whether the job goes on after errors, and gives them together in the end.
func (j *soakJob) joinsErrors() bool {
	return j.Tolerant && j.Form != "futures" && (j.Doseq || j.Form != "pipeline")
}

// ranToItsEnd reports whether the job gave no sign of an early end.
func (j *soakJob) ranToItsEnd() bool {
	if j.raised != nil || j.left || j.exited || j.Form == "Go" && j.round.aborted.Load() {
		return false
	}
	return !slices.ContainsFunc(j.errs, func(err error) bool {
		return !j.joinsErrors() || errors.Is(err, errCause) || errors.Is(err, cp.ErrPoolStopped)
	})
}

// auditEnding wants a reason for each error and panic, and no panic or cancellation lost.
func (j *soakJob) auditEnding() {
	for _, err := range j.errs {
		var failure *soakFailure
		switch {
		case errors.Is(err, errCause) && j.firedAny("cancel"), j.round.blamesPool(err):
		case errors.As(err, &failure) && (j.Tolerant || !failure.curable):
		default:
			j.failf("it ended with %v", err)
		}
	}
	if j.raised != nil && !isPlannedPanic(j.raised) && !j.round.blamesPool(j.raised) {
		j.failf("it panicked with %v", j.raised)
	}
	if j.exited && (!j.firedAny("Goexit") || j.Form == "pipeline") {
		j.failf("its goroutine was ended")
	}
	if slices.ContainsFunc(j.fired.all(), j.mustBeRaised) && !isPlannedPanic(j.raised) && !j.exited && j.Form != "Go" {
		j.failf("a panic was lost: it ended with %v, and panicked with %v", j.errs, j.raised)
	}
	for _, e := range j.fired.all() {
		last := len(j.Stages) - 1
		if e.Kind == "cancel" && !e.Aside && e.Site <= last && j.Form == "pipeline" && j.fallibleAt(last) && j.ranToItsEnd() {
			j.failf("a cancellation looked like success")
		}
	}
}

// mustBeRaised reports whether an event is a panic that no unplanned one has come before. A wrapper panics
// if a pool ends the plain map behind it, and the stages from there on can raise only one of the two.
func (j *soakJob) mustBeRaised(e soakEvent) bool {
	if e.Kind != "panic" && e.Kind != "Goexit" {
		return false
	}
	_, panicked := errors.AsType[*cp.PanicError](j.raised)
	return !panicked || !j.round.blamesPool(j.raised) || e.Site == len(j.Stages) ||
		!slices.ContainsFunc(j.Stages[:e.Site+1], func(s soakStagePlan) bool { return s.Glue == "wrapper" })
}

// auditWhole wants every item processed, and every failure reported.
func (j *soakJob) auditWhole() {
	const when = "after a clean end"
	orphans := j.Stages[0].Walk && j.census[filtered.at(0)]+j.census.of(unmade, unmadeAndReported) > 0
	if !orphans {
		j.forbid(unborn.at(0), when)
	}
	for k := range len(j.Stages) + 1 {
		j.forbid(skipped.at(k), when)
		j.forbid(discarded.at(k), when)
		if !j.joinsErrors() && j.Form != "Go" {
			j.forbid(failed.at(k), when)
			j.forbid(unmade.at(k), when)
		}
	}
	if failures := j.census.of(failed, unmade); j.joinsErrors() && (failures > 0) != (len(j.errs) > 0) {
		j.failf("%d items failed, and it ended with %v", failures, j.errs)
	}
}

// auditPrefix applies if one error, in an ordered part of a pipeline, was all that
// happened. The items before it are then finished, and no later one is delivered.
func (j *soakJob) auditPrefix() {
	fired := slices.DeleteFunc(j.fired.all(), func(e soakEvent) bool { return e.Kind == "resize" || e.Kind == "pause" })
	if len(fired) != 1 || fired[0].Kind != "error" || j.Form != "pipeline" || j.Tolerant || j.left || j.round.stopped.Load() {
		return
	}
	e := fired[0]
	var failure *soakFailure
	if len(j.errs) != 1 || !errors.As(j.errs[0], &failure) || failure.item.id() != e.Item || j.errs[0].Error() != failure.Error() {
		j.failf("item %d failed, and it ended with %v", e.Item, j.errs)
	}
	if j.lanes() > 1 || !j.orderedAt(e.Site+1) {
		return
	}
	for id, entry := range j.ledger {
		p, passed := phase(entry>>stageBits), soakItem(entry).stage()
		done := p == delivered || p == underWay && passed == len(j.Stages)
		if id < e.Item && !done && p != filtered && p != cured || id > e.Item && done {
			j.failf("item %d failed, and item %d is %s", e.Item, id, describeEntry(entry))
			return
		}
	}
}

// readMeters may be called at any time.
func (j *soakJob) readMeters() {
	for k := range j.stages {
		if got := j.stages[k].meter.Read(); !meterAddsUp(got) {
			j.failf("stage %d: the meter reads %#v", k, got)
		}
	}
}

// auditAtRest runs once the round's pools have stopped.
func (j *soakJob) auditAtRest() {
	switch {
	case j.Form == "Go":
		j.audit()
	case j.census == census{}: // Its host never ran.
		j.census[unborn.at(0)] = uint64(j.Items)
	}
	if err := j.states.Close(); err != nil || j.open.Load() != 0 {
		j.failf("closing its states left %d open, with the error %v", j.open.Load(), err)
	}
	j.readMeters()
	for k := range j.stages {
		j.auditMeter(k)
	}
	j.auditContexts()
}

func (j *soakJob) auditMeter(k int) {
	if !j.Stages[k].Metered {
		return
	}
	got, want := j.stages[k].meter.Read(), j.census.outcomesOf(k)
	passedOn := want.succeeded - j.census[discarded.at(k+1)]
	flawless := len(j.errs) == 0 && j.raised == nil && j.census.of(failed, failedAndReported, unmade, unmadeAndReported) == 0
	if got.Running+got.Waiting+got.Ready > 0 || !want.within(got.Succeeded, got.Failed) || got.Succeeded+got.Failed != want.ran() ||
		flawless && (got.Pulled > want.ran()+j.census[skipped.at(k)] || !j.isDoseq(k) && got.Delivered != passedOn) {
		j.failf("stage %d: the meter reads %q, want %+v and %d delivered", k, got, want, passedOn)
	}
}

// auditContexts wants the tasks' contexts to outlive a job that nothing stopped, and to end with the caller's.
func (j *soakJob) auditContexts() {
	contexts := j.contexts.all()
	if j.ranToItsEnd() && j.ctx.Err() == nil && !j.round.aborted.Load() {
		if slices.ContainsFunc(contexts, func(ctx context.Context) bool { return ctx.Err() != nil }) {
			j.failf("a task's context ended, though nothing stopped the job")
		}
	}
	if j.cancel != nil {
		j.cancel(errCause)
		for _, ctx := range contexts {
			<-ctx.Done()
		}
	}
}

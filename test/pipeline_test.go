package claypoole_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	cp "github.com/claypoole/claypoole"
)

func TestPropertyPipelinesMatchTheSerialLoop(t *testing.T) {
	checkProperty(t, 2000, func(rt *rapid.T) {
		r := &pipelineRun{plan: drawPlan(rt)}
		err := tryInBubble(t, r.execute)
		if err == nil {
			err = errors.Join(r.checkOutcome(), r.checkLedger(), r.checkPools(), r.checkShapes())
		}
		if err != nil {
			rt.Fatalf("%v\nplan: %+v", err, *r.plan)
		}
	})
}

// tryInBubble runs f in a bubble. A deadlock, or a goroutine left behind, is
// an error with every goroutine's stack.
func tryInBubble(t *testing.T, f func()) error {
	var inner error
	outer := panicAsError(func() {
		synctest.Test(t, func(*testing.T) { inner = panicAsError(f) })
	})
	if outer != nil {
		return fmt.Errorf("%w\n%s", outer, allStacks())
	}
	return inner
}

// A verdict gathers the ways in which a run went wrong.
type verdict struct{ err error }

func (v *verdict) failf(format string, args ...any) {
	v.err = errors.Join(v.err, fmt.Errorf(format, args...))
}

// checkOutcome compares what the reader got with the serial loop.
func (r *pipelineRun) checkOutcome() error {
	plan, fault := r.plan, r.plan.Fault
	whole := plan.serial(cutNothing)
	fallible := plan.Plain < len(plan.Stages)

	switch {
	case !r.fired, fault.Kind == "resize", fault.Kind == "pause", fault.Kind == "cancel" && !fallible:
		return errors.Join(r.gotExactly(whole), r.endedCleanly())
	case fault.Kind == "break":
		return errors.Join(r.gotUpToFault(), r.endedCleanly())
	case plan.cured():
		return errors.Join(r.gotExactly(plan.serial(cutFaultOnly)), r.endedCleanly())
	case fault.Kind == "error":
		return r.checkError()
	case fault.Kind == "cancel":
		return errors.Join(r.gotPartOf(whole), r.endedWith(errCause))
	case fault.Kind == "panic":
		return errors.Join(r.gotUpToFault(), r.panickedWith(errTask))
	case fault.Kind == "Goexit":
		return errors.Join(r.gotUpToFault(), r.panickedWith(cp.ErrGoexit))
	}

	// A stop or an abort may come too late to matter. A stop of a whole family
	// of pools must, once a result shows that every stage has begun.
	harmless := fault.Kind == "stop" && fault.Site == len(plan.Stages) && plan.Pools[fault.Pool].Kind == "root"
	if harmless || r.endedCleanly() == nil {
		return errors.Join(r.gotExactly(whole), r.endedCleanly())
	}
	return errors.Join(r.gotPartOf(whole), r.endedByThePool())
}

// checkError is checkOutcome for an error, which TakeErr counts as an item, or may not get to.
func (r *pipelineRun) checkError() error {
	cut := cutToError
	if r.plan.Tolerant {
		cut = swapForError
	}
	want := r.plan.serial(cut)
	switch at := slices.Index(want, anError); {
	case at < 0:
		return errors.Join(r.gotExactly(want), r.endedCleanly())
	case r.plan.Tolerant:
		return errors.Join(r.gotExactly(cutFaultOnly(want, at)), r.endedWithItemError())
	}
	return errors.Join(r.gotUpToFault(), r.endedWith(errTask))
}

func (r *pipelineRun) ordered() bool { return r.plan.orderedBefore(len(r.plan.Stages)) }

// got gives the results, sorted if they may have come in any order.
func (r *pipelineRun) got() []tracedItem {
	if r.plan.Doseq {
		results := r.atEnd[len(r.plan.Stages)-1].results
		return slices.DeleteFunc(results[:], func(item tracedItem) bool { return item == tracedItem{} })
	}
	if r.ordered() {
		return r.results
	}
	return slices.SortedFunc(slices.Values(r.results), func(a, b tracedItem) int { return a.ID - b.ID })
}

func (r *pipelineRun) gotExactly(want []tracedItem) error {
	if got := r.got(); !slices.Equal(got, want) {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	return nil
}

// gotPartOf wants the beginning of whole. There may be gaps if the results are
// unordered, or if items failed for want of a pool and the stage went on.
func (r *pipelineRun) gotPartOf(whole []tracedItem) error {
	got := r.got()
	if r.ordered() && !slices.ContainsFunc(r.errs, isItemError) {
		return r.gotExactly(whole[:min(len(got), len(whole))])
	}
	return r.gotExactly(slices.DeleteFunc(whole, func(item tracedItem) bool { return !slices.Contains(got, item) }))
}

// gotUpToFault wants what the serial loop gives before its faulty item.
func (r *pipelineRun) gotUpToFault() error {
	plan, fault := r.plan, r.plan.Fault
	want := plan.serial(cutFromFault)

	// The stages after the fault finish the items before it, in any order mode.
	if !plan.orderedBefore(min(fault.Site+1, len(plan.Stages))) || plan.Stages[0].Walk {
		return r.gotPartOf(plan.serial(cutFaultOnly))
	}
	// A panic unwinds Batch, as it would any loop, and loses the partial batch.
	later := plan.Stages[min(fault.Site+1, len(plan.Stages)):]
	if fault.Kind != "error" && slices.ContainsFunc(later, func(s stagePlan) bool { return strings.Contains(s.Glue, "Batch") }) {
		return r.gotPartOf(want)
	}
	return r.gotExactly(want)
}

func (r *pipelineRun) wrongEnd(want string) error {
	return fmt.Errorf("want %s; got errors %q, panic %q and %d calls of the handler",
		want, r.errs, fmt.Sprint(r.raised), r.handled.Load())
}

func (r *pipelineRun) endedCleanly() error {
	if len(r.errs) > 0 || r.raised != nil || r.handled.Load() > 0 {
		return r.wrongEnd("a clean end")
	}
	return nil
}

// onlyError gives the reader's error, if there was one and nothing else.
func (r *pipelineRun) onlyError() error {
	if len(r.errs) != 1 || r.raised != nil || r.handled.Load() > 0 {
		return nil
	}
	return r.errs[0]
}

func (r *pipelineRun) endedWith(want error) error {
	got := r.onlyError()
	joined := r.plan.Doseq && r.plan.Tolerant
	if !errors.Is(got, want) || !joined && got.Error() != want.Error() {
		return r.wrongEnd(want.Error())
	}
	return nil
}

func isItemError(err error) bool {
	var itemErr *cp.ItemError
	return errors.As(err, &itemErr)
}

func (r *pipelineRun) endedWithItemError() error {
	got, fromTask := r.onlyError(), r.plan.Fault.Site != atSource
	if !errors.Is(got, errTask) || isItemError(got) != fromTask {
		return r.wrongEnd("one error, an ItemError if from a task")
	}
	return nil
}

func (r *pipelineRun) panickedWith(value error) error {
	raised, calls := r.raised, int32(0)
	if r.plan.Fault.Site < len(r.plan.Stages) { // the reader's own panic is left as it is
		var wrapped *cp.PanicError
		if !errors.As(raised, &wrapped) {
			return r.wrongEnd("a PanicError")
		}
		raised, calls = wrapped.Unwrap(), 1
	}
	if !errors.Is(value, raised) || len(r.errs) > 0 || r.handled.Load() != calls {
		return r.wrongEnd("one panic with " + value.Error())
	}
	return nil
}

func (r *pipelineRun) endedByThePool() error {
	last := r.raised
	if last == nil && len(r.errs) > 0 {
		last = r.errs[len(r.errs)-1]
	}
	if !errors.Is(last, cp.ErrPoolStopped) || len(r.errs) > 1 && !r.plan.Tolerant {
		return r.wrongEnd(cp.ErrPoolStopped.Error())
	}
	return nil
}

// checkLedger wants each item accounted for, once, by the end of the loop.
func (r *pipelineRun) checkLedger() error {
	var v verdict
	if r.ledger != r.atEnd {
		v.failf("something ran after the loop")
	}
	if r.took >= sourceWait {
		v.failf("a source was given up as stuck: the loop took %v", r.took)
	}
	for k := range r.plan.Stages {
		book, hookCalls := &r.atEnd[k], 0
		for id, e := range book.items {
			hookCalls += e.skipped + e.discarded
			done := e.delivered + e.discarded
			if r.plan.isDoseq(k) {
				done = e.succeeded
			}
			if e.pulled > 1 || e.pulled != e.started+e.skipped || e.started != done+e.failed || done != e.succeeded {
				v.failf("stage %d, item %d: %+v", k, id, e)
			}
		}
		if book.hookCalls != hookCalls {
			v.failf("stage %d: calls of its hooks overlapped", k)
		}
		if book.sources.begun != book.sources.returned || book.readers.begun != book.readers.returned {
			v.failf("stage %d: a loop over its source or results had not returned", k)
		}
	}
	return v.err
}

// checkPools wants the limits kept, and counters that agree with the ledger.
func (r *pipelineRun) checkPools() error {
	var v verdict
	for i, got := range r.stats {
		want, cured, exact := r.tally(i)
		if !addsUp(got) || got.Running+got.Waiting > 0 || got.Succeeded < want.Succeeded || got.Failed < want.Failed ||
			exact && (got.Succeeded+got.Failed != want.Succeeded+want.Failed+cured || got.Canceled > want.Canceled) {
			v.failf("pool %d: got %+v, want the outcomes of %+v", i, got, want)
		}

		limits := r.levels[i].limits
		size, peak := max(r.plan.Pools[i].Size, got.Size), limits[len(limits)-1].peak()
		if host := r.plan.Host; host >= i && r.plan.rootOf(host) <= i {
			peak-- // The host's loop body runs even while its slot is in use.
		}
		if !r.plan.isSerial(i) && peak > size {
			v.failf("pool %d: %d tasks were working at once", i, peak)
		}
	}
	return v.err
}

// tally counts the outcomes on a pool and its subpools. An item may be skipped
// before it is submitted, so Canceled is an upper bound. The tally is not exact
// if nested work may have run tasks that the ledger does not see. A task whose
// error OnError dealt with may count as a success or as a failure.
func (r *pipelineRun) tally(pool int) (want cp.Stats, cured uint64, exact bool) {
	within := func(sub int) bool { return r.plan.within(pool, sub) }
	if within(r.plan.Host) {
		want.Succeeded++
	}
	exact = true
	for k, stage := range r.plan.Stages {
		exact = exact && (stage.Nest == "" || !within(stage.NestPool))
		if !within(stage.Pool) {
			continue
		}
		for _, e := range r.ledger[k].items {
			want.Succeeded += uint64(e.succeeded)
			want.Failed += uint64(e.failed - e.cured)
			cured += uint64(e.cured)
			want.Canceled += uint64(e.skipped)
		}
	}
	return want, cured, exact
}

package claypoole_test

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	cp "github.com/claypoole/claypoole"
)

// A ledgerEntry counts what happened to one item in one stage.
type ledgerEntry struct {
	pulled, skipped      int
	started              int
	succeeded, failed    int
	delivered, discarded int
	lettered, cured      int // by OnError

	place int // among the stage's pulls
	began time.Duration
}

// A stageBook has no lock. The library promises an order between the writes to
// each field, and the race detector holds it to that.
type stageBook struct {
	items                     [maxItems]ledgerEntry
	results                   [maxItems]tracedItem
	pulls, hookCalls, letters int
	sources, readers          loopCount // of the wrappers before and after it
}

type loopCount struct{ begun, returned int }

type runLedger [maxStages]stageBook

// A pipelineRun is one run of a plan, and the record of it.
type pipelineRun struct {
	plan   *pipelinePlan
	levels []treeLevel
	cancel context.CancelCauseFunc

	wrapped [maxStages]itemStream // the results of the stages that a wrapper reads

	ledger   runLedger
	shapes   [maxStages]stageShape
	states   *cp.States[*taskState]
	opened   journal[*taskState]
	users    gauge // of the states
	breaches journal[error]
	start    time.Time
	firedAt  time.Duration
	fired    bool // the fault has happened
	handled  atomic.Int32

	results []tracedItem // these three are what the reader got
	errs    []error
	raised  error

	atEnd runLedger // as it stood when the loop was over
	took  time.Duration
	stats []cp.Stats
}

// execute runs the plan. It must be called in a bubble.
func (r *pipelineRun) execute() {
	r.makePools()
	r.states = cp.NewStates(r.openState, closeState)
	r.start = time.Now()
	if r.plan.Host == unset {
		r.pipeline()
	} else if err := inTask(r.levels[r.plan.Host].pool, r.hosted); err != nil {
		panic(err)
	}
	r.took = time.Since(r.start)

	time.Sleep(time.Second) // for anything that outlives the loop to show itself
	for _, level := range r.levels {
		r.stats = append(r.stats, level.pool.Stats())
		level.pool.StopAndWait()
	}
	for k := range r.plan.Stages {
		r.shapes[k].final = r.shapes[k].meter.Read()
	}
	if err := r.states.Close(); err != nil {
		panic(err)
	}
}

func (r *pipelineRun) hosted() error {
	r.pipeline()
	return nil
}

func (r *pipelineRun) makePools() {
	handler := cp.WithPanicHandler(func(*cp.PanicError) { r.handled.Add(1) })
	for i, pool := range r.plan.Pools {
		switch pool.Kind {
		case "root":
			r.levels = append(r.levels, rootLevel(pool.Size, handler))
		case "serial":
			r.levels = append(r.levels, treeLevel{newSerial(1, handler), []*sizeLimit{{}}})
		case "subpool":
			r.levels = append(r.levels, r.levels[i-1].sub(pool.Size))
		}
	}
}

func (r *pipelineRun) pipeline() {
	var ctx context.Context
	ctx, r.cancel = context.WithCancelCause(context.Background())
	r.raised = panicAsError(func() {
		_ = r.reach(atStart, r.plan.Fault.Item)
		if r.plan.Slice != "" {
			r.read(r.slice(ctx))
			return
		}
		results := r.source()
		for k := range r.plan.Stages {
			results = r.stage(ctx, k, results)
		}
		r.read(results)
	})
	r.release()
	r.atEnd = r.ledger
}

// release stops each stage whose wrapper never ran, because a later stage was
// refused or cancelled first. Nobody but the user knows of such a stage. If it was
// refused too it may panic, which is of no interest.
func (r *pipelineRun) release() {
	for k, results := range slices.Backward(r.wrapped[:]) {
		if r.ledger[k].readers.begun > 0 {
			continue
		}
		if results.seq != nil || results.seq2 != nil {
			_ = recovered(results.abandon)
		}
	}
}

func (r *pipelineRun) read(results itemStream) {
	var host treeLevel
	if r.plan.Host != unset {
		host = r.levels[r.plan.Host]
	}
	site := len(r.plan.Stages)
	for item, err := range results.fallible() {
		if err != nil {
			r.errs = append(r.errs, err)
			continue
		}
		host.work(func() { r.pause(site, item.ID) })
		r.readMeters()
		r.discharge(site-1, item.ID)
		if r.reach(site, item.ID) != nil {
			break
		}
		r.results = append(r.results, item)
	}
}

// task is the work of stage k.
func (r *pipelineRun) task(ctx context.Context, k int, item tracedItem) (tracedItem, error) {
	stage, book := r.plan.Stages[k], &r.ledger[k]
	entry := &book.items[item.ID]
	entry.started++
	entry.began = time.Since(r.start)
	defer func() { entry.failed += 1 - entry.succeeded }()
	defer r.enterShape(k, item)()

	if err := r.withState(ctx, stage, func() error {
		r.levels[stage.Pool].work(func() { r.pause(k, item.ID) })
		return r.reach(k, item.ID)
	}); err != nil {
		return item, err
	}
	if stage.Blocks != "" && item.ID%3 == 0 {
		if err := r.block(ctx, k, item.ID); err != nil {
			return item, err
		}
	}
	if stage.Nest != "" && item.ID%4 == 0 {
		level := r.levels[stage.NestPool]
		if err := waitWays[stage.Nest](level.pool, 2, func(i int) {
			level.work(func() { r.pause(k, item.ID+i) })
		}); err != nil {
			return item, err
		}
	}
	if item.ID%2 == 0 && ctx.Err() != nil { // half of the tasks heed their context
		return item, ctx.Err()
	}
	entry.succeeded++
	book.results[item.ID] = item.after(k)
	return item.after(k), nil
}

// pause varies the order of events, in a way that the plan fixes.
func (r *pipelineRun) pause(site, id int) {
	const mix = 0x9e3779b97f4a7c15
	roll := (r.plan.Jitter ^ uint64((site-atStart)*maxItems+id)) * mix >> 60
	switch {
	case roll < 3:
		time.Sleep(time.Duration(1+3*roll) * time.Microsecond)
	case roll < 5:
		runtime.Gosched()
	}
}

// reach lets the fault happen, if this is its place. A break is an error to
// the reader.
func (r *pipelineRun) reach(site, id int) error {
	fault := r.plan.Fault
	if site != fault.Site || id != fault.Item {
		return nil
	}
	r.fired, r.firedAt = true, time.Since(r.start)
	pool := r.levels[fault.Pool].pool
	switch fault.Kind {
	case "error", "break":
		return errTask
	case "panic":
		panic(errTask)
	case "Goexit":
		runtime.Goexit()
	case "cancel":
		r.cancel(errCause)
	case "stop":
		pool.Stop()
	case "abort":
		_ = pool.Shutdown(endedContext())
	case "pause":
		time.AfterFunc(pauseLength, pool.Pause())
	case "resize":
		pool.Resize(fault.Size)
	}
	return nil
}

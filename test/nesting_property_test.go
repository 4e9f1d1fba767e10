package claypoole_test

import (
	"context"
	"fmt"
	"iter"
	"testing"
	"time"

	"pgregory.net/rapid"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
	"github.com/claypoole/claypoole/lazy"
)

// A nestStep is one thing that a task of a random nest does. The first pool is the root, and
// each of the others is a subpool of the one before.
type nestStep struct {
	Kind        string
	Pool, Count int
	Millis      int
	Inner       []nestStep
}

var (
	leafSteps = []string{"work", "Sleep", "Blocking on Go", "shared future"}
	// After these the task has waited for all that it began, so the limits are exact.
	calmSteps = []string{"future", "group", "PRange", "PDoseq"}
	wildSteps = []string{"PMap", "lazy", "chain", "break", "error", "deadline", "late Wait", "within Blocking", "Pause", "Resize",
		"Merge", "StopAndWait", "OnError"}
)

func drawNest(rt *rapid.T, kinds []string, depth int) []nestStep {
	steps := make([]nestStep, rapid.IntRange(1, 3).Draw(rt, "steps"))
	for i := range steps {
		s := &steps[i]
		s.Pool, s.Count = rapid.IntRange(0, 2).Draw(rt, "pool"), rapid.IntRange(1, 3).Draw(rt, "count")
		s.Millis = rapid.IntRange(0, 5).Draw(rt, "millis")
		if depth == 0 || rapid.Bool().Draw(rt, "leaf") {
			s.Kind = rapid.SampledFrom(leafSteps).Draw(rt, "kind")
		} else {
			s.Kind, s.Inner = rapid.SampledFrom(kinds).Draw(rt, "kind"), drawNest(rt, kinds, depth-1)
		}
	}
	return steps
}

type nestRun struct {
	sizes   [3]int
	pools   [3]*cp.Pool
	shared  [3]*cp.Task
	working [3]gauge
}

// do takes the steps in a task of the given pool.
func (r *nestRun) do(ctx context.Context, in int, steps []nestStep) {
	for _, s := range steps {
		p, d := r.pools[s.Pool], time.Duration(s.Millis)*time.Millisecond
		switch s.Kind {
		case "work":
			r.work(in, d)
		case "Sleep":
			_ = cp.Sleep(ctx, d)
		case "Blocking on Go":
			ran := make(chan error, 1)
			_ = p.Go(func() { r.work(s.Pool, d); ran <- nil })
			_ = cp.Blocking(ctx, func() error { return <-ran })
		case "shared future":
			_ = r.shared[s.Pool].Wait()
		case "within Blocking":
			_ = cp.Blocking(ctx, func() error { r.nest(ctx, in, nestStep{"group", s.Pool, s.Count, 0, s.Inner}); return nil })
		case "Pause":
			time.AfterFunc(d, p.Pause())
			r.do(ctx, in, s.Inner)
		case "Resize":
			p.Resize(s.Count)
			r.do(ctx, in, s.Inner)
		default:
			r.nest(ctx, in, s)
		}
	}
}

func (r *nestRun) nest(ctx context.Context, in int, s nestStep) {
	p, d, items := r.pools[s.Pool], time.Duration(s.Millis)*time.Millisecond, cpiter.Range(s.Count)
	job := func(ctx context.Context) error { r.do(ctx, s.Pool, s.Inner); return nil }
	body := func(ctx context.Context, _ int) error { return job(ctx) }
	task := func(ctx context.Context, i int) (int, error) { return i, job(ctx) }
	switch s.Kind {
	case "future":
		_ = submitAndWait(ctx, p, job)
	case "group":
		g := p.NewGroup(ctx)
		for range s.Count {
			g.Go(job)
		}
		_ = g.Wait()
	case "PRange":
		_ = cp.PRangeErr(ctx, p, s.Count, body)
	case "PDoseq":
		_ = cp.PDoseqErr(ctx, p, items, func(ctx context.Context, i int) error {
			defer time.Sleep(time.Microsecond) // so that a task ends the wait, and not the source, which has no slot to give
			return body(ctx, i)
		})
	case "PMap":
		for range cp.PMapErr(ctx, p, task, items) { //nolint:errcheck // An outer step may have cancelled it.
			r.work(in, d)
		}
	case "lazy":
		_, _ = cpiter.Collect(lazy.UPMapErr(ctx, p, task, items))
	case "chain":
		_ = cp.PDoseqErr(ctx, r.pools[in], cp.UPMapErr(ctx, p, task, items), func(context.Context, int) error { return nil })
	case "break":
		for range cp.UPMapErr(ctx, p, task, items) { //nolint:errcheck // An outer step may have cancelled it.
			break
		}
	case "error":
		_ = cp.PRangeErr(ctx, p, s.Count, func(ctx context.Context, _ int) error { _ = job(ctx); return errTask })
	case "deadline":
		ctx, cancel := context.WithTimeout(ctx, d)
		defer cancel()
		_ = cp.PDoseqErr(ctx, p, items, body)
	case "Merge":
		sides := []iter.Seq2[int, error]{cp.PMapErr(ctx, p, task, items), lazy.PMapErr(ctx, p, task, items)}
		_, _ = cpiter.Collect(cpiter.TakeErr(cpiter.MergeErr(sides), 3))
	case "StopAndWait":
		sub := p.NewSubpool(1)
		defer sub.StopAndWait()
		for range s.Count - 1 {
			_, _ = sub.Submit(ctx, job)
		}
	case "OnError":
		_ = cp.PDoseqErr(ctx, p, items, func(ctx context.Context, _ int) error { _ = job(ctx); return errTask },
			cp.OnError(func(int, *cp.ItemError) error { return submitAndWait(ctx, p, sleepingJob(d)) }))
	case "late Wait":
		if future, err := p.Submit(ctx, job); err == nil {
			cp.PDoseq(cp.NewPool(1), items, func(int) { time.Sleep(d) })
			_ = future.Wait()
		}
	}
}

func (r *nestRun) work(in int, d time.Duration) {
	for i := range in + 1 {
		r.working[i].enter()
		defer r.working[i].leave()
	}
	time.Sleep(d)
}

// check runs the nest a few times side by side, and then wants each pool to have its slots.
func (r *nestRun) check(steps []nestStep, calm bool) error {
	for i, size := range r.sizes {
		if r.pools[i] = cp.NewPool(size); i > 0 {
			r.pools[i] = r.pools[i-1].NewSubpool(size)
		}
		r.shared[i], _ = r.pools[i].Submit(context.Background(), sleepingJob(4*time.Millisecond))
	}
	r.nest(context.Background(), 0, nestStep{"group", 0, 3, 0, steps})
	time.Sleep(time.Second)

	var v verdict
	for i, p := range r.pools {
		if peak := r.working[i].peak(); calm && peak > r.sizes[i] {
			v.failf("pool %d: %d tasks were working at once", i, peak)
		}
		p.Resize(2)
		var running gauge
		if _ = byGroup(p, 4, func(int) { running.work() }); running.peak() != 2 {
			v.failf("pool %d has %d slots of 2", i, running.peak())
		}
	}
	return v.err
}

func TestPropertyNestsWithBlockingEndAndKeepTheirLimits(t *testing.T) {
	checkProperty(t, 1000, func(rt *rapid.T) {
		var r nestRun
		for i := range r.sizes {
			r.sizes[i] = rapid.IntRange(1, 3).Draw(rt, fmt.Sprint("size ", i))
		}
		kinds, calm := calmSteps, rapid.Bool().Draw(rt, "calm")
		if !calm {
			kinds = append(kinds, wildSteps...)
		}
		steps := drawNest(rt, kinds, 3)
		var wrong error
		if err := tryInBubble(t, func() { wrong = r.check(steps, calm) }); err != nil || wrong != nil {
			rt.Fatalf("sizes %v, steps %+v\n%v\n%v", r.sizes, steps, wrong, err)
		}
	})
}

package claypoole_test

import (
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
	"github.com/claypoole/claypoole/lazy"
)

// This file turns a plan's source, glue and stages into library calls.

type (
	itemStream = stream[tracedItem]
	itemSeq    = iter.Seq[tracedItem]
	itemSeqErr = iter.Seq2[tracedItem, error]
)

// tap wraps the stream as a user might. It calls see with each item that
// passes, and counts its loops.
func tap(s itemStream, loops *loopCount, see func(id int)) itemStream {
	tapped := func(yield func(tracedItem, error) bool) {
		loops.begun++
		defer func() { loops.returned++ }()
		for item, err := range s.fallible() {
			if err == nil {
				see(item.ID)
			}
			if !yield(item, err) {
				return
			}
		}
	}
	if s.seq2 != nil {
		return itemStream{seq2: tapped}
	}
	return itemStream{seq: firstsOf(tapped)}
}

// watch is tap by the library's own glue, which a stop passes through.
func watch(s itemStream, see func(id int)) itemStream {
	return s.watched(func(item tracedItem) { see(item.ID) })
}

const batchWait = 3 * time.Microsecond

// through puts glue on the stream. Only a plain one can go through Zip.
func through(s itemStream, glue string) itemStream {
	var wait time.Duration
	if strings.HasPrefix(glue, "timed") {
		wait = batchWait
	}
	switch glue {
	case "Filter":
		return s.filtered(passesFilter)
	case "Batch", "timed Batch":
		return s.rebatched(3, wait)
	case "BatchBy", "timed BatchBy":
		return s.rebatchedBy(3, itemCost, wait)
	case "Merge":
		return mergeWithChaff(s)
	case "Take":
		return s.taken(itemsTaken)
	case "Zip":
		return plainStream(firstsOf(cpiter.Zip(s.seq, cpiter.Count())))
	case "Zip second":
		return plainStream(secondsOf(cpiter.Zip(cpiter.Count(), s.seq)))
	}
	return s
}

// mergeWithChaff merges the stream with other items, and takes those out again.
func mergeWithChaff(s itemStream) itemStream {
	chaff := plainStream(cpiter.Map(cpiter.Range(3), func(int) tracedItem {
		time.Sleep(time.Microsecond)
		return tracedItem{ID: maxItems}
	}))
	if s.seq != nil {
		s.seq = cpiter.Merge([]itemSeq{chaff.seq, s.seq})
	} else {
		s.seq2 = cpiter.MergeErr([]itemSeqErr{s.seq2, chaff.fallible()})
	}
	return s.filtered(func(item tracedItem) bool { return item.ID < maxItems })
}

func (r *pipelineRun) source() itemStream {
	ids := cpiter.Range(r.plan.seeds())
	if r.plan.FromChan {
		ch := make(chan int, r.plan.Items)
		for id := range ids {
			ch <- id
		}
		close(ch)
		ids = cpiter.FromChan(ch)
	}
	items := func(yield func(tracedItem, error) bool) {
		for id := range ids {
			r.pause(atSource, id)
			if !yield(tracedItem{ID: id}, r.reach(atSource, id)) {
				return
			}
		}
	}
	if r.plan.fallibleAt(atSource) {
		return itemStream{seq2: items}
	}
	return itemStream{seq: firstsOf(items)}
}

func (r *pipelineRun) options(k int) []cp.Option {
	stage, book := r.plan.Stages[k], &r.ledger[k]
	opts := []cp.Option{cp.OnSkip(func(item tracedItem) {
		book.hookCalls++
		book.items[item.ID].skipped++
	})}
	if !r.plan.isDoseq(k) {
		opts = append(opts, cp.OnDiscard(func(item tracedItem) {
			book.hookCalls++
			book.items[item.ID].discarded++
		}))
	}
	if stage.Buffer != unset {
		opts = append(opts, cp.WithBuffer(stage.Buffer))
	}
	if stage.Backlog != unset {
		opts = append(opts, cp.WithBacklog(stage.Backlog))
	}
	if stage.Ranked {
		opts = append(opts, cp.PriorityBy(func(item tracedItem) int { return item.ID % 3 }))
	}
	if stage.Keys > 0 {
		opts = append(opts, cp.LimitBy(func(item tracedItem) int { return item.ID % stage.Keys }, stage.PerKey))
	}
	if stage.Budget > 0 {
		opts = append(opts, cp.WithBudget(stage.Budget, itemCost))
	}
	if stage.Metered {
		opts = append(opts, cp.WithMeter(&r.shapes[k].meter))
	}
	return append(opts, errorPolicy(r, k, func(item tracedItem) int { return item.ID })...)
}

// errorPolicy gives the options that stages and slice forms share.
func errorPolicy[T any](r *pipelineRun, k int, idOf func(T) int) (opts []cp.Option) {
	if r.plan.Tolerant && r.plan.fallibleAt(k) {
		opts = append(opts, cp.ContinueOnError())
	}
	if r.plan.Stages[k].OnError != "" {
		opts = append(opts, cp.OnError(func(item T, err *cp.ItemError) error { return r.onError(k, idOf(item), err.Err) }))
	}
	return opts
}

// slice runs the plan's slice form, and gives a stream of its error alone.
func (r *pipelineRun) slice(ctx context.Context) itemStream {
	book := &r.ledger[0]
	defer func() { // A slice form has every item from the start, and no hooks.
		for id := range r.plan.Items {
			e := &book.items[id]
			e.pulled, e.skipped = 1, 1-e.started
			book.hookCalls += e.skipped
		}
	}()
	trails, err := sliceForms[r.plan.Slice](ctx, r.poolOf(r.plan.Stages[0]), r.plan.Items,
		func(ctx context.Context, id int) (int, error) {
			result, err := r.task(ctx, 0, tracedItem{ID: id})
			if err != nil && !r.plan.fallibleAt(0) {
				panic(err)
			}
			return result.Trail*maxItems + id, err
		}, errorPolicy(r, 0, itself)...)

	want := make([]int, r.plan.Items)
	for id, result := range book.results[:r.plan.Items] {
		want[id] = result.Trail*maxItems + result.ID
	}
	if !slices.Equal(trails, want) {
		r.breachf("%s gave %v, want %v", r.plan.Slice, trails, want)
	}
	return onlyError(err)
}

// stage starts stage k on in. A PDoseq runs to its end, and what it gives is
// a stream of its error alone.
func (r *pipelineRun) stage(ctx context.Context, k int, in itemStream) itemStream {
	stage, book := r.plan.Stages[k], &r.ledger[k]
	pulled := func(id int) {
		book.items[id].pulled++
		book.items[id].place = book.pulls
		book.pulls++
	}
	if in = through(in, stage.Glue); stage.Wrapped || k == 0 {
		in = tap(in, &book.sources, pulled)
	} else {
		in = watch(in, pulled)
	}

	var out itemStream
	switch {
	case !r.plan.fallibleAt(k):
		out = r.plainStage(k, in.seq)
	case in.seq != nil:
		out = fallibleStage(ctx, r, k, in.seq)
	default:
		out = fallibleStage(ctx, r, k, in.seq2)
	}
	delivered := func(id int) {
		book.items[id].delivered++
		if k+1 < len(r.plan.Stages) { // The reader does this itself, after its work.
			r.discharge(k, id)
		}
	}
	if k+1 < len(r.plan.Stages) && !r.plan.Stages[k+1].Wrapped {
		return watch(out, delivered)
	}
	r.wrapped[k] = out
	return tap(out, &book.readers, delivered)
}

func (r *pipelineRun) poolOf(stage stagePlan) *cp.Pool {
	return r.levels[stage.Pool].pool.WithPriority(stage.Priority)
}

func (r *pipelineRun) plainStage(k int, in itemSeq) itemStream {
	stage := r.plan.Stages[k]
	task := func(item tracedItem) tracedItem {
		result, err := r.task(context.Background(), k, item)
		if err != nil {
			panic(err)
		}
		return result
	}
	if r.plan.isDoseq(k) {
		cp.PDoseq(r.poolOf(stage), in, func(item tracedItem) { task(item) }, r.options(k)...)
		return onlyError(nil)
	}
	form := pickForm[mapFunc[tracedItem]](stage.Lazy, stage.Unordered, cp.PMap, cp.UPMap, lazy.PMap, lazy.UPMap)
	return itemStream{seq: form(r.poolOf(stage), task, in, r.options(k)...)}
}

func fallibleStage[S cp.Source[tracedItem]](ctx context.Context, r *pipelineRun, k int, in S) itemStream {
	stage := r.plan.Stages[k]
	task := func(ctx context.Context, item tracedItem) (tracedItem, error) { return r.task(ctx, k, item) }
	if r.plan.isDoseq(k) {
		return onlyError(cp.PDoseqErr(ctx, r.poolOf(stage), in, func(ctx context.Context, item tracedItem) error {
			_, err := task(ctx, item)
			return err
		}, r.options(k)...))
	}
	if stage.Walk {
		return fallibleStream(cp.UPWalk(ctx, r.poolOf(stage), func(ctx context.Context, item tracedItem, add func(tracedItem)) (tracedItem, error) {
			if added := item.ID + r.plan.seeds(); added < r.plan.Items {
				r.ledger[k].items[added].pulled++
				add(tracedItem{ID: added})
			}
			return task(ctx, item)
		}, in, r.options(k)...))
	}
	form := pickForm[mapErrFunc[tracedItem, S]](stage.Lazy, stage.Unordered, cp.PMapErr, cp.UPMapErr, lazy.PMapErr, lazy.UPMapErr)
	return itemStream{seq2: form(ctx, r.poolOf(stage), task, in, r.options(k)...)}
}

// onlyError gives a stream with no items, and err if that is not nil.
func onlyError(err error) itemStream {
	return itemStream{seq2: func(yield func(tracedItem, error) bool) {
		if err != nil {
			yield(tracedItem{}, err)
		}
	}}
}

//go:build go1.25

package claypoole_test

import (
	"context"
	"iter"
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
	note := func(item tracedItem) tracedItem {
		see(item.ID)
		return item
	}
	if s.seq2 != nil {
		return itemStream{seq2: cpiter.MapErr(s.seq2, func(item tracedItem) (tracedItem, error) { return note(item), nil })}
	}
	return itemStream{seq: cpiter.Map(s.seq, note)}
}

const batchWait = 3 * time.Microsecond

var (
	plainGlue = map[string]func(itemSeq) itemSeq{
		"":            func(s itemSeq) itemSeq { return s },
		"Filter":      func(s itemSeq) itemSeq { return cpiter.Filter(s, passesFilter) },
		"Batch":       func(s itemSeq) itemSeq { return cpiter.Flatten(cpiter.Batch(s, 3, 0)) },
		"timed Batch": func(s itemSeq) itemSeq { return cpiter.Flatten(cpiter.Batch(s, 3, batchWait)) },
		"Take":        func(s itemSeq) itemSeq { return cpiter.Take(s, itemsTaken) },
		"Zip":         func(s itemSeq) itemSeq { return firstsOf(cpiter.Zip(s, cpiter.Count())) },
		"Zip second":  func(s itemSeq) itemSeq { return secondsOf(cpiter.Zip(cpiter.Count(), s)) },
	}
	fallibleGlue = map[string]func(itemSeqErr) itemSeqErr{
		"":            func(s itemSeqErr) itemSeqErr { return s },
		"Filter":      func(s itemSeqErr) itemSeqErr { return cpiter.FilterErr(s, passesFilter) },
		"Batch":       func(s itemSeqErr) itemSeqErr { return cpiter.FlattenErr(cpiter.BatchErr(s, 3, 0)) },
		"timed Batch": func(s itemSeqErr) itemSeqErr { return cpiter.FlattenErr(cpiter.BatchErr(s, 3, batchWait)) },
	}
)

func through(s itemStream, glue string) itemStream {
	if s.seq2 != nil {
		return itemStream{seq2: fallibleGlue[glue](s.seq2)}
	}
	return itemStream{seq: plainGlue[glue](s.seq)}
}

func (r *pipelineRun) source() itemStream {
	ids := cpiter.Range(r.plan.Items)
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
	if r.plan.Tolerant && r.plan.fallibleAt(k) {
		opts = append(opts, cp.ContinueOnError())
	}
	return opts
}

// stage starts stage k on in. A PDoseq runs to its end, and what it gives is
// a stream of its error alone.
func (r *pipelineRun) stage(ctx context.Context, k int, in itemStream) itemStream {
	stage, book := r.plan.Stages[k], &r.ledger[k]
	pulled := func(id int) { book.items[id].pulled++ }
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
	delivered := func(id int) { book.items[id].delivered++ }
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

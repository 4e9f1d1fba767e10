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
	propSeq    = iter.Seq[propItem]
	propSeqErr = iter.Seq2[propItem, error]
)

// A propStream holds one of the two kinds of sequence.
type propStream struct {
	plain    propSeq
	fallible propSeqErr
}

// all gives the stream as a fallible sequence, whichever it is.
func (s propStream) all() propSeqErr {
	if s.fallible != nil {
		return s.fallible
	}
	return func(yield func(propItem, error) bool) {
		s.plain(func(item propItem) bool { return yield(item, nil) })
	}
}

// tap wraps the stream as a user might. It calls see with each item that
// passes, and counts in open the loops over it that have yet to return.
func (s propStream) tap(open *int, see func(id int)) propStream {
	tapped := func(yield func(propItem, error) bool) {
		*open++
		defer func() { *open-- }()
		for item, err := range s.all() {
			if err == nil {
				see(item.ID)
			}
			if !yield(item, err) {
				return
			}
		}
	}
	if s.fallible != nil {
		return propStream{fallible: tapped}
	}
	return propStream{plain: poolFirsts(tapped)}
}

const propBatchWait = 3 * time.Microsecond

var (
	propPlainGlue = map[string]func(propSeq) propSeq{
		"":            func(s propSeq) propSeq { return s },
		"Filter":      func(s propSeq) propSeq { return cpiter.Filter(s, propKept) },
		"Batch":       func(s propSeq) propSeq { return cpiter.Flatten(cpiter.Batch(s, 3, 0)) },
		"timed Batch": func(s propSeq) propSeq { return cpiter.Flatten(cpiter.Batch(s, 3, propBatchWait)) },
		"Take":        func(s propSeq) propSeq { return cpiter.Take(s, propTaken) },
		"Zip":         func(s propSeq) propSeq { return poolFirsts(cpiter.Zip(s, cpiter.Count())) },
		"Zip second":  func(s propSeq) propSeq { return poolSeconds(cpiter.Zip(cpiter.Count(), s)) },
	}
	propFallibleGlue = map[string]func(propSeqErr) propSeqErr{
		"":            func(s propSeqErr) propSeqErr { return s },
		"Filter":      func(s propSeqErr) propSeqErr { return cpiter.FilterErr(s, propKept) },
		"Batch":       func(s propSeqErr) propSeqErr { return cpiter.FlattenErr(cpiter.BatchErr(s, 3, 0)) },
		"timed Batch": func(s propSeqErr) propSeqErr { return cpiter.FlattenErr(cpiter.BatchErr(s, 3, propBatchWait)) },
	}
)

func (s propStream) through(glue string) propStream {
	if s.fallible != nil {
		return propStream{fallible: propFallibleGlue[glue](s.fallible)}
	}
	return propStream{plain: propPlainGlue[glue](s.plain)}
}

func (r *propRun) source() propStream {
	ids := cpiter.Range(r.plan.Items)
	if r.plan.FromChan {
		ch := make(chan int, r.plan.Items)
		for id := range ids {
			ch <- id
		}
		close(ch)
		ids = cpiter.FromChan(ch)
	}
	items := func(yield func(propItem, error) bool) {
		for id := range ids {
			r.pause(propAtSource, id)
			if !yield(propItem{ID: id}, r.reach(propAtSource, id)) {
				return
			}
		}
	}
	if r.plan.fallibleAt(propAtSource) {
		return propStream{fallible: items}
	}
	return propStream{plain: poolFirsts(items)}
}

func (r *propRun) options(k int) []cp.Option {
	stage, book := r.plan.Stages[k], &r.ledger[k]
	opts := []cp.Option{cp.OnSkip(func(item propItem) {
		book.hookCalls++
		book.items[item.ID].skipped++
	})}
	if !r.plan.isDoseq(k) {
		opts = append(opts, cp.OnDiscard(func(item propItem) {
			book.hookCalls++
			book.items[item.ID].discarded++
		}))
	}
	if stage.Buffer != propUnset {
		opts = append(opts, cp.WithBuffer(stage.Buffer))
	}
	if stage.Backlog != propUnset {
		opts = append(opts, cp.WithBacklog(stage.Backlog))
	}
	if stage.Ranked {
		opts = append(opts, cp.PriorityBy(func(item propItem) int { return item.ID % 3 }))
	}
	if r.plan.Tolerant && r.plan.fallibleAt(k) {
		opts = append(opts, cp.ContinueOnError())
	}
	return opts
}

// stage starts stage k on in. A PDoseq runs to its end, and what it gives is
// a stream of its error alone.
func (r *propRun) stage(ctx context.Context, k int, in propStream) propStream {
	stage, book := r.plan.Stages[k], &r.ledger[k]
	in = in.through(stage.Glue).tap(&book.openSources, func(id int) { book.items[id].pulled++ })

	var out propStream
	switch {
	case !r.plan.fallibleAt(k):
		out = r.plainStage(k, in.plain)
	case in.plain != nil:
		out = propFallibleStage(ctx, r, k, in.plain)
	default:
		out = propFallibleStage(ctx, r, k, in.fallible)
	}
	return out.tap(&book.openReaders, func(id int) { book.items[id].delivered++ })
}

func (r *propRun) poolOf(stage propStage) *cp.Pool {
	return r.levels[stage.Pool].pool.WithPriority(stage.Priority)
}

func (r *propRun) plainStage(k int, in propSeq) propStream {
	stage := r.plan.Stages[k]
	task := func(item propItem) propItem {
		result, err := r.task(context.Background(), k, item)
		if err != nil {
			panic(err)
		}
		return result
	}
	if r.plan.isDoseq(k) {
		cp.PDoseq(r.poolOf(stage), in, func(item propItem) { task(item) }, r.options(k)...)
		return propOnly(nil)
	}
	form := propVariant[poolMap[propItem]](stage, cp.PMap, cp.UPMap, lazy.PMap, lazy.UPMap)
	return propStream{plain: form(r.poolOf(stage), task, in, r.options(k)...)}
}

func propFallibleStage[S cp.Source[propItem]](ctx context.Context, r *propRun, k int, in S) propStream {
	stage := r.plan.Stages[k]
	task := func(ctx context.Context, item propItem) (propItem, error) { return r.task(ctx, k, item) }
	if r.plan.isDoseq(k) {
		return propOnly(cp.PDoseqErr(ctx, r.poolOf(stage), in, func(ctx context.Context, item propItem) error {
			_, err := task(ctx, item)
			return err
		}, r.options(k)...))
	}
	form := propVariant[poolMapErr[propItem, S]](stage, cp.PMapErr, cp.UPMapErr, lazy.PMapErr, lazy.UPMapErr)
	return propStream{fallible: form(ctx, r.poolOf(stage), task, in, r.options(k)...)}
}

func propVariant[F any](stage propStage, eager, eagerUnordered, lazyOrdered, lazyUnordered F) F {
	switch {
	case stage.Lazy && stage.Unordered:
		return lazyUnordered
	case stage.Lazy:
		return lazyOrdered
	case stage.Unordered:
		return eagerUnordered
	}
	return eager
}

// propOnly gives a stream with no items, and err if that is not nil.
func propOnly(err error) propStream {
	return propStream{fallible: func(yield func(propItem, error) bool) {
		if err != nil {
			yield(propItem{}, err)
		}
	}}
}

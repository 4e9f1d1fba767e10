package claypoole_test

import (
	"context"
	"errors"
	"iter"
	"time"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
	"github.com/claypoole/claypoole/lazy"
)

type (
	soakStream = stream[soakItem]
	soakSeq    = iter.Seq[soakItem]
	soakSeqErr = iter.Seq2[soakItem, error]
)

func (j *soakJob) pipeline() {
	s := j.source()
	for k := range j.Stages {
		switch s = j.glue(k, s); {
		case !j.fallibleAt(k):
			s = j.plainStage(k, s.seq)
		case s.seq != nil:
			s = fallibleSoakStage(j, k, s.seq)
		default:
			s = fallibleSoakStage(j, k, s.seq2)
		}
		if j.isDoseq(k) {
			return
		}
		if stage := &j.stages[k]; stage.Budget > 0 {
			s = s.watched(func(item soakItem) { stage.charged.Add(-item.cost()) })
		}
	}
	j.read(s)
}

// seeds is how many items come from the source. A walk adds the rest.
func (j *soakJob) seeds() int {
	if j.Stages[0].Walk {
		return min(j.Items, 1+j.Items/5)
	}
	return j.Items
}

// produce is the source's work for one item.
func (j *soakJob) produce(id int) (soakItem, error) {
	item := newSoakItem(id, 0)
	if j.rare[id]&siteBit(soakSource) != 0 {
		dawdle(j.quirkOf(soakSource, item))
		if err := j.reach(soakSource, item); err != nil {
			j.move(item, unborn, unmade)
			return item, err
		}
	}
	j.move(item, unborn, underWay)
	return item, nil
}

// lane is a user's own source.
func (j *soakJob) lane(first int) soakSeqErr {
	return func(yield func(soakItem, error) bool) {
		j.loops.Add(1)
		defer j.loops.Add(-1)
		for id, step, end := first, j.lanes(), j.seeds(); id < end; id += step {
			if !yield(j.produce(id)) {
				return
			}
		}
	}
}

func (j *soakJob) source() soakStream {
	switch j.Source {
	case "Range":
		return plainStream(cpiter.Map(cpiter.Range(j.seeds()), func(id int) soakItem {
			item, _ := j.produce(id)
			return item
		}))
	case "FromChan":
		return plainStream(cpiter.FromChan(j.feed()))
	case "Generate":
		return fallibleStream(cpiter.Generate(func(_ context.Context, yield func(soakItem) bool) error {
			for item, err := range j.lane(0) {
				if err != nil || !yield(item) {
					return err
				}
			}
			return nil
		}))
	case "Merge":
		if j.fallibleAt(soakSource) {
			return fallibleStream(cpiter.MergeErr([]soakSeqErr{j.lane(0), j.lane(1), j.lane(2)}, j.glueSkip()))
		}
		return plainStream(cpiter.Merge([]soakSeq{firstsOf(j.lane(0)), firstsOf(j.lane(1)), firstsOf(j.lane(2))}, j.glueSkip()))
	}
	if j.fallibleAt(soakSource) {
		return fallibleStream(j.lane(0))
	}
	return plainStream(firstsOf(j.lane(0)))
}

// feed sends the items on a channel, and in the end takes back what is left there.
func (j *soakJob) feed() <-chan soakItem {
	ch, quit := make(chan soakItem, j.Items%3*100), make(chan struct{})
	go func() {
		defer close(ch)
		for item := range firstsOf(j.lane(0)) {
			select {
			case ch <- item:
			case <-quit:
				j.move(item, underWay, unborn)
				return
			}
		}
	}()
	j.cleanup = append(j.cleanup, func() {
		close(quit)
		for item := range ch {
			j.move(item, underWay, unborn)
		}
	})
	return ch
}

func (j *soakJob) glueSkip() cp.Option {
	return cp.OnSkip(func(item soakItem) { j.move(item, underWay, skipped) })
}

func (j *soakJob) glue(k int, s soakStream) soakStream {
	switch j.Stages[k].Glue {
	case "wrapper":
		return j.wrap(s)
	case "Filter":
		return s.filtered(func(item soakItem) bool {
			keep := item.id()%7 != k
			if !keep {
				j.move(item, underWay, filtered)
			}
			return keep
		})
	case "Batch":
		return s.rebatched(50, 0, j.glueSkip())
	case "timed Batch":
		return s.rebatched(50, 20*time.Microsecond, j.glueSkip())
	case "BatchBy":
		return s.rebatchedBy(100, soakItem.cost, 0, j.glueSkip())
	}
	return s
}

// wrap is a user's wrapper. If it never runs, only the user can stop what is behind it.
func (j *soakJob) wrap(s soakStream) soakStream {
	ran := false
	j.cleanup = append(j.cleanup, func() {
		if ran {
			return
		}
		if raised := panicAsError(s.abandon); isPlannedPanic(raised) {
			j.raised = raised
		}
	})
	wrapper := func(yield func(soakItem, error) bool) {
		ran = true
		j.loops.Add(1)
		defer j.loops.Add(-1)
		for item, err := range s.fallible() {
			if !yield(item, err) {
				return
			}
		}
	}
	if s.seq != nil {
		return plainStream(firstsOf(wrapper))
	}
	return fallibleStream(wrapper)
}

func (j *soakJob) options(k int) []cp.Option {
	s := &j.stages[k]
	hook := func(name string, to phase) func(soakItem) {
		return func(item soakItem) {
			defer j.alone(&s.inHook, name)()
			j.move(item, underWay, to)
		}
	}
	opts := errorOptions(j, k, func(item soakItem) soakItem { return item })
	add := func(wanted bool, option func() cp.Option) {
		if wanted {
			opts = append(opts, option())
		}
	}
	opts = append(opts, cp.OnSkip(hook("OnSkip", skipped)))
	add(!j.isDoseq(k), func() cp.Option { return cp.OnDiscard(hook("OnDiscard", discarded)) })
	add(s.Buffer != unset, func() cp.Option { return cp.WithBuffer(s.Buffer) })
	add(s.Backlog != unset, func() cp.Option { return cp.WithBacklog(s.Backlog) })
	add(s.Budget > 0, func() cp.Option { return cp.WithBudget(s.Budget, soakItem.cost) })
	add(s.Metered, func() cp.Option { return cp.WithMeter(&s.meter) })
	add(s.Ranked, func() cp.Option { return cp.PriorityBy(func(item soakItem) int { return item.id() % 3 }) })
	add(s.Keys > 0, func() cp.Option {
		return cp.LimitBy(func(item soakItem) int { return item.id() % s.Keys }, s.PerKey)
	})
	return opts
}

func (j *soakJob) plainStage(k int, in soakSeq) soakStream {
	s, task := j.Stages[k], j.plainTask(k)
	if j.isDoseq(k) {
		cp.PDoseq(j.poolAt(k), in, func(item soakItem) { task(item) }, j.options(k)...)
		return soakStream{}
	}
	form := pickForm[mapFunc[soakItem]](s.Lazy, s.Unordered, cp.PMap, cp.UPMap, lazy.PMap, lazy.UPMap)
	return plainStream(form(j.poolAt(k), task, in, j.options(k)...))
}

func fallibleSoakStage[S cp.Source[soakItem]](j *soakJob, k int, in S) soakStream {
	s := j.Stages[k]
	switch {
	case s.Walk:
		return fallibleStream(cp.UPWalk(j.ctx, j.poolAt(k), j.visit, in, j.options(k)...))
	case j.isDoseq(k):
		j.ended(cp.PDoseqErr(j.ctx, j.poolAt(k), in, func(ctx context.Context, item soakItem) error {
			_, err := j.task(ctx, k, item)
			return err
		}, j.options(k)...))
		return soakStream{}
	}
	form := pickForm[mapErrFunc[soakItem, S]](s.Lazy, s.Unordered, cp.PMapErr, cp.UPMapErr, lazy.PMapErr, lazy.UPMapErr)
	task := func(ctx context.Context, item soakItem) (soakItem, error) { return j.task(ctx, k, item) }
	return fallibleStream(form(j.ctx, j.poolAt(k), task, in, j.options(k)...))
}

// visit is a walk's task. The items make a forest, in which each has two children.
func (j *soakJob) visit(ctx context.Context, item soakItem, add func(soakItem)) (soakItem, error) {
	first := j.seeds() + 2*item.id()
	for id := first; id < min(first+2, j.Items); id++ {
		child := newSoakItem(id, 0)
		j.move(child, unborn, underWay)
		add(child)
	}
	return j.task(ctx, 0, item)
}

// read never breaks on an error: the stage must end the loop by itself.
func (j *soakJob) read(s soakStream) {
	switch {
	case j.Tail == "Take":
		s = s.taken(j.Take)
	case j.Tail == "Until" && s.seq != nil:
		s = fallibleStream(cpiter.Until(j.ctx, s.seq))
	case j.Tail == "Until":
		s = fallibleStream(cpiter.UntilErr(j.ctx, s.seq2))
	}
	site, turns, lanes := len(j.Stages), 0, j.lanes()
	ordered, next := j.orderedAt(site), make([]int, lanes)
	defer func() { j.left = j.left || j.Tail == "Take" && turns == j.Take }()

	for item, err := range s.fallible() {
		if turns++; len(j.errs) > 0 && !j.mayFollow(j.errs[len(j.errs)-1], err) {
			j.failf("the loop went on after %v", j.errs)
		}
		if err != nil {
			j.readError(err)
			continue
		}
		id, lane := item.id(), 0
		if lanes > 1 {
			lane = id % lanes
		}
		if item.stage() != site || ordered && id < next[lane] {
			j.failf("the loop got item %d, past %d stages, after item %d", id, item.stage(), next[lane]-1)
		}
		next[lane] = id + 1
		j.move(item, underWay, delivered)
		if j.rare[id]&siteBit(site) != 0 {
			dawdle(j.quirkOf(site, item))
			if j.left = j.reach(site, item) != nil; j.left {
				break
			}
		}
	}
}

// mayFollow reports whether a turn of the loop, with err or without, may come after an error.
// Until passes an error on, and may then find that its own context has ended.
func (j *soakJob) mayFollow(before, err error) bool {
	return !errors.Is(before, errCause) && (j.Tolerant || j.Tail == "Until" && errors.Is(err, errCause))
}

func (j *soakJob) readError(err error) {
	var failure *soakFailure
	var itemErr *cp.ItemError
	switch ofTask := errors.As(err, &itemErr); {
	case !j.Tolerant || errors.Is(err, errCause) || errors.Is(err, cp.ErrPoolStopped):
		j.ended(err)
	case errors.As(err, &failure) && ofTask == (failure.phase == failed):
		j.move(failure.item, failure.phase, failure.phase.reported())
	case ofTask && errors.Is(err, context.Canceled) && (j.ctx.Err() != nil || j.round.aborted.Load()):
		// The task saw the stop before its stage did.
	default:
		j.failf("the loop got %v", err)
	}
}

func (j *soakJob) ended(err error) {
	if err != nil {
		j.errs = append(j.errs, err)
	}
}

package claypoole_test

import (
	"context"
	"errors"
	"maps"
	"slices"

	cp "github.com/claypoole/claypoole"
)

// soakCalls are the jobs that are not pipelines. They have no hooks, so an item
// enters the ledger only when its task starts.
var soakCalls = map[string]func(*soakJob){
	"PMapSlice": func(j *soakJob) {
		j.checkResults(cp.PMapSlice(j.poolAt(0), j.plainCall, j.indices()))
	},
	"PRange": func(j *soakJob) {
		cp.PRange(j.poolAt(0), j.Items, func(id int) { j.plainCall(id) })
	},
	"PReduce": (*soakJob).reduce,
	"PMapSliceErr": func(j *soakJob) {
		results, err := cp.PMapSliceErr(j.ctx, j.poolAt(0), j.call, j.indices(), errorOptions(j, 0, firstItem)...)
		j.ended(err)
		j.checkResults(results)
	},
	"PRangeErr": func(j *soakJob) {
		j.ended(cp.PRangeErr(j.ctx, j.poolAt(0), j.Items, work[int](j.indexCall).fallibleEffect(), errorOptions(j, 0, firstItem)...))
	},
	"Go":      (*soakJob).fireAndForget,
	"futures": (*soakJob).futures,
	"group":   (*soakJob).group,
}

var soakCallNames = slices.Sorted(maps.Keys(soakCalls))

func firstItem(id int) soakItem { return newSoakItem(id, 0) }

func (j *soakJob) indices() []int {
	ids := make([]int, j.Items)
	for id := range ids {
		ids[id] = id
	}
	return ids
}

func (j *soakJob) call(ctx context.Context, id int) (soakItem, error) {
	j.move(firstItem(id), unborn, underWay)
	return j.task(ctx, 0, firstItem(id))
}

func (j *soakJob) indexCall(ctx context.Context, id int) (int, error) {
	_, err := j.call(ctx, id)
	return id, err
}

func (j *soakJob) plainCall(id int) soakItem {
	result, _ := j.call(context.Background(), id)
	return result
}

func (j *soakJob) callOf(id int) func(context.Context) (soakItem, error) {
	return func(ctx context.Context) (soakItem, error) { return j.call(ctx, id) }
}

// resultOf gives what the item's task returned, or zero if it failed or never ran.
func (j *soakJob) resultOf(id int) soakItem {
	if j.ledger[id] == underWay.at(1) {
		return newSoakItem(id, 1)
	}
	return 0
}

func (j *soakJob) checkResults(results []soakItem) {
	if len(results) != j.Items {
		j.failf("got %d results", len(results))
	}
	j.checkResultsFrom(0, results)
}

func (j *soakJob) checkResultsFrom(first int, results []soakItem) {
	for i, got := range results {
		if want := j.resultOf(first + i); got != want {
			j.failf("result %d is %d, want %d", first+i, got, want)
		}
	}
}

// reduce joins ranges of items, which fit only in their order.
func (j *soakJob) reduce() {
	type span struct{ from, to int }
	got := cp.PReduce(j.poolAt(0), func(id int) span { return span{id, j.plainCall(id).id() + 1} },
		func(a, b span) span {
			if a.to != b.from {
				j.failf("combined %v with %v", a, b)
			}
			return span{a.from, b.to}
		}, j.indices())
	if got != (span{0, j.Items}) {
		j.failf("reduced to %v", got)
	}
}

// fireAndForget cannot wait for its tasks, so it is audited when the pools are at rest.
func (j *soakJob) fireAndForget() {
	pool := j.poolAt(0)
	for id := range j.Items {
		task, err := func() { j.plainCall(id) }, cp.ErrQueueFull
		if id%2 == 0 {
			err = pool.TryGo(task)
		}
		if errors.Is(err, cp.ErrQueueFull) {
			err = pool.Go(task)
		}
		if err != nil {
			j.move(firstItem(id), unborn, refused)
			j.ended(err)
			return
		}
	}
}

// futures keeps some in flight, and cancels a few.
func (j *soakJob) futures() {
	const inFlight = 20
	cancels := func(id int) bool { return id%13 == 5 }
	pool := j.poolAt(0)
	var futures []*cp.Future[soakItem]
	var raised error
	settle := func(id int) {
		var got soakItem
		var err error
		if p := panicAsError(func() { got, err = futures[id].Wait() }); p != nil {
			raised = p
			return
		}
		switch entry := j.ledger[id]; {
		case entry == underWay.at(1) && err == nil && got == j.resultOf(id):
		case entry == failed.at(0) && err != nil:
			j.move(firstItem(id), failed, failed.reported())
		case entry == unborn.at(0) && cancels(id) && errors.Is(err, context.Canceled):
			j.move(firstItem(id), unborn, filtered)
		case entry == unborn.at(0) && err != nil:
			j.ended(err)
		default:
			j.failf("future %d gave %d and %v, and its item is %s", id, got, err, describeEntry(entry))
		}
	}

	for id := range j.Items {
		future, err := cp.Submit(j.ctx, pool, j.callOf(id))
		if err != nil {
			j.move(firstItem(id), unborn, refused)
			j.ended(err)
			break
		}
		if futures = append(futures, future); cancels(id) {
			future.Cancel()
		}
		if id >= inFlight {
			settle(id - inFlight)
		}
	}
	for id := max(0, len(futures)-inFlight); id < len(futures); id++ {
		settle(id)
	}
	if raised != nil {
		panic(raised)
	}
}

// group uses one group for many rounds.
func (j *soakJob) group() {
	const perRound = 150
	group := cp.NewResultGroup[soakItem](j.ctx, j.poolAt(0))
	for first := 0; first < j.Items && len(j.errs) == 0; first += perRound {
		n := min(perRound, j.Items-first)
		for i := range n {
			group.Go(j.callOf(first + i))
		}
		results, err := group.Wait()
		if j.ended(err); err == nil && len(results) != n {
			j.failf("a round of %d tasks gave %d results", n, len(results))
		}
		j.checkResultsFrom(first, results)
	}
}

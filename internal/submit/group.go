package submit

import (
	"cmp"
	"context"
	"sync"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/slots"
)

// A Group is tasks that fail together. Its error is the cause of its job.
//
// Invariants:
//   - The job gives each task a place, counting on from round to round.
//   - values holds the results from the place first on, as far as any has been stored. A
//     task stores its result before the job can close.
//   - A successful Wait has returned all places before waited. The first place after those
//     begins a new round.
type Group[R any] struct {
	withContext
	keeps bool // results

	mu            sync.Mutex
	values        []R
	first, waited int
	panicked      error
}

// Init prepares an empty group.
func (g *Group[R]) Init(ctx context.Context, p *slots.Pool, priority int, keepsResults bool) {
	g.keeps = keepsResults
	g.init(ctx, slots.Group, p, priority, g)
}

// Context returns the context that the tasks are given.
func (g *Group[R]) Context() context.Context { return &g.ctx }

// Go adds a task to g. With wait set it waits for room, and a refusal fails the group.
func Go[R any, F Func[R]](g *Group[R], task F, wait bool) error {
	fault.NotNil("the task", task == nil)
	err := g.job.Submit(task, wait)
	if err != nil && wait {
		g.Abort(err) // whoever refused it may not have come to this yet
	}
	return err
}

// Serve implements slots.Work.
func (g *Group[R]) Serve(slot *slots.Slot) {
	returned := false
	defer func() {
		if !returned {
			g.job.Pool().Catch(recover(), func(p error) {
				g.mu.Lock()
				g.panicked = cmp.Or(g.panicked, p)
				g.mu.Unlock()
				slot.Fail()
				g.Fail(p)
			})
		}
	}()
	value, err := call[R](&g.ctx, slot)
	returned = true
	if err != nil {
		slot.Fail()
		g.Fail(err)
	} else if g.keeps {
		g.store(slot.Place, value)
	}
}

func (g *Group[R]) store(place int, value R) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.reach(place + 1)
	g.values[place-g.first] = value
}

// reach makes values end no sooner than the given place, and drops a round that is over.
func (g *Group[R]) reach(places int) {
	if places > g.waited && g.first < g.waited {
		g.values, g.first = append([]R(nil), g.values[g.waited-g.first:]...), g.waited
	}
	if missing := places - g.first - len(g.values); missing > 0 {
		g.values = append(g.values, make([]R, missing)...)
	}
}

// Fail makes err the group's error, unless it has one.
func (g *Group[R]) Fail(err error) {
	g.job.Poll() // err may be only an echo of the caller's context
	g.job.Cancel(err)
}

// Wait returns the results of the round and the first error, or raises the first panic.
func (g *Group[R]) Wait() ([]R, error) {
	for {
		g.job.Poll()
		places, err := g.job.Wait()
		if err != nil {
			g.Abort(err) // whoever failed the group may not have come to this yet
		} else if g.scope.Ended() {
			continue
		}
		if results, ok := g.endRound(places, err == nil); ok {
			return results, err
		}
	}
}

// endRound returns the results before the given place. It reports false if another waiter has
// had them and begun a new round, which this one must then wait for.
func (g *Group[R]) endRound(places int, succeeded bool) (results []R, ok bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.panicked != nil:
		panic(g.panicked)
	case !g.keeps:
		return nil, true
	case g.first > 0 && places <= g.first:
		return nil, false
	}
	g.reach(places)
	if succeeded {
		g.waited = max(g.waited, places)
	}
	return append(results, g.values[:places-g.first]...), true
}

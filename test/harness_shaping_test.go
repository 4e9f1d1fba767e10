package claypoole_test

import (
	"context"
	"errors"
	"maps"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// This file holds what the tests of keys, budgets, walks and the like share.

// walkVariants are UPWalk as variants. A walk whose tasks add nothing is UPMapErr.
func walkVariants() []variant[int] {
	const traits = isEager | runsAhead | isUnordered | hasReader | hasError | hasSource | takesSingles
	return []variant[int]{
		{name: "UPWalk(Seq)", traits: traits, call: func(a stageArgs[int]) stream[int] {
			return fallibleStream(cp.UPWalk(a.ctx, a.pool, asWalkTask(a.task), a.src.plain(), a.opts...))
		}},
		{name: "UPWalk(Seq2)", traits: traits | hasFallibleSource, call: func(a stageArgs[int]) stream[int] {
			return fallibleStream(cp.UPWalk(a.ctx, a.pool, asWalkTask(a.task), a.src.fallible(), a.opts...))
		}},
	}
}

type walkAddKey struct{}

// asWalkTask hands add to the task in its context, where addToWalk finds it.
func asWalkTask(task work[int]) func(context.Context, int, func(int)) (int, error) {
	if task == nil {
		return nil
	}
	return func(ctx context.Context, i int, add func(int)) (int, error) {
		return task(context.WithValue(ctx, walkAddKey{}, add), i)
	}
}

func addToWalk(ctx context.Context, items ...int) {
	add := ctx.Value(walkAddKey{}).(func(int))
	for _, item := range items {
		add(item)
	}
}

// eachShaped runs test for each variant with the wanted traits, walks included,
// on a pool and on the further venues.
func eachShaped(t *testing.T, want trait, test func(*testing.T, *trial), further ...venue) {
	eachVariantOn(t, want, test, append([]venue{onPool}, further...)...)
	eachWalkWith(t, want, test, further...)
}

// eachWalkWith is eachShaped for the walks alone.
func eachWalkWith(t *testing.T, want trait, test func(*testing.T, *trial), further ...venue) {
	for _, v := range walkVariants() {
		if !v.is(want) {
			continue
		}
		for _, where := range append([]venue{onPool}, further...) {
			runInBubble(t, v.name+"/"+where.name, func(t *testing.T) { test(t, newTrial(t, v, where)) })
		}
	}
}

// eachShapedCase is eachShaped for each case of a table.
func eachShapedCase[C any](
	t *testing.T, cases map[string]C, want trait, test func(*testing.T, *trial, C), further ...venue,
) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			eachShaped(t, want, func(t *testing.T, s *trial) { test(t, s, c) }, further...)
		})
	}
}

// A shapedCut runs a trial's stage and stops it a second after item 0 has
// started. The other items run rest. It returns when the loop is over.
type shapedCut func(size int, src stream[int], rest work[int], opts ...cp.Option) *reading

// eachShapedEnding runs test for each early ending of each variant over single items.
func eachShapedEnding(t *testing.T, want trait, test func(*testing.T, *trial, shapedCut)) {
	for _, e := range earlyEndings {
		t.Run(e.name, func(t *testing.T) {
			eachShaped(t, want|e.needs|takesSingles, func(t *testing.T, s *trial) { test(t, s, shapedCutBy(e, s)) })
		})
	}
}

func shapedCutBy(e ending, s *trial) shapedCut {
	first := e.task
	if first == nil {
		first = s.cancellingTask
	}
	return func(size int, src stream[int], rest work[int], opts ...cp.Option) *reading {
		task := onItem(0, delayed(time.Second, first), rest)
		return beginReading(s.start(s.newPool(size), src, task, opts...), e.body).wait()
	}
}

// A shapedSlice runs task on 0 to n-1 with a slice form that takes options.
type shapedSlice func(ctx context.Context, p *cp.Pool, n int, task work[int], opts ...cp.Option) ([]int, error)

var shapedSlices = map[string]shapedSlice{
	"PMapSliceErr": func(ctx context.Context, p *cp.Pool, n int, task work[int], opts ...cp.Option) ([]int, error) {
		return cp.PMapSliceErr(ctx, p, task, upTo(n), opts...)
	},
	"PRangeErr": func(ctx context.Context, p *cp.Pool, n int, task work[int], opts ...cp.Option) ([]int, error) {
		results := make([]int, n)
		err := cp.PRangeErr(ctx, p, n, func(ctx context.Context, i int) error {
			v, err := task(ctx, i)
			if err == nil {
				results[i] = v
			}
			return err
		}, opts...)
		return results, err
	},
}

// A shapedWay runs body n times as tasks of p, and waits for them. A form that
// gives its tasks no context passes the background.
type shapedWay func(p *cp.Pool, n int, body func(context.Context)) error

// shapedWays are all the ways to run tasks, with one variant of each behaviour for the stages.
var shapedWays = func() map[string]shapedWay {
	background := context.Background()
	asWork := func(body func(context.Context)) work[int] {
		return func(ctx context.Context, i int) (int, error) { body(ctx); return i, nil }
	}
	asJob := func(body func(context.Context)) jobFunc {
		return func(ctx context.Context) error { body(ctx); return nil }
	}

	ways := map[string]shapedWay{
		"PMapSlice": func(p *cp.Pool, n int, body func(context.Context)) error {
			return panicAsError(func() { cp.PMapSlice(p, asWork(body).plain(), upTo(n)) })
		},
		"PRange": func(p *cp.Pool, n int, body func(context.Context)) error {
			return panicAsError(func() { cp.PRange(p, n, asWork(body).effect()) })
		},
		"PReduce": func(p *cp.Pool, n int, body func(context.Context)) error {
			return panicAsError(func() { cp.PReduce(p, asWork(body).plain(), func(a, b int) int { return a + b }, upTo(n)) })
		},
		"Pool.Go": func(p *cp.Pool, n int, body func(context.Context)) error {
			var running sync.WaitGroup
			defer running.Wait()
			for range n {
				running.Add(1)
				if err := p.Go(func() { defer running.Done(); body(background) }); err != nil {
					running.Done()
					return err
				}
			}
			return nil
		},
		"futures": func(p *cp.Pool, n int, body func(context.Context)) (err error) {
			for range n {
				task, refusal := p.Submit(background, asJob(body))
				if refusal != nil {
					return refusal
				}
				defer func() { err = errors.Join(err, task.Wait()) }()
			}
			return nil
		},
	}
	for name, newGroup := range groupKinds {
		ways[name] = func(p *cp.Pool, n int, body func(context.Context)) error {
			group := newGroup(background, p)
			for range n {
				group.Go(asJob(body))
			}
			return group.Wait()
		}
	}
	for name, form := range shapedSlices {
		ways[name] = func(p *cp.Pool, n int, body func(context.Context)) error {
			_, err := form(background, p, n, asWork(body))
			return err
		}
	}
	stages := walkVariants()[:1]
	for _, name := range []string{
		"PMap", "UPMapErr(Seq)", "PFor2", "UPCalls", "lazy.PMapErr(Seq)", "lazy.UPMap", "PDoseq", "PDoseqErr(Seq)",
	} {
		stages = append(stages, variantNamed(name))
	}
	for _, v := range stages {
		ways[v.name] = func(p *cp.Pool, n int, body func(context.Context)) error {
			return readOnThisGoroutine(v.call(stageArgs[int]{
				ctx: background, pool: p, src: plainStream(cpiter.Range(n)), task: asWork(body),
			}))
		}
	}
	return ways
}()

// shapedNestingWays are those by which a task may wait for its own pool.
func shapedNestingWays() map[string]shapedWay {
	ways := maps.Clone(shapedWays)
	delete(ways, "Pool.Go")
	return ways
}

func readOnThisGoroutine(results stream[int]) error {
	_, err := cpiter.Collect(results.fallible())
	return err
}

// sameKey gives every item one key, and unitCost one cost.
func sameKey(int) string { return "hot" }
func unitCost(int) int64 { return 1 }

func keyModulo(keys int) func(int) int { return func(i int) int { return i % keys } }

// dealWithError is an OnError function that lets the stage go on.
func dealWithError(int, *cp.ItemError) error { return nil }

// sleepOffSlot returns a task that spends d in Sleep.
func sleepOffSlot(d time.Duration) work[int] {
	return func(ctx context.Context, i int) (int, error) { return i, cp.Sleep(ctx, d) }
}

// assertOptionPanic checks that the loop was left by a panic with errTask, which the handler got once.
func assertOptionPanic(t *testing.T, s *trial, r *reading) {
	t.Helper()
	raised, ok := r.panicked.(*cp.PanicError)
	require.True(t, ok, "want a panic with a *PanicError, got %v", r.panicked)
	assert.Same(t, errTask, raised.Value)
	assert.Equal(t, []*cp.PanicError{raised}, s.handled.all())
}

// itemsThenSourceError is a source of 0 to n-1, and then errSource.
func itemsThenSourceError(n int) stream[int] {
	return fallibleStream(func(yield func(int, error) bool) {
		for i := range n {
			if !yield(i, nil) {
				return
			}
		}
		yield(0, errSource)
	})
}

package claypoole_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// A scaleShape builds something n wide, long or deep, takes it to its end, and
// gives the number of units that came out right.
type scaleShape func(n int) int

// scaleShapes should each cost the same for a unit, whatever n is. Tasks yield
// the processor, so that a waiter which is woken for nothing gets to run, and costs.
var scaleShapes = map[string]scaleShape{
	"tasks with a subpool each": func(n int) int {
		p := cp.NewPool(cp.Unlimited)
		return waitingTogether(p, n, func(arrive, hold func()) bool {
			return len(slices.Collect(cp.PMap(p.NewSubpool(1), func(i int) int {
				if i == 0 {
					arrive()
					hold()
				}
				runtime.Gosched()
				return i
			}, cpiter.Range(4)))) == 4
		})
	},
	"tasks waiting on one subpool": func(n int) int {
		p := cp.NewPool(n)
		shared := p.NewSubpool(1)
		return waitingTogether(p, n, func(arrive, hold func()) bool {
			task, err := shared.Submit(context.Background(), func(context.Context) error {
				hold()
				runtime.Gosched()
				return nil
			})
			arrive()
			return err == nil && task.Wait() == nil
		})
	},
	"tasks waiting on one subpool whose tasks use the parent": func(n int) int {
		p := cp.NewPool(n)
		shared := p.NewSubpool(1)
		return waitingTogether(p, n, func(arrive, hold func()) bool {
			task, err := shared.Submit(context.Background(), func(ctx context.Context) error {
				hold()
				return submitAndWait(ctx, p, succeedingJob)
			})
			arrive()
			return err == nil && task.Wait() == nil
		})
	},
	"subpools with no queue": func(n int) int {
		p := cp.NewPool(cp.Unlimited)
		return blockedSubmitters(p, n, fullSubpool(p), nil)
	},
	"Shutdown with blocked submitters": func(n int) int {
		p := cp.NewPool(1, cp.WithQueueSize(0))
		return blockedSubmitters(p, n, func(held func()) *cp.Pool {
			_ = p.TryGo(held)
			return p
		}, cp.ErrPoolStopped)
	},
	"Shutdown with a blocked submitter on each subpool": func(n int) int {
		p := cp.NewPool(cp.Unlimited)
		return blockedSubmitters(p, n, fullSubpool(p), cp.ErrPoolStopped)
	},
	"Shutdown with waiting futures": func(n int) int {
		p := cp.NewPool(1)
		_ = p.Go(func() { <-p.Context().Done() })
		tasks := make([]*cp.Task, n)
		for i := range tasks {
			tasks[i], _ = p.WithPriority(-i).Submit(context.Background(), succeedingJob)
		}
		_ = p.Shutdown(endedContext())
		<-p.Stop()
		return len(slices.DeleteFunc(tasks, func(task *cp.Task) bool { return !errors.Is(task.Wait(), cp.ErrPoolStopped) }))
	},
	"nested stages":  nestedContexts("PDoseqErr(Seq)"),
	"nested futures": nestedContexts("Submit"),
	"nested groups":  nestedContexts("Group"),
	"nested slices":  nestedContexts("PRangeErr"),
	"futures nested in Blocking": func(n int) (depth int) {
		p := cp.NewPool(1)
		var descend func(context.Context) error
		descend = func(ctx context.Context) error {
			if depth++; depth == n {
				return nil
			}
			return cp.Blocking(ctx, func() error { return submitAndWait(context.Background(), p, descend) })
		}
		_ = inTask(p, func() error { return submitAndWait(context.Background(), p, descend) })
		return depth
	},
	"waiters for a task in Blocking": func(n int) int {
		p, all := cp.NewPool(n), make(chan struct{})
		task, _ := p.Submit(context.Background(), func(ctx context.Context) error {
			return cp.Blocking(ctx, func() error {
				<-all
				return submitAndWait(ctx, p, succeedingJob)
			})
		})
		release := sync.OnceFunc(func() { close(all) })
		var arrived atomic.Int64
		return waitingTogether(p, n, func(arrive, _ func()) bool {
			if arrive(); arrived.Add(1) == int64(n) {
				release()
			}
			return task.Wait() == nil
		})
	},
	"sleeping futures of one task":  sleepingFutures(func(p *cp.Pool) *cp.Pool { return p }),
	"sleeping futures on a subpool": sleepingFutures(func(p *cp.Pool) *cp.Pool { return p.NewSubpool(1) }),
	"nested subpools": func(n int) (depth int) {
		var descend func(p *cp.Pool)
		descend = func(p *cp.Pool) {
			if depth < n {
				depth++
				cp.PRange(p, 1, func(int) { descend(p.NewSubpool(1)) })
			}
		}
		descend(cp.NewPool(1))
		return depth
	},
	"stages in a task": func(n int) (right int) {
		p := cp.NewPool(1)
		_ = inTask(p, func() error {
			stages := make([]iter.Seq[int], n)
			for i := range stages {
				stages[i] = cp.PMap(p, itself, cpiter.Range(3))
			}
			for _, results := range slices.Backward(stages) {
				if slices.Equal(upTo(3), slices.Collect(results)) {
					right++
				}
			}
			return nil
		})
		return right
	},
	"a chain in a task": func(n int) (last int) {
		p := cp.NewPool(1)
		_ = inTask(p, func() error {
			last = slices.Collect(chainOfIncrements(p, n, cpiter.Range(3)))[0]
			return nil
		})
		return last
	},
	"a chain that is stopped": func(n int) int {
		queue := make(chan int, 1)
		queue <- 0
		return slices.Collect(cpiter.Take(chainOfIncrements(cp.NewPool(2), n, cpiter.FromChan(queue)), 1))[0]
	},
	"rounds of a group": func(n int) (right int) {
		group := cp.NewResultGroup[int](context.Background(), cp.NewPool(2))
		for i := range n {
			group.Go(func(context.Context) (int, error) { return i, nil })
			if results, err := group.Wait(); err == nil && slices.Equal([]int{i}, results) {
				right++
			}
		}
		return right
	},
}

// smallerSizes are for the shapes that are too slow at the benchmark's usual sizes.
var smallerSizes = map[string][]int{"nested subpools": {100, 1000}}

// waitingTogether runs n tasks on p, and counts those that return true. Each
// calls arrive once, and hold returns when all have.
func waitingTogether(p *cp.Pool, n int, task func(arrive, hold func()) bool) int {
	var right atomic.Int64
	var started, arrived sync.WaitGroup
	started.Add(n)
	arrived.Add(n)
	for range n {
		_ = p.Go(func() {
			started.Done()
			started.Wait() // or the work of one could take the slot of another
			if task(arrived.Done, arrived.Wait) {
				right.Add(1)
			}
		})
	}
	p.StopAndWait()
	return int(right.Load())
}

// A fullTarget gives a pool with no queue, whose slots are taken by held.
type fullTarget func(held func()) *cp.Pool

func fullSubpool(parent *cp.Pool) fullTarget {
	return func(held func()) *cp.Pool {
		sub := parent.NewSubpool(1, cp.WithQueueSize(0))
		_ = sub.Go(held)
		return sub
	}
}

// blockedSubmitters has n goroutines submit to a full target each, and then frees the
// slots. If they are to be refused, it shuts p down first. It counts those that got want.
func blockedSubmitters(p *cp.Pool, n int, target fullTarget, want error) int {
	var right atomic.Int64
	var begun, returned sync.WaitGroup
	gate := make(chan struct{})
	begun.Add(n)
	returned.Add(n)
	for range n {
		full := target(func() { <-gate })
		go func() {
			defer returned.Done()
			begun.Done()
			if errors.Is(full.Go(runtime.Gosched), want) {
				right.Add(1)
			}
		}()
	}
	begun.Wait()
	if want != nil {
		_ = p.Shutdown(endedContext())
	}
	close(gate)
	returned.Wait()
	p.StopAndWait()
	return int(right.Load())
}

// nestedContexts nests n calls of a form, each under the context of the last, and
// cancels them from the deepest. It counts the calls that then fail.
func nestedContexts(form string) scaleShape {
	return func(n int) int {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		p, call := cp.NewPool(2), callForms[form]
		var failed atomic.Int64
		var descend func(ctx context.Context, depth int) error
		descend = func(ctx context.Context, depth int) error {
			if done := ctx.Done(); depth == n {
				cancel()
				<-done
				return ctx.Err()
			}
			err := call(ctx, p, 1, func(ctx context.Context, i int) (int, error) { return i, descend(ctx, depth+1) })
			if errors.Is(err, context.Canceled) {
				failed.Add(1)
			}
			return err
		}
		_ = descend(ctx, 0)
		return int(failed.Load())
	}
}

// chainOfIncrements adds n to each item, in n stages.
func chainOfIncrements(p *cp.Pool, n int, seq iter.Seq[int]) iter.Seq[int] {
	for range n {
		seq = cp.PMap(p, func(i int) int { return i + 1 }, seq)
	}
	return seq
}

func TestScaleShapesGiveTheRightResult(t *testing.T) {
	const n = 200
	eachRealCase(t, scaleShapes, func(t *testing.T, shape scaleShape) {
		right := make(chan int, 1)
		go func() { right <- shape(n) }()
		assert.Equal(t, n, received(t, right))
	})
}

// BenchmarkScale shows a cost that grows faster than the work as a rise in
// ns/unit from the smaller size to the larger.
func BenchmarkScale(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(scaleShapes)) {
		sizes, smaller := smallerSizes[name]
		if !smaller {
			sizes = []int{1000, 10_000}
		}
		for _, n := range sizes {
			b.Run(fmt.Sprintf("%s/n=%d", name, n), func(b *testing.B) {
				for b.Loop() {
					if right := scaleShapes[name](n); right != n {
						b.Fatalf("%d of %d came out right", right, n)
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/unit")
			})
		}
	}
}

// sleepingFutures has one task wait in turn for futures that are all in Blocking.
func sleepingFutures(on func(*cp.Pool) *cp.Pool) scaleShape {
	return func(n int) (right int) {
		p := cp.NewPool(1)
		target := on(p)
		_ = inTask(p, func() error {
			tasks, turns := make([]*cp.Task, n), make([]chan struct{}, n)
			for i := range tasks {
				turns[i] = make(chan struct{})
				tasks[i], _ = target.Submit(context.Background(), func(ctx context.Context) error {
					return cp.Blocking(ctx, func() error {
						<-turns[i]
						return nil
					})
				})
			}
			for i, task := range tasks {
				if _ = p.Go(func() { close(turns[i]) }); task.Wait() == nil {
					right++
				}
			}
			return nil
		})
		return right
	}
}

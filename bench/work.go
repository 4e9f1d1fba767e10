package main

import (
	"iter"
	"math"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	cpiter "github.com/claypoole/claypoole/iter"
)

// A load is the work of a map, in a form that every library can be given.
type load[T, R any] struct {
	source func(n int) iter.Seq[T]
	task   func(T) R
	digest func(R) int // folds a result into the checksum
}

func ints(task func(int) int) load[int, int] { return load[int, int]{cpiter.Range, task, same} }

func same(i int) int    { return i }
func trivial(i int) int { return 2*i + 1 }

// inOrder folds v into a checksum that depends on the order.
func inOrder(sum, v int) int { return 31*sum + v }

//go:noinline
func churn(x uint64, rounds int) uint64 {
	for range rounds {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
	}
	return x
}

// churnRate is the rounds of churn that this machine does in a nanosecond.
var churnRate = sync.OnceValue(func() float64 {
	const rounds = 1 << 20
	best := time.Hour
	for range 20 {
		start := time.Now()
		runtime.KeepAlive(churn(1, rounds))
		best = min(best, time.Since(start))
	}
	return rounds / float64(best)
})

// busy returns a task that computes for about d.
func busy(d time.Duration) func(int) int {
	rounds := int(churnRate() * float64(d))
	return func(i int) int { return int(churn(uint64(i)+1, rounds) >> 40) }
}

// latency returns item i's own draw from a log-normal distribution with σ = 1.
func latency(i int, median time.Duration) time.Duration {
	draw := rand.New(rand.NewPCG(1, uint64(i))).NormFloat64()
	return time.Duration(float64(median) * math.Exp(draw))
}

func longTailed(i int) int {
	time.Sleep(latency(i, 4*time.Millisecond))
	return i
}

// deep uses about 32 KiB of stack.
func deep(i int) int { return descend(i, 100) }

//go:noinline
func descend(i, depth int) int {
	var frame [40]int
	frame[i%len(frame)] = i
	if depth == 0 {
		return frame[0]
	}
	return descend(i+1, depth-1) + frame[depth%len(frame)]
}

// effects turns a way to run n side effects into a job. Every 64th leaves a trace,
// since a shared counter for all would cost more than the libraries do.
func effects(run func(n int, effect func(int))) job {
	return func(n int) int {
		var sum atomic.Int64
		run(n, func(i int) {
			if i%64 == 0 {
				sum.Add(int64(i) + 1)
			}
		})
		return int(sum.Load())
	}
}

// calls makes a job's unit a whole call of j on this many items.
func calls(items int, j job) job {
	return func(n int) (sum int) {
		for range n {
			sum += j(items)
		}
		return sum
	}
}

// spread shares a job's units among goroutines.
func spread(goroutines int, j job) job {
	return func(n int) int {
		var (
			sum atomic.Int64
			wg  sync.WaitGroup
		)
		for range goroutines {
			wg.Go(func() { sum.Add(int64(j(n / goroutines))) })
		}
		wg.Wait()
		return int(sum.Load())
	}
}

// each applies wrap to the peers' jobs.
func each(peers []contender, wrap func(job) job) []contender {
	wrapped := make([]contender, len(peers))
	for i, c := range peers {
		wrapped[i] = contender{c.name, wrap(c.run)}
	}
	return wrapped
}

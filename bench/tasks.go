package main

import (
	"math"
	"math/rand/v2"
	"runtime"
	"sync"
	"time"
)

func same(i int) int    { return i }
func trivial(i int) int { return 2*i + 1 }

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

package main

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"time"
)

// reportCrossing measures how long a write takes to reach another core, now and when
// its result is called, and prints both. On a virtual machine this can change
// fivefold from one minute to the next, and tasks of about a microsecond feel it.
func reportCrossing() (finish func()) {
	if min(runtime.GOMAXPROCS(0), runtime.NumCPU()) < 2 {
		return func() {}
	}
	before := crossing()
	return func() {
		fmt.Printf("\nA write crossed cores in %v before this run, and in %v after it.\n", before, crossing())
	}
}

func crossing() time.Duration {
	const turns = 200_000
	var turn atomic.Int64
	play := func(first int64) {
		for mine := first; mine < turns; mine += 2 {
			for turn.Load() != mine { //nolint:revive // a spin
			}
			turn.Store(mine + 1)
		}
	}
	go play(1)
	start := time.Now()
	play(0)
	return time.Since(start) / turns
}

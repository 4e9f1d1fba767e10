package main

import (
	"cmp"
	"fmt"
	"log"
	"runtime"
	"slices"
	"time"
)

// A job does n units of work, and returns a checksum that all in its row agree on.
type job func(n int) int

type contender struct {
	name string
	run  job
}

// A row is one piece of work, done by this library and by its peers.
type row struct {
	name   string
	n      int
	target float64 // the least ratio wanted; 0 if there is none
	procs  int     // GOMAXPROCS; 0 leaves it alone
	ours   job
	peers  []contender
	// cost is what is measured, if it is not the time on the clock.
	cost func() time.Duration
}

// A result is a contender's median, for each unit of work.
type result struct {
	name          string
	nanos, allocs float64
}

var epoch = time.Now()

// measure times the contenders in turn, round after round, so that a noisy moment
// falls on all alike. The first result is this library's.
func (r row) measure(rounds int) []result {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(r.procs))
	cost := r.cost
	if cost == nil {
		cost = func() time.Duration { return time.Since(epoch) }
	}
	all := append([]contender{{"claypoole", r.ours}}, r.peers...)
	samples := make([][]result, len(all))
	var want int
	for range rounds {
		for i, c := range all {
			var before, after runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&before)
			start := cost()
			got := c.run(r.n)
			spent := cost() - start
			runtime.ReadMemStats(&after)
			if i == 0 {
				want = got
			} else if got != want {
				log.Fatalf("%s: %s has the checksum %d, and claypoole %d", r.name, c.name, got, want)
			}
			n := float64(r.n)
			samples[i] = append(samples[i], result{c.name, float64(spent) / n, float64(after.Mallocs-before.Mallocs) / n})
		}
	}
	medians := make([]result, len(all))
	for i, s := range samples {
		slices.SortFunc(s, faster)
		medians[i] = s[len(s)/2]
	}
	return medians
}

func faster(a, b result) int { return cmp.Compare(a.nanos, b.nanos) }

// report measures the row, and returns its line of the table.
func (r row) report(rounds int) string {
	results := r.measure(rounds)
	ours := results[0]
	line := fmt.Sprintf("| %s | %s | %.2f |", r.name, duration(ours.nanos), ours.allocs)
	if len(r.peers) == 0 {
		return line + " | | | |"
	}
	best := slices.MinFunc(results[1:], faster)
	ratio, target := best.nanos/ours.nanos, ""
	if r.target > 0 {
		target = fmt.Sprintf("%g×", r.target)
	}
	if ratio < r.target {
		target += " **missed**"
	}
	return fmt.Sprintf("%s %s | %s | %.2f× | %s |", line, best.name, duration(best.nanos), ratio, target)
}

func duration(nanos float64) string {
	switch {
	case nanos < 10:
		return fmt.Sprintf("%.1f ns", nanos)
	case nanos < 1e4:
		return fmt.Sprintf("%.0f ns", nanos)
	case nanos < 1e7:
		return fmt.Sprintf("%.1f µs", nanos/1e3)
	}
	return fmt.Sprintf("%.1f ms", nanos/1e6)
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

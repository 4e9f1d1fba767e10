package main

import (
	"fmt"
	"runtime"
	"slices"
	"time"
)

// A job does n units of work, and returns a checksum of its results.
type job func(n int) int

type contender struct {
	name string
	run  job
}

// A race is one piece of work, done by this library and by its peers.
type race struct {
	n     int
	want  job // does the work serially; every contender must give its checksum
	ours  job
	also  []contender // other ways to do the work with this library
	peers []contender

	// The least ratios wanted of ours, on the clock and in CPU time; 0 if there is none.
	target, cpuTarget float64

	showCPU bool // print the CPU time even though it has no target

	// long halves the rounds, and times only once a peer that takes more than twice
	// as long as the fastest. It is for work that is slow and varies little.
	long bool
}

// A result is what one unit of work cost a contender. Times are in nanoseconds.
type result struct {
	name              string
	wall, cpu, allocs float64
}

func wallOf(r result) float64 { return r.wall }
func cpuOf(r result) float64  { return r.cpu }

// measure times the contenders in turn, round after round, so that a noisy moment
// falls on all alike. It returns their medians: ours and then also, and the peers.
func (r race) measure(s settings) (ours, peers []result, err error) {
	all := append([]contender{{"claypoole", r.ours}}, r.also...)
	firstPeer := len(all)
	if !s.alone {
		all = append(all, r.peers...)
	}
	if r.long {
		s = s.halved()
	}
	want := r.want(r.n)
	samples := make([][]result, len(all))
	for round := range s.rounds {
		for i, c := range all {
			if r.long && round > 0 && i >= firstPeer && outrun(samples[i], samples[firstPeer:]) {
				continue
			}
			sample, err := c.sample(r.n, want, s.sample)
			if err != nil {
				return nil, nil, err
			}
			samples[i] = append(samples[i], sample)
		}
	}
	medians := make([]result, len(all))
	for i := range all {
		medians[i] = medianResult(samples[i])
	}
	return medians[:firstPeer], medians[firstPeer:], nil
}

func (s settings) halved() settings {
	s.rounds = max(1, s.rounds/2)
	return s
}

// outrun reports whether one of the others took under half the time in the first round.
func outrun(samples []result, others [][]result) bool {
	return slices.ContainsFunc(others, func(o []result) bool { return 2*o[0].wall < samples[0].wall })
}

// sample repeats the job for at least the given time, since the system counts CPU
// time too coarsely for a run of a few milliseconds.
func (c contender) sample(n, want int, least time.Duration) (result, error) {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	start, startCPU, units := time.Now(), cpuTime(), 0.0
	for units == 0 || time.Since(start) < least {
		if got := c.run(n); got != want {
			return result{}, fmt.Errorf("%s gave the checksum %d, and a plain loop %d", c.name, got, want)
		}
		units += float64(n)
	}
	wall, cpu := time.Since(start), cpuTime()-startCPU
	runtime.ReadMemStats(&after)
	return result{c.name, float64(wall) / units, float64(cpu) / units, float64(after.Mallocs-before.Mallocs) / units}, nil
}

func medianResult(samples []result) result {
	median := func(of func(result) float64) float64 {
		values := make([]float64, len(samples))
		for i, s := range samples {
			values[i] = of(s)
		}
		slices.Sort(values)
		return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}
	return result{samples[0].name, median(wallOf), median(cpuOf), median(func(r result) float64 { return r.allocs })}
}

// wrap returns the race with f applied to each of its jobs.
func (r race) wrap(f func(job) job) race {
	each := func(all []contender) (wrapped []contender) {
		for _, c := range all {
			wrapped = append(wrapped, contender{c.name, f(c.run)})
		}
		return wrapped
	}
	r.want, r.ours, r.also, r.peers = f(r.want), f(r.ours), each(r.also), each(r.peers)
	return r
}

// wholeCalls turns a race on a few items into one whose unit is the whole call.
func (r race) wholeCalls() race {
	items := r.n
	r.n = 500
	return r.wrap(func(j job) job {
		return func(n int) (sum int) {
			for range n {
				sum += j(items)
			}
			return sum
		}
	})
}

func (r race) aiming(target float64) race {
	r.target = target
	return r
}

package main

import (
	"fmt"
	"runtime"
	"time"

	cp "github.com/claypoole/claypoole"
)

// coreRows time three uses of a pool with a slot for each core, at GOMAXPROCS 1, 2, 4
// and so on up to most.
func coreRows(most int) (rows []row) {
	const stages = 16
	for _, length := range []time.Duration{100 * time.Nanosecond, time.Microsecond, 20 * time.Microsecond} {
		// The input grows with the cores, so that a run stays long beside its start and end.
		items := func(cores int) int { return cores * int(20*time.Millisecond/(length+500)) }
		name := func(use string) string { return fmt.Sprintf("cores/%s/%dns", use, length) }
		rows = append(rows,
			coreRow(name("one-stage"), most, func(cores int) race {
				return ints(busy(length)).orderedRace(cores, items(cores))
			}),
			// The peers cannot share a limit, so each of their stages has its own.
			coreRow(name("16-stages"), most, func(cores int) race {
				l := ints(busy(length))
				r := l.orderedRace(cores, items(cores)/stages*stages)
				r.ours = l.stageOn(cp.NewPool(cores))
				return r.wrap(spread(stages))
			}),
			coreRow(name("slice"), most, func(cores int) race {
				return intSlice(busy(length), items(cores)).race(cores, items(cores))
			}),
		)
	}
	return rows
}

// coreRow has a line for each number of cores, with the items done in a second and the
// gain over one core.
func coreRow(name string, most int, build func(cores int) race) row {
	return row{name, func(s settings) (lines []line, err error) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
		var onOne float64
		for _, cores := range coreCounts(most) {
			runtime.GOMAXPROCS(cores)
			ours, peers, err := build(cores).measure(s)
			if err != nil {
				return nil, err
			}
			wall := ours[0].wall
			if cores == 1 {
				onOne = wall
			}
			detail := fmt.Sprintf("on %d: %.3f M/s, %.2f×", cores, 1e3/wall, onOne/wall)
			lines = append(lines, compare(detail, ours[0], peers, wallOf, 0))
		}
		return lines, nil
	}}
}

func coreCounts(most int) (counts []int) {
	for cores := 1; cores < most; cores *= 2 {
		counts = append(counts, cores)
	}
	return append(counts, most)
}

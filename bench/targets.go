package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	cp "github.com/claypoole/claypoole"
	"github.com/claypoole/claypoole/lazy"
)

const (
	many = 100_000 // trivial tasks in one run

	noSlower = 1
	level    = 0.97 // the target where a tie is expected, less the noise
)

// targetRows hold the ratios that this library sets out to reach, the rows that put
// those in context, and the whole jobs. A pool has 8 slots unless the name says otherwise.
func targetRows() []row {
	return slices.Concat(orderedRows(), unorderedRows(), sliceRows(), poolRows(), optionRows(), []row{
		timed("zip/sources", func() race { return zipRace(many).aiming(noSlower) }),
		timed("zip/stages", func() race { return zipStagesRace(many).aiming(noSlower) }),
		echoRow("echo/trivial", func() func(int) int { return trivial }),
		echoRow("echo/100us", func() func(int) int { return busy(100 * time.Microsecond) }),
	}, flatRows(), []row{
		timed("job/hash-tree", hashRace),
		timed("job/json-lines", jsonRace),
		timed("job/quicksort", sortRace),
	})
}

// ratios are the targets for pools of 2, 8 and 64.
type ratios [3]float64

// bySize returns a row for each of those sizes.
func bySize(name string, wall, cpu ratios, build func(size int) race) (rows []row) {
	for i, size := range []int{2, 8, 64} {
		rows = append(rows, timed(fmt.Sprintf("%s/pool-%d", name, size), func() race {
			r := build(size)
			r.target, r.cpuTarget = wall[i], cpu[i]
			return r
		}))
	}
	return rows
}

func orderedRows() []row {
	ctx, light := context.Background(), ints(trivial)
	rows := slices.Concat(
		bySize("pmap/trivial", ratios{2.4, 5, 9}, ratios{2, 4, 8}, func(size int) race {
			return light.orderedRaceOf(cp.PMap, size, many)
		}),
		bySize("pmaperr/trivial", ratios{2.4, 5, 9}, ratios{2, 4, 8}, func(size int) race {
			r := light.orderedRace(size, many)
			r.ours = light.stageErr(ctx, cp.PMapErr, size)
			return r
		}),
		bySize("pmap/1us", ratios{1.5, 2, 1.5}, ratios{}, func(size int) race {
			return ints(busy(time.Microsecond)).orderedRaceOf(cp.PMap, size, many/4)
		}),
		bySize("pmap/20us", ratios{0.92, 0.96, 0.96}, ratios{}, func(size int) race {
			return streamLimitRace(busy(20*time.Microsecond), size, 5000*runtime.GOMAXPROCS(0))
		}),
		bySize("lazy/trivial", ratios{1.2, 2.5, 6}, ratios{}, func(size int) race {
			return light.orderedRaceOf(lazy.PMap, size, many)
		}),
	)
	for _, items := range []int{1, 3, 9} {
		rows = append(rows, timed(fmt.Sprintf("pmap/call-of-%d/pool-4", items), func() race {
			return light.orderedRace(4, items).wholeCalls().aiming(noSlower)
		}))
	}
	return append(rows,
		timed("pmap/sleeps/pool-16", func() race {
			r := ints(longTailed).orderedRaceOf(cp.PMap, 16, 1100)
			r.want, r.long = ints(same).plainLoop, true
			return r.aiming(level)
		}),
		timed("chain/a-pool-each", func() race {
			return chainRace(func() *cp.Pool { return cp.NewPool(8) }).aiming(5)
		}),
		timed("chain/one-pool", func() race {
			p := cp.NewPool(8)
			return chainRace(func() *cp.Pool { return p }).aiming(5)
		}),
		timed("two-stages/pool-64", func() race { return sharingRace(64).aiming(0.85) }),
	)
}

func unorderedRows() []row {
	light := ints(trivial)
	return slices.Concat(
		bySize("upmap/trivial", ratios{2, 5, 8}, ratios{}, func(size int) race { return light.unorderedRace(size, many) }),
		bySize("upmap/far-ahead", ratios{}, ratios{}, func(size int) race { return light.unorderedFarAheadRace(size, many) }),
		bySize("pdoseq/trivial", ratios{1.3, 2.5, 5}, ratios{}, func(size int) race { return forEachRace(size, many) }),
		bySize("pdoseq/far-ahead", ratios{}, ratios{}, func(size int) race { return forEachFarAheadRace(size, many) }),
	)
}

func sliceRows() []row {
	cores := runtime.GOMAXPROCS(0)
	return []row{
		timed("slice/trivial", func() race { return intSlice(trivial, million).race(8, million).aiming(3) }),
		timed("slice/trivial-limit", func() race { return intSlice(trivial, million).limitRace(8, million) }),
		timed("slice/80ns", func() race { return intSlice(busy(80), million).limitRace(8, million).aiming(0.85) }),
		timed("slice/call-of-10", func() race { return intSlice(trivial, 10).race(8, 10).wholeCalls().aiming(2) }),
		// A goroutine for each core is the default of conc and juniper, and makes a small call cheaper.
		timed("slice/call-of-10/pool-cores", func() race { return intSlice(trivial, 10).race(cores, 10).wholeCalls() }),
		timed("tree/futures", func() race { return treeRace(futureTree).aiming(noSlower) }),
		timed("tree/prange", func() race { return treeRace(rangeTree).aiming(noSlower) }),
	}
}

func poolRows() []row {
	ctx := context.Background()
	return []row{
		timed("pool/go", func() race { return goRace(many).aiming(1.5) }),
		timed("pool/group", func() race { return groupRace(ctx, many).aiming(2.5) }),
		timed("pool/submit-1", func() race { return futureRace(ctx, 1, many/10).aiming(1.3) }),
		timed("pool/submit-100000", func() race { return futureRace(ctx, many, many).aiming(2) }),
	}
}

func optionRows() []row {
	costing := func(name string, option func() cp.Option) row {
		return timed("option/"+name, func() race { return optionRace(option).aiming(0.5) })
	}
	return []row{
		costing("limitby", limitByKeys),
		costing("budget", roomyBudget),
		costing("meter", newMeter),
		timed("skewed-keys/1ms", func() race { return skewedRace(1500, time.Millisecond) }),
		timed("skewed-keys/trivial", func() race { return skewedRace(many, 0) }),
	}
}

func limitByKeys() cp.Option { return cp.LimitBy(func(i int) int { return i % keyCount }, 1) }
func roomyBudget() cp.Option { return cp.WithBudget(1<<20, func(int) int64 { return 64 }) }
func newMeter() cp.Option    { return cp.WithMeter(new(cp.Meter)) }

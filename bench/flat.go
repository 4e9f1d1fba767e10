package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
	"github.com/claypoole/claypoole/lazy"
)

const (
	million = 1_000_000

	maxAllocs = 0.05 // for each item
	// The next two say what counts as the same time and heap at ten times the items.
	flatTime      = 0.9
	maxHeapGrowth = 256 << 10 // bytes
)

// A form passes each item of in to effect.
type form func(p *cp.Pool, in []int, effect func(int))

// flatRows check that a long input costs no more for each item than a shorter one.
// The slice forms have results of no size, so that any heap in use is the library's.
func flatRows() []row {
	ctx := context.Background()
	stream := func(pmap mapFunc[int, int]) form {
		return func(p *cp.Pool, in []int, effect func(int)) {
			count(pmap(p, func(i int) int { effect(i); return i }, slices.Values(in)))
		}
	}
	nothing := func(effect func(int)) func(int) struct{} {
		return func(i int) struct{} { effect(i); return struct{}{} }
	}
	return []row{
		flatRow("PMap", stream(cp.PMap)),
		flatRow("UPMap", stream(cp.UPMap)),
		flatRow("lazy.PMap", stream(lazy.PMap)),
		flatRow("LimitBy-distinct-keys", func(p *cp.Pool, in []int, effect func(int)) {
			count(cp.PMap(p, func(i int) int { effect(in[i]); return i }, cpiter.Range(len(in)), cp.LimitBy(same, 1)))
		}),
		flatRow("PMapErr", func(p *cp.Pool, in []int, effect func(int)) {
			task := withContext(func(i int) int { effect(i); return i })
			ints(same).sumErr(cp.PMapErr(ctx, p, task, slices.Values(in)))
		}),
		flatRow("PDoseq", func(p *cp.Pool, in []int, effect func(int)) { cp.PDoseq(p, slices.Values(in), effect) }),
		flatRow("PMapSlice", func(p *cp.Pool, in []int, effect func(int)) { cp.PMapSlice(p, nothing(effect), in) }),
		flatRow("PMapSliceErr", func(p *cp.Pool, in []int, effect func(int)) {
			must(cp.PMapSliceErr(ctx, p, withContext(nothing(effect)), in))
		}),
		flatRow("PRange", func(p *cp.Pool, in []int, effect func(int)) {
			cp.PRange(p, len(in), func(i int) { effect(in[i]) })
		}),
		flatRow("PRangeErr", func(p *cp.Pool, in []int, effect func(int)) {
			check(cp.PRangeErr(ctx, p, len(in), func(_ context.Context, i int) error { effect(in[i]); return nil }))
		}),
		flatRow("PReduce", func(p *cp.Pool, in []int, effect func(int)) {
			cp.PReduce(p, func(i int) int { effect(i); return i }, add, in)
		}),
	}
}

func flatRow(name string, f form) row {
	return row{"flat/" + name, func(s settings) ([]line, error) {
		p, in := cp.NewPool(8), slices.Repeat(slices.Collect(cpiter.Range(million)), 10)
		// Short runs take the tenths of the input in turn, so that the processor's
		// caches do not favour them.
		turn := 0
		run := contender{name, effects(func(n int, effect func(int)) {
			turn++
			f(p, in[turn*n%len(in):][:n], effect)
		})}
		samples := map[int][]result{}
		for range s.halved().rounds {
			for _, n := range []int{million, 10 * million} {
				sample, err := run.sample(n, n/million*plainEffects(million), s.sample)
				if err != nil {
					return nil, err
				}
				samples[n] = append(samples[n], sample)
			}
		}
		short, long := medianResult(samples[million]), medianResult(samples[10*million])
		short.name = "itself at 10⁶"
		allocs := max(short.allocs, long.allocs)
		shortHeap, longHeap := heapInUse(f, p, in[:million]), heapInUse(f, p, in)
		return []line{
			{detail: "allocations", ours: fmt.Sprintf("%.4f", allocs), target: fmt.Sprint("< ", maxAllocs), met: allocs < maxAllocs},
			compare("time at 10⁷", long, []result{short}, wallOf, flatTime),
			{
				detail: "heap at 10⁷", ours: kibibytes(longHeap), peer: short.name, theirs: kibibytes(shortHeap),
				target: "≤ +" + kibibytes(maxHeapGrowth), met: longHeap-shortHeap <= maxHeapGrowth,
			},
		}, nil
	}}
}

// heapInUse returns the most that f keeps alive, looking four times in each million items.
func heapInUse(f form, p *cp.Pool, in []int) (most int64) {
	var mu sync.Mutex
	before, step := liveHeap(), million/4
	f(p, in, func(i int) {
		if i%step == step-1 {
			mu.Lock()
			defer mu.Unlock()
			defer p.Pause()() // or the garbage of other tasks would count as live
			most = max(most, liveHeap()-before)
		}
	})
	runtime.KeepAlive(in) // it is part of before
	return most
}

func liveHeap() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func kibibytes(bytes int64) string { return fmt.Sprintf("%d KiB", bytes>>10) }

// Package headroom bounds the memory of items that pile up.
//
// It never looks at an item, which other goroutines may be writing to. All that the
// process has allocated while the items were made is a bound on their size, and so is
// the heap's size.
package headroom

import (
	"math"
	"runtime/metrics"
)

const (
	pileLimit = 64 << 20
	hugeLimit = 320 << 20 // the collector lets the heap grow to twice as much
)

// Buffer returns the default buffer of a stage on a pool of this size.
func Buffer(size int, perSlot int64) int64 {
	if size == math.MaxInt {
		return 200
	}
	return perSlot * Count(size)
}

// Count returns n, lowered to where no stream gets, so that sums and small multiples
// of it cannot overflow.
func Count(n int) int64 { return min(int64(n), 1<<56) }

// Most returns how many items may pile up beyond a buffer, however small they are.
func Most(buffer int64) int64 { return max(256, 8*buffer) }

// Fit returns how many items of this size may pile up behind a slow one.
func Fit(size int64) int64 { return pileLimit / size }

// Least returns the backlog that a stage has whatever its reader does. That is the buffer's size,
// unless twice as many items of this size would be too much.
func Least(buffer, size int64) int64 { return min(max(0, hugeLimit/size-buffer), buffer) }

// A Gauge estimates the size of an item. Its zero value is ready, and its owner guards it.
type Gauge struct {
	older, newer reading
	samples      [2]metrics.Sample // would be allocated for each reading otherwise
}

type reading struct {
	items int64
	bytes uint64
}

// Size returns a bound on the size of an item, given how many have been made so far and how
// many of those are still held. The first call only takes a baseline. A call costs about half
// a microsecond.
func (g *Gauge) Size(made, held int64) int64 {
	g.samples[0].Name, g.samples[1].Name = "/gc/heap/allocs:bytes", "/memory/classes/heap/objects:bytes"
	metrics.Read(g.samples[:])
	now, heap := reading{made, g.samples[0].Value.Uint64()}, g.samples[1].Value.Uint64()
	if g.newer.bytes == 0 {
		g.older, g.newer = now, now
	}
	// The older reading spans the held items, and the newer shows a sudden growth.
	size := max(now.perItemSince(g.older), now.perItemSince(g.newer))
	if made-g.newer.items >= held {
		g.older, g.newer = g.newer, now
	}
	return int64(max(1, min(size, heap/uint64(max(1, held)))))
}

func (r reading) perItemSince(before reading) uint64 {
	return (r.bytes - before.bytes) / uint64(max(1, r.items-before.items))
}

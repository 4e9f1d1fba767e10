// Package headroom bounds the memory of items that pile up.
//
// It never looks at an item, which other goroutines may be writing to. All that the
// process has allocated while the items were made is a bound on their size.
package headroom

import (
	"math"
	"runtime/metrics"
)

const limit = 64 << 20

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

// A Gauge estimates the size of an item. Its zero value is ready, and its owner guards it.
type Gauge struct {
	older, newer reading
	sample       [1]metrics.Sample // would be allocated for each reading otherwise
}

type reading struct {
	items int64
	bytes uint64
}

// Fit returns how many items fit in the limit, given how many have been made so far
// and how many of those are still held. The first call only takes a baseline. A call
// costs about half a microsecond.
func (g *Gauge) Fit(made, held int64) int64 {
	g.sample[0].Name = "/gc/heap/allocs:bytes"
	metrics.Read(g.sample[:])
	now := reading{made, g.sample[0].Value.Uint64()}
	if g.newer.bytes == 0 {
		g.older, g.newer = now, now
	}
	// The older reading spans the held items, and the newer shows a sudden growth.
	size := max(1, now.perItemSince(g.older), now.perItemSince(g.newer))
	if made-g.newer.items >= held {
		g.older, g.newer = g.newer, now
	}
	return int64(limit / size)
}

func (r reading) perItemSince(before reading) uint64 {
	return (r.bytes - before.bytes) / uint64(max(1, r.items-before.items))
}

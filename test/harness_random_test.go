// What the random pipelines share, on the fake clock and on the real one.

package claypoole_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// unset stands in a plan for a number that is left to its default.
const unset = -1

var wayNames = slices.Sorted(maps.Keys(waitWays))

// dice make every choice uniformly, where rapid's generators would favour
// the ends of a range. They are also much cheaper under the race detector.
type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func pickForm[F any](isLazy, unordered bool, eager, eagerUnordered, lazyOrdered, lazyUnordered F) F {
	switch {
	case isLazy && unordered:
		return lazyUnordered
	case isLazy:
		return lazyOrdered
	case unordered:
		return eagerUnordered
	}
	return eager
}

// addsUp reports whether every submitted task is in exactly one state.
func addsUp(s cp.Stats) bool {
	return s.Running >= 0 && s.Waiting >= 0 &&
		s.Submitted == uint64(s.Running+s.Waiting)+s.Succeeded+s.Failed+s.Canceled
}

// meterAddsUp reports whether the reading's parts agree with one another.
func meterAddsUp(r cp.Reading) bool {
	return min(r.Running, r.Waiting, r.Ready) >= 0 && min(r.Busy, r.OnSource, r.OnTasks, r.OnOrder, r.OnReader) >= 0 &&
		r.OnSource+r.OnTasks+r.OnOrder+r.OnReader == r.Elapsed &&
		r.Pulled >= uint64(r.Running+r.Waiting)+r.Succeeded+r.Failed
}

// outcomes are those of tasks. One whose error OnError dealt with may count as either kind.
type outcomes struct{ succeeded, failed, cured uint64 }

func (o outcomes) ran() uint64 { return o.succeeded + o.failed + o.cured }

func (o outcomes) plus(p outcomes) outcomes {
	return outcomes{o.succeeded + p.succeeded, o.failed + p.failed, o.cured + p.cured}
}

func (o outcomes) within(succeeded, failed uint64) bool {
	return o.succeeded <= succeeded && o.failed <= failed
}

// The methods below put the library's own glue, of the right kind, on a stream.

func (s stream[T]) watched(see func(T)) stream[T] {
	if s.seq != nil {
		return plainStream(cpiter.Map(s.seq, func(v T) T { see(v); return v }))
	}
	return fallibleStream(cpiter.MapErr(s.seq2, func(v T) (T, error) { see(v); return v, nil }))
}

func (s stream[T]) filtered(keep func(T) bool) stream[T] {
	if s.seq != nil {
		return plainStream(cpiter.Filter(s.seq, keep))
	}
	return fallibleStream(cpiter.FilterErr(s.seq2, keep))
}

func (s stream[T]) taken(n int) stream[T] {
	if s.seq != nil {
		return plainStream(cpiter.Take(s.seq, n))
	}
	return fallibleStream(cpiter.TakeErr(s.seq2, n))
}

func (s stream[T]) rebatched(size int, wait time.Duration, opts ...cp.Option) stream[T] {
	if s.seq != nil {
		return plainStream(cpiter.Flatten(cpiter.Batch(s.seq, size, wait, opts...)))
	}
	return fallibleStream(cpiter.FlattenErr(cpiter.BatchErr(s.seq2, size, wait, opts...)))
}

func (s stream[T]) rebatchedBy(limit int64, cost func(T) int64, wait time.Duration, opts ...cp.Option) stream[T] {
	if s.seq != nil {
		return plainStream(cpiter.Flatten(cpiter.BatchBy(s.seq, limit, cost, wait, opts...)))
	}
	return fallibleStream(cpiter.FlattenErr(cpiter.BatchByErr(s.seq2, limit, cost, wait, opts...)))
}

// abandon stops the eager stages behind a stream that nobody will read.
func (s stream[T]) abandon() { _, _ = cpiter.Collect(s.taken(0).fallible()) }

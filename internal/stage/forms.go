package stage

import (
	"iter"
	"slices"
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/chain"
	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/option"
)

// Map returns the results of a map, which starts now unless it is lazy.
func Map[T, R any](c *Call[T, R], o option.Set) chain.Seq[R] {
	if o.Lazy {
		return lazyMap(c, &o)
	}
	s := new(stage[T, R])
	s.plan.init(c, &o)
	results, here := s.unread(), chain.Here()
	if c.Fallible != nil {
		results.MadeIn(here.Stop)
	}
	s.begin(here, nil)
	return results
}

// A lazyPlan is the plan of a lazy map.
type lazyPlan[T, R any] struct {
	plan[T, R]
	announced atomic.Bool // so that a chain is not walked again from each of its stages
}

// Announce implements chain.Announcer.
func (p *lazyPlan[T, R]) Announce() {
	if !p.announced.Swap(true) {
		p.Source.Announce()
	}
}

func lazyMap[T, R any](c *Call[T, R], o *option.Set) (results chain.Seq[R]) {
	p := new(lazyPlan[T, R])
	p.init(c, o)
	if p.Pool.Serial() {
		results.Loop = func(loopStop *chain.Stop, yield func(R, error) bool, _ func(R)) {
			(&stage[T, R]{plan: p.plan}).runSerialLazily(loopStop, yield)
		}
	} else {
		results.Open = func(loopStop *chain.Stop) chain.Cursor[R] {
			s, here := &stage[T, R]{plan: p.plan}, chain.Here()
			s.begin(here, loopStop)
			return s.read(here, loopStop)
		}
	}
	results.Stages = p
	return results
}

// Do runs a stage of Effects to its end, and returns its error.
func Do[T any](c *Call[T, struct{}], o option.Set) (err error) {
	s, here := new(stage[T, struct{}]), chain.Here()
	s.plan.init(c, &o)
	s.tally = new(fault.Tally)
	s.begin(here, nil)
	r := s.read(here, nil)
	chain.Use(r, func() { _, _, err = r.Next(nil) })
	s.lock()
	defer s.mu.Unlock()
	return s.tally.Join(err)
}

// Calls returns the source and the function of a map that calls each of fs.
func Calls[R any](fs []func() R) (func(func() R) R, iter.Seq[func() R]) {
	for i, f := range fs {
		if f == nil {
			fault.Misuse("the function fs[%d] is nil", i)
		}
	}
	return func(f func() R) R { return f() }, slices.Values(slices.Clone(fs))
}

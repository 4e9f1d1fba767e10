package stage

import (
	"sync/atomic"
	"time"

	"github.com/claypoole/claypoole/internal/meter"
)

// gauges are what a stage with a meter keeps beyond its counts. The lock guards all but delivered.
type gauges struct {
	watch     meter.Watch
	busy      time.Duration
	loopEnded bool
	inLine    bool   // the request for a slot has had to wait, and no worker has come since
	selfFed   bool   // a walk is past its seeds, so its driver can wait only for its tasks
	stored    uint64 // results for the loop, less those that were discarded
	delivered atomic.Uint64
}

func (s *stage[T, R]) connectMeter() {
	if s.meter == nil {
		return
	}
	s.gauges = new(gauges)
	s.gauges.watch.Start()
	if s.walk != nil {
		s.walk.seedsEnded = func() {
			s.lock()
			defer s.unlock()
			s.gauges.selfFed = true
		}
	}
	s.meter.Connect(s.reading)
}

// countStored adds n results, or takes some away. g may be nil.
func (g *gauges) countStored(n int) {
	if g != nil {
		g.stored += uint64(n)
	}
}

// countDelivery is called without the lock, and g may be nil.
func (g *gauges) countDelivery() {
	if g != nil {
		g.delivered.Add(1)
	}
}

func (s *stage[T, R]) endMeter() {
	if s.gauges != nil {
		s.gauges.loopEnded = true
	}
}

func (s *stage[T, R]) reading() meter.Reading {
	s.lock()
	defer s.mu.Unlock()
	c, running := s.allCounts(), s.running()
	r := meter.Reading{
		Pulled: c.Submitted, Succeeded: c.Succeeded, Failed: c.Failed,
		Delivered: s.gauges.delivered.Load(), Busy: s.gauges.busy,
		Running: int(running), Waiting: int(s.unfinished - running),
	}
	if s.Form != Effects && (s.hasReader || !s.isAbandoned()) && !s.halted.Load() && !s.gauges.loopEnded {
		r.Ready = int(s.gauges.stored - r.Delivered)
	}
	s.gauges.watch.Fill(&r)
	return r
}

// bottleneck returns what holds the stage back now.
func (s *stage[T, R]) bottleneck() meter.Limit {
	slotsFull := s.gauges.inLine && s.startable() > 0 || s.sprint == nil && s.serving >= s.Pool.Size()
	switch {
	case s.gauges.loopEnded || s.closed && s.results.Len() == 0 && !s.hasReader:
		return meter.Over
	case s.driver == pulling && slotsFull:
		return meter.Tasks
	case s.driver == pulling && !s.gauges.selfFed:
		return meter.Source
	case s.driver == asleep && !s.lazy && s.unfinished-s.parked >= s.buffer:
		return meter.Tasks
	}
	// The backlog or the budget is full, or the source has ended.
	readerBehind := s.Form != Effects && s.awaits != aResult
	heldInOrder := s.gate.itemsAwaitingKey() > 0 || s.Form == Ordered && int64(s.results.Len()) > s.unfinished
	switch {
	case slotsFull || s.startable() > 0 || s.isWaitingOnTrack():
		return meter.Tasks
	case readerBehind && (s.hasResult() || s.unfinished == 0 || s.firstResult > s.progress.Load()):
		return meter.Reader
	case heldInOrder && (s.driver == asleep || s.gate.itemsAwaitingKey() > 0):
		return meter.Order
	}
	return meter.Tasks
}

// Package meter holds the readings of a stage, and divides its time among what held it back.
package meter

import (
	"sync/atomic"
	"time"
)

// Reading is exported, and documented, by the root package.
type Reading struct {
	Pulled, Succeeded, Failed, Delivered uint64
	Running, Waiting, Ready              int
	Elapsed, Busy                        time.Duration
	OnSource, OnTasks, OnOrder, OnReader time.Duration
}

// A Meter reads one stage. Its zero value is ready.
type Meter struct {
	claimed atomic.Bool
	read    atomic.Pointer[func() Reading]
}

// Claim reports whether m is free, and takes it.
func (m *Meter) Claim() bool { return !m.claimed.Swap(true) }

// Connect makes m give what read returns.
func (m *Meter) Connect(read func() Reading) { m.read.Store(&read) }

// Read returns the stage's reading, or zeros before it has begun.
func (m *Meter) Read() Reading {
	if read := m.read.Load(); read != nil {
		return (*read)()
	}
	return Reading{}
}

// A Limit is what holds a stage back.
type Limit uint8

// A stage begins by waiting for its source. Once it is over, its time stands still.
const (
	Source Limit = iota
	Tasks
	Order
	Reader
	Over
)

// A Watch is a stopwatch with a dial for each limit. Its owner guards it.
type Watch struct {
	start time.Time
	limit Limit
	since time.Duration
	dials [Over + 1]time.Duration
}

// Start starts the watch.
func (w *Watch) Start() { w.start = time.Now() }

// Now returns the time since the start. It needs no guard.
func (w *Watch) Now() time.Duration { return time.Since(w.start) }

// Switch sends the time from now on to the given dial.
func (w *Watch) Switch(limit Limit) {
	if limit != w.limit {
		w.advance()
		w.limit = limit
	}
}

func (w *Watch) advance() {
	now := w.Now()
	w.dials[w.limit] += now - w.since
	w.since = now
}

// Fill sets the times of r, apart from Busy.
func (w *Watch) Fill(r *Reading) {
	w.advance()
	r.OnSource, r.OnTasks, r.OnOrder, r.OnReader = w.dials[Source], w.dials[Tasks], w.dials[Order], w.dials[Reader]
	r.Elapsed = r.OnSource + r.OnTasks + r.OnOrder + r.OnReader
}

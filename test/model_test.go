package claypoole_test

import (
	"context"
	"slices"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	cp "github.com/claypoole/claypoole"
)

// The model of a tree of pools. It does not predict which task starts next: it
// is told of each start, and judges whether that start was allowed.

type modelState int

const (
	modelWaiting modelState = iota
	modelRunning
	modelSucceeded
	modelFailed
	modelCanceled
)

type modelPool struct {
	real        *cp.Pool
	parent      *modelPool
	size, queue int
	rejected    uint64 // here and in its subpools

	stopped, aborted bool
	done             <-chan struct{} // from Stop, if that was called
}

// within reports whether p is ancestor, or lies below it.
func (p *modelPool) within(ancestor *modelPool) bool {
	return p != nil && (p == ancestor || p.parent.within(ancestor))
}

type modelTask struct {
	id, priority int
	pool         *modelPool
	state        modelState
	canceled     bool  // its context must have ended
	abandoned    bool  // its caller's context has ended
	err          error // what its future must give, once it is settled

	handle *cp.Task // nil if it came through Go
	cancel context.CancelCauseFunc
	ctx    context.Context // the one it runs with
	ending chan jobFunc    // tells it how to end
}

// outranks reports whether t must start before other, if both can.
func (t *modelTask) outranks(other *modelTask) bool {
	return t.priority > other.priority || t.priority == other.priority && t.id < other.id
}

// interrupt models the end of the task's context.
func (t *modelTask) interrupt(cause error) {
	switch t.state {
	case modelWaiting:
		t.state, t.err = modelCanceled, cause
	case modelRunning:
		t.canceled = true
	}
}

type model struct {
	pools []*modelPool
	tasks []*modelTask
}

func (m *model) inState(state modelState) []*modelTask {
	return slices.DeleteFunc(slices.Clone(m.tasks), func(t *modelTask) bool { return t.state != state })
}

func (m *model) stats(p *modelPool) cp.Stats {
	var n [modelCanceled + 1]int
	var submitted uint64
	for _, task := range m.tasks {
		if task.pool.within(p) {
			n[task.state]++
			submitted++
		}
	}
	return cp.Stats{
		Size: p.size, QueueSize: p.queue, Running: n[modelRunning], Waiting: n[modelWaiting],
		Submitted: submitted, Succeeded: uint64(n[modelSucceeded]), Failed: uint64(n[modelFailed]),
		Canceled: uint64(n[modelCanceled]), Rejected: p.rejected,
	}
}

func (m *model) hasRoom(p *modelPool) bool {
	return p == nil || m.stats(p).Running < p.size && m.hasRoom(p.parent)
}

// refusal gives the error with which p must refuse a task now, if any.
func (m *model) refusal(p *modelPool) error {
	queued := 0
	for _, task := range m.inState(modelWaiting) {
		if task.pool == p {
			queued++
		}
	}
	switch {
	case p.stopped:
		return cp.ErrPoolStopped
	case queued >= p.queue && !m.hasRoom(p):
		return cp.ErrQueueFull
	}
	return nil
}

func (m *model) stop(target *modelPool, abort bool) {
	for _, p := range m.pools {
		if p.within(target) {
			p.stopped, p.aborted = true, p.aborted || abort
		}
	}
	for _, task := range m.tasks {
		if abort && task.pool.within(target) {
			task.interrupt(cp.ErrPoolStopped)
		}
	}
}

// finished reports whether p has stopped and has no work left.
func (m *model) finished(p *modelPool) bool {
	stats := m.stats(p)
	return p.stopped && stats.Running+stats.Waiting == 0
}

// start accepts the tasks that started in one step, if the limits allowed them
// and no waiting task should have started as well, or instead.
func (m *model) start(t *rapid.T, started []*modelTask) {
	for _, task := range started {
		require.Equal(t, modelWaiting, task.state, "task %d started", task.id)
		require.True(t, m.hasRoom(task.pool), "task %d started beyond a limit", task.id)
		task.state = modelRunning
	}
	for _, waiting := range m.inState(modelWaiting) {
		require.False(t, m.hasRoom(waiting.pool), "task %d waits beside an idle slot", waiting.id)
		for _, task := range started {
			task.state = modelWaiting
			passedOver := waiting.outranks(task) && m.hasRoom(waiting.pool)
			task.state = modelRunning
			require.False(t, passedOver, "task %d started ahead of task %d", task.id, waiting.id)
		}
	}
}

package claypoole_test

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	cp "github.com/claypoole/claypoole"
)

func TestPropertyPoolsFollowTheModel(t *testing.T) {
	checkProperty(t, 200, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			m := &modelMachine{}
			m.addPool(t, nil)
			defer m.abandon()
			t.Repeat(map[string]func(*rapid.T){
				"":        m.check,
				"submit":  m.submit,
				"burst":   m.burst,
				"finish":  m.finish,
				"cancel":  m.cancel,
				"resize":  m.resize,
				"subpool": m.subpool,
				"stop":    m.stopOrAbort,
			})
			for len(m.inState(modelRunning)) > 0 {
				m.finish(t)
				m.check(t)
			}
		})
	})
}

// A modelMachine applies each action to real pools and to the model.
type modelMachine struct {
	model
	starts journal[*modelTask]
	seen   int // how many starts the model has been told of

	handled journal[*cp.PanicError]
	panics  int
}

func modelPick[T any](t *rapid.T, label string, from []T) T {
	if len(from) == 0 {
		t.Skip("there is no", label)
	}
	return from[rapid.IntRange(0, len(from)-1).Draw(t, label)]
}

func (m *modelMachine) addPool(t *rapid.T, parent *modelPool) {
	p := &modelPool{
		parent: parent,
		size:   rapid.IntRange(1, 3).Draw(t, "size"),
		queue:  rapid.SampledFrom([]int{cp.Unlimited, 3, 1, 0}).Draw(t, "queue"),
	}
	if parent == nil {
		p.real = cp.NewPool(p.size, cp.WithQueueSize(p.queue), cp.WithPanicHandler(m.handled.add))
	} else {
		p.real = parent.real.NewSubpool(p.size, cp.WithQueueSize(p.queue))
		p.stopped, p.aborted = parent.stopped, parent.aborted
	}
	m.pools = append(m.pools, p)
}

func (m *modelMachine) subpool(t *rapid.T) {
	if len(m.pools) == 5 {
		t.Skip("enough pools")
	}
	m.addPool(t, modelPick(t, "parent", m.pools))
}

func (m *modelMachine) resize(t *rapid.T) {
	p := modelPick(t, "pool", m.pools)
	p.size = rapid.IntRange(1, 4).Draw(t, "size")
	p.real.Resize(p.size)
}

func (m *modelMachine) burst(t *rapid.T) {
	for range 3 {
		m.submit(t)
		m.observe(t)
	}
}

func (m *modelMachine) submit(t *rapid.T) {
	task := &modelTask{
		id:       len(m.tasks),
		pool:     modelPick(t, "pool", m.pools),
		priority: rapid.IntRange(-1, 1).Draw(t, "priority"),
		ending:   make(chan jobFunc, 1),
	}
	job := func(ctx context.Context) error {
		task.ctx = ctx
		m.starts.add(task)
		return (<-task.ending)(ctx)
	}

	view, want := task.pool.real.WithPriority(task.priority), m.refusal(task.pool)
	goForm, futureForm := view.Go, view.Submit
	if errors.Is(want, cp.ErrQueueFull) || rapid.Bool().Draw(t, "try") {
		goForm, futureForm = view.TryGo, view.TrySubmit
	}
	var err error
	if rapid.Bool().Draw(t, "future") {
		var ctx context.Context
		ctx, task.cancel = context.WithCancelCause(context.Background())
		task.handle, err = futureForm(ctx, job)
	} else {
		err = goForm(func() { _ = job(context.Background()) })
	}

	require.ErrorIs(t, err, want)
	if err == nil {
		m.tasks = append(m.tasks, task)
		return
	}
	for p := task.pool; p != nil; p = p.parent {
		p.rejected++
	}
}

func (m *modelMachine) finish(t *rapid.T) {
	task := modelPick(t, "running task", m.inState(modelRunning))
	switch ending := rapid.SampledFrom([]string{"success", "error", "panic", "Goexit"}).Draw(t, "ending"); {
	case ending == "panic":
		m.panics++
		task.state, task.err = modelFailed, errTask
		task.ending <- func(context.Context) error { panic(errTask) }
	case ending == "Goexit":
		m.panics++
		task.state, task.err = modelFailed, cp.ErrGoexit
		task.ending <- exitingJob
	case ending == "error" && task.handle != nil:
		task.state, task.err = modelFailed, errTask
		task.ending <- failingJob
	default:
		task.state = modelSucceeded
		task.ending <- succeedingJob
	}
}

func (m *modelMachine) cancel(t *rapid.T) {
	futures := slices.DeleteFunc(slices.Clone(m.tasks), func(task *modelTask) bool { return task.handle == nil })
	slices.Reverse(futures) // rapid favours the front, and recent tasks are the live ones
	task := modelPick(t, "future", futures)
	if rapid.Bool().Draw(t, "by context") {
		task.cancel(errCause)
		task.abandoned = true
		task.interrupt(errCause)
	} else {
		task.handle.Cancel()
		task.interrupt(context.Canceled)
	}
}

func (m *modelMachine) stopOrAbort(t *rapid.T) {
	if len(m.tasks) < 8 {
		t.Skip("too early to be of interest")
	}
	p, abort := modelPick(t, "pool", m.pools), rapid.Bool().Draw(t, "abort")
	p.done = p.real.Stop()
	m.stop(p, false)
	if abort && !m.finished(p) {
		require.ErrorIs(t, p.real.Shutdown(endedContext()), context.Canceled)
		m.stop(p, true)
	}
}

// observe tells the model of the tasks that have started since it last looked.
func (m *modelMachine) observe(t *rapid.T) {
	started := m.starts.atRest()[m.seen:]
	m.seen += len(started)
	m.start(t, started)
}

func (m *modelMachine) check(t *rapid.T) {
	m.observe(t)
	require.Len(t, m.handled.atRest(), m.panics)

	for i, p := range m.pools {
		require.Equal(t, m.stats(p), p.real.Stats(), "pool %d", i)
		require.Equal(t, p.stopped, p.real.Stopped(), "pool %d: Stopped", i)
		if p.done != nil {
			require.Equal(t, m.finished(p), isClosed(p.done), "pool %d: the channel of Stop", i)
		}
		if p.aborted || !m.finished(p) {
			require.Equal(t, p.aborted, p.real.Context().Err() != nil, "pool %d: Context", i)
		}
	}
	for _, task := range m.tasks {
		if task.handle != nil {
			modelCheckFuture(t, task)
		}
	}
}

func modelCheckFuture(t *rapid.T, task *modelTask) {
	settled := task.state > modelRunning
	if isClosed(task.handle.Done()) != settled {
		t.Fatalf("task %d: Done should be closed: %t", task.id, settled)
	}
	if task.state == modelRunning && (task.ctx.Err() != nil) != task.canceled {
		t.Fatalf("task %d: its context should have ended: %t", task.id, task.canceled)
	}
	if task.state == modelSucceeded && !task.canceled && isClosed(task.ctx.Done()) != task.abandoned {
		t.Fatalf("task %d: after its success, its context should have ended: %t", task.id, task.abandoned)
	}
	if !settled {
		return
	}
	var err error
	raised := panicAsError(func() { err = task.handle.Wait() })
	if got := cmp.Or(raised, err); !errors.Is(got, task.err) {
		t.Fatalf("task %d: got %v, want %v", task.id, got, task.err)
	}
}

// abandon lets every task end, so that a failure is not hidden by a deadlock.
func (m *modelMachine) abandon() {
	for _, task := range m.tasks {
		select {
		case task.ending <- succeedingJob:
		default:
		}
	}
}

package fault

import (
	"context"
	"errors"
	"fmt"
)

const maxJoined = 100

// A Tally gathers the errors of a blocking form that goes on after them. It is
// empty at its zero value, and its owner guards it.
type Tally struct {
	first  []error
	rest   int
	source error   // the last error of the source, if it is among the rest
	late   []error // from tasks that were still running at the stop
}

// Add records the error of a task.
func (t *Tally) Add(err error) {
	if len(t.first) < maxJoined {
		t.first = append(t.first, err)
	} else {
		t.rest++
	}
}

// AddFromSource records an error that may be the one that ended the source, however
// many came before it.
func (t *Tally) AddFromSource(err error) {
	if len(t.first) < maxJoined {
		t.Add(err)
		return
	}
	if t.source != nil {
		t.rest++
	}
	t.source = err
}

// AddLate records the error of a task whose context the stop had cancelled. Join
// leaves it out if it only repeats the cancellation.
func (t *Tally) AddLate(err error) { t.late = append(t.late, err) }

// Join returns the errors, and then the one that ended the work, if any.
func (t *Tally) Join(end error) error {
	for _, err := range t.late {
		if !errors.Is(err, end) && !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) {
			t.Add(err)
		}
	}
	if len(t.first) == 0 {
		return end
	}
	errs := t.first
	if t.rest > 0 {
		errs = append(errs, fmt.Errorf("claypoole: and %d more errors", t.rest))
	}
	return errors.Join(append(errs, t.source, end)...)
}

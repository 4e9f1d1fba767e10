package stage

import (
	"context"
	"errors"
	"fmt"
)

const maxJoined = 100

// A tally gathers the errors of a side-effect stage that goes on after them.
type tally struct {
	first  []error
	rest   int
	source error   // the last error of the source, if it is among the rest
	late   []error // from tasks that were still running when the stage halted
}

func (t *tally) add(err error) {
	if len(t.first) < maxJoined {
		t.first = append(t.first, err)
	} else {
		t.rest++
	}
}

// addFromSource keeps an error that may be the one that ended the source, however
// many came before it.
func (t *tally) addFromSource(err error) {
	if len(t.first) < maxJoined {
		t.add(err)
		return
	}
	if t.source != nil {
		t.rest++
	}
	t.source = err
}

// join returns the errors, and then the one that ended the stage, if any.
// t may be nil.
func (t *tally) join(end error) error {
	if t == nil {
		return end
	}
	for _, err := range t.late {
		echo := errors.Is(err, end) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
		if !echo {
			t.add(err)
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

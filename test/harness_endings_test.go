package claypoole_test

import (
	"context"
	"runtime"
	"testing"
	"time"

	cp "github.com/claypoole/claypoole"
)

// An ending is a way for a stage to stop early, set off by item 0.
type ending struct {
	name  string
	needs trait
	task  work[int]      // item 0's; nil cancels the stage's context
	body  func(int) bool // the loop's
}

var earlyEndings = []ending{
	{"break", hasReader, echoTask, stopReading},
	{"body panics", hasReader, echoTask, func(int) bool { panic("body") }},
	{"body exits", hasReader, echoTask, func(int) bool { runtime.Goexit(); return true }},
	{"task fails", hasError, failingTask, keepReading},
	{"task panics", anyVariant, panickingTask, keepReading},
	{"task exits", anyVariant, exitingTask, keepReading},
	{"cancelled", hasError, nil, keepReading},
}

// A cutShort runs a trial's stage, whose tasks linger, and stops it a second
// after item 0 has started. It returns when the loop is over.
type cutShort func(size int, src stream[int], opts ...cp.Option) *reading

// eachEnding runs test for each early ending of each variant that takes a source.
func eachEnding(t *testing.T, want trait, test func(*testing.T, *trial, cutShort)) {
	for _, e := range earlyEndings {
		t.Run(e.name, func(t *testing.T) {
			eachVariant(t, want|e.needs|hasSource, func(t *testing.T, s *trial) {
				first := e.task
				if first == nil {
					first = s.cancellingTask
				}
				task := onItem(0, delayed(time.Second, first), lingeringTask)
				test(t, s, func(size int, src stream[int], opts ...cp.Option) *reading {
					return beginReading(s.start(s.newPool(size), src, task, opts...), e.body).wait()
				})
			})
		})
	}
}

// cancellingTask cancels the context that the stage was given, and succeeds.
func (s *trial) cancellingTask(_ context.Context, i int) (int, error) {
	s.cancel(errCause)
	return i, nil
}

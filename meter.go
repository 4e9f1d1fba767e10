package claypoole

import (
	"fmt"
	"time"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/meter"
	"github.com/claypoole/claypoole/internal/option"
)

// A Meter shows the progress of one stage, and what holds it back. Its zero value is ready
// for [WithMeter].
type Meter struct {
	core meter.Meter
}

// WithMeter connects m to the stage. A meter cannot be given to a second call. On a lazy
// map it shows the latest loop.
func WithMeter(m *Meter) Option {
	fault.NotNil("WithMeter: the meter", m == nil)
	return func(o *options) { o.Given, o.Meter = o.Given|option.WithMeter, &m.core }
}

// Read may be called at any time, from any goroutine. It returns zeros until the stage has
// begun, and the final figures once it is over.
func (m *Meter) Read() Reading { return Reading(m.core.Read()) }

// A Reading is a snapshot of a stage.
type Reading struct {
	// Pulled counts the items that the stage has taken in, Succeeded and Failed their
	// tasks, and Delivered the results that the loop has been given.
	Pulled, Succeeded, Failed, Delivered uint64
	// Running counts tasks, those in Blocking included. Waiting counts the items that have
	// not started, and Ready the results that have not been delivered.
	Running, Waiting, Ready int
	// Elapsed is the time since the stage began, and Busy the sum of its tasks' times.
	Elapsed, Busy time.Duration
	// These say what held the stage back, and sum to Elapsed. The time goes to OnSource while
	// the driver waits for an item and slots are free, and to OnTasks while slots or the
	// buffer are the limit. It goes to OnOrder while a slow earlier item or a key fills the
	// backlog, and to OnReader while ready results do.
	OnSource, OnTasks, OnOrder, OnReader time.Duration
}

// Bottleneck names what has held the stage back for longest: "source", "tasks", "order" or
// "reader".
func (r Reading) Bottleneck() string {
	switch max(r.OnSource, r.OnTasks, r.OnOrder, r.OnReader) {
	case r.OnSource:
		return "source"
	case r.OnTasks:
		return "tasks"
	case r.OnOrder:
		return "order"
	}
	return "reader"
}

// String returns the reading on one line.
func (r Reading) String() string {
	return fmt.Sprintf("%d pulled, %d succeeded, %d failed, %d delivered; %d running, %d waiting, %d ready; %v, held back by %s",
		r.Pulled, r.Succeeded, r.Failed, r.Delivered, r.Running, r.Waiting, r.Ready,
		r.Elapsed.Round(time.Millisecond), r.Bottleneck())
}

package claypoole

// Stats is one consistent snapshot of a pool. It counts the tasks of stages and of
// subpools too, and always
//
//	Submitted = Running + Waiting + Succeeded + Failed + Canceled
type Stats struct {
	Name      string
	Size      int
	QueueSize int // Unlimited unless it was set
	Running   int // with those that wait for nested work, so it may pass Size
	Waiting   int // accepted, and without a slot

	Submitted uint64 // accepted
	Succeeded uint64
	Failed    uint64 // ran, and returned an error or panicked
	Canceled  uint64 // accepted, and never ran
	Rejected  uint64 // refused tasks and stages; not part of Submitted
}

// Stats returns the pool's counters.
func (p *Pool) Stats() Stats { return Stats(p.core().Stats()) }

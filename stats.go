package claypoole

// Stats is a snapshot of a pool. It counts the tasks of maps, slice forms and subpools
// too. No total goes down from one snapshot to the next, and always
//
//	Submitted = Running + Waiting + Succeeded + Failed + Canceled
type Stats struct {
	Name      string
	Size      int
	QueueSize int // Unlimited unless it was set
	Running   int // with those that wait for nested work or are in Blocking, so it may pass Size
	Waiting   int // accepted, and without a slot

	Submitted uint64 // accepted
	Succeeded uint64
	Failed    uint64 // ran, and returned an error or panicked
	Canceled  uint64 // accepted, and never ran
	Rejected  uint64 // refused tasks and stages; not part of Submitted
}

// Stats returns the pool's counters.
func (p *Pool) Stats() Stats {
	s := p.core().Stats()
	return Stats{
		Name: s.Name, Size: s.Size, QueueSize: s.QueueSize, Running: s.Running, Waiting: s.Unfinished() - s.Running,
		Submitted: s.Submitted, Succeeded: s.Succeeded, Failed: s.Failed, Canceled: s.Canceled, Rejected: s.Rejected,
	}
}

package sched

// Stats is exported, and documented, by the root package.
type Stats struct {
	Name                                             string
	Size, QueueSize, Running, Waiting                int
	Submitted, Succeeded, Failed, Canceled, Rejected uint64
}

// counters are those of a pool and its subpools together.
type counters struct {
	submitted, succeeded       uint64
	running                    int
	failed, canceled, rejected uint64
}

// Stats returns a snapshot of the counters. It takes the lock.
func (p *Pool) Stats() Stats {
	p.Lock()
	defer p.Unlock()
	p.Poll()
	running := p.running + p.ready - p.overflow() // with those that wait only for a worker
	return Stats{
		Name: p.config.Name, Size: p.size, QueueSize: p.config.QueueSize,
		Running: running, Waiting: int(p.submitted-p.succeeded-p.failed-p.canceled) - running,
		Submitted: p.submitted, Succeeded: p.succeeded, Failed: p.failed, Canceled: p.canceled, Rejected: p.rejected,
	}
}

package slots

// Counts are the tasks of a stream or a pool, by outcome.
type Counts struct{ Submitted, Succeeded, Failed, Canceled uint64 }

func (c *Counts) add(d Counts) {
	c.Submitted += d.Submitted
	c.Succeeded += d.Succeeded
	c.Failed += d.Failed
	c.Canceled += d.Canceled
}

// Unfinished returns the number of tasks that are running or waiting.
func (c Counts) Unfinished() int { return int(c.Submitted - c.Succeeded - c.Failed - c.Canceled) }

// totals are of a pool and its subpools together, without the streams that are open.
type totals struct {
	Counts
	rejected uint64
	running  int
}

func (p *Pool) count(d totals) {
	for ; p != nil; p = p.parent {
		p.totals.add(d.Counts)
		p.totals.rejected += d.rejected
		p.totals.running += d.running
	}
}

// Stats is a snapshot of a pool.
type Stats struct {
	Counts
	Name                     string
	Size, QueueSize, Running int
	Rejected                 uint64
}

// Stats adds the counters of the open streams to the pool's. A stream that closes meanwhile
// is counted once, since the totals and the list are read together.
func (p *Pool) Stats() Stats {
	type share struct {
		stream Stream
		slots  int
	}
	var shares []share
	p.poll()
	p.mu.Lock()
	stats := Stats{p.totals.Counts, p.config.Name, p.Size(), p.config.QueueSize, p.totals.running, p.totals.rejected}
	p.eachBusy(func(q *Pool) {
		for j := q.streams.Front(); j != nil; j = j.openLink.Next() {
			shares = append(shares, share{j.stream, j.active + j.granted})
		}
	})
	p.mu.Unlock()
	for _, s := range shares {
		if p.serial {
			s.slots = 1
		}
		c := s.stream.Counts()
		stats.add(c)
		stats.Running += min(s.slots, c.Unfinished())
	}
	return stats
}

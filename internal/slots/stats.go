package slots

// Counts are the tasks of a stream or a pool, by outcome.
type Counts struct{ Submitted, Succeeded, Failed, Canceled uint64 }

// Unfinished returns the number of tasks that are running or waiting.
func (c Counts) Unfinished() int { return int(c.Submitted - c.Succeeded - c.Failed - c.Canceled) }

// WithSuccesses returns c with each task counted as a success that is not otherwise counted or unfinished.
func (c Counts) WithSuccesses(unfinished int64) Counts {
	c.Succeeded = c.Submitted - c.Failed - c.Canceled - uint64(unfinished)
	return c
}

type counter uint8

const (
	submitted counter = iota
	succeeded
	failed
	canceled
	rejected
	running
	counters
)

// totals are of a pool and its subpools together, without the streams that are open.
type totals [counters]uint64

func (t *totals) add(c Counts) {
	t[submitted] += c.Submitted
	t[succeeded] += c.Succeeded
	t[failed] += c.Failed
	t[canceled] += c.Canceled
}

func (p *Pool) count(c counter, n int) {
	for ; p != nil; p = p.parent {
		p.totals[c] += uint64(n)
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
		stream StreamWork
		slots  int
	}
	var shares []share
	p.poll()
	p.mu.Lock()
	t, size := p.totals, p.Size()
	p.eachBusy(func(q *Pool) {
		for j := q.streams.Front(); j != nil; j = j.openLink.Next() {
			shares = append(shares, share{j.stream.owner, int(j.active + j.granted)})
		}
	})
	p.mu.Unlock()
	for _, s := range shares {
		if p.serial {
			s.slots = 1
		}
		c := s.stream.Counts()
		t.add(c)
		t[running] += uint64(min(s.slots, c.Unfinished()))
	}
	return Stats{
		Counts: Counts{t[submitted], t[succeeded], t[failed], t[canceled]},
		Name:   p.config.Name, Size: size, QueueSize: p.config.QueueSize, Running: int(t[running]), Rejected: t[rejected],
	}
}

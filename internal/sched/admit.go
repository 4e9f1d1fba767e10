package sched

import (
	"context"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/list"
)

// A submitter waits for room in a pool's queue. Submitters stand in line: only
// the first is rung when there is room, and it rings the next as it leaves.
type submitter struct {
	bell    bell
	since   Ticket // the last given out before it came
	unwatch []func() bool
	link    list.Link[submitter]
}

// full reports whether one more submitted task would pass the queue size.
func (p *Pool) full() bool {
	bound := p.config.QueueSize
	return p.queued >= bound && !p.hasRoom() && p.overflow() >= bound
}

// hasTurn reports whether s, who is first in line if it is in line, may submit.
//
// A queue of size 0 has room only when a slot is free, and beside a busy stage none
// ever is. So s also has its turn once tasks that came after it are about to start.
func (p *Pool) hasTurn(s *submitter) bool {
	if !p.full() {
		return true
	}
	if p.queued > 0 || !s.link.Listed() {
		return false
	}
	for p.used+p.ready < p.size {
		p = p.parent // it is full, so some pool above lacks room
	}
	return p.ready > 0 && p.queue.first().rank.Ticket > s.since
}

// Admit decides whether the pool takes one more submitted task, and counts a
// refusal. If the queue is full and wait is set, it releases the lock until
// there is room, the pool stops or ctx ends. After a nil result the caller must
// push its task before it unlocks.
func (p *Pool) Admit(ctx context.Context, wait bool) error {
	p.Poll()
	if !p.stopped() && !p.full() && p.blocked.Front() == nil && ctx.Err() == nil {
		return nil
	}
	return p.counted(p.admitSlowly(ctx, wait))
}

// AdmitStream is Admit for a stage, which the queue size does not bound.
func (p *Pool) AdmitStream(c Caller) error {
	p.Poll()
	return p.counted(p.refusal(c))
}

func (p *Pool) counted(refusal error) error {
	for ; refusal != nil && p != nil; p = p.parent {
		p.rejected++
	}
	return refusal
}

func (p *Pool) admitSlowly(ctx context.Context, wait bool) error {
	var (
		c          Caller
		identified bool
	)
	me := &submitter{}
	defer p.leaveLine(me)
	for {
		if p.Poll(); !identified && (p.stopped() || wait && p.root.running > 0) {
			p.Without(func() { c, identified = Identify(), true })
			continue
		}
		if err := p.refusal(c); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if first := p.blocked.Front(); (first == nil || first == me) && p.hasTurn(me) {
			return nil
		}
		if !wait {
			return fault.ErrQueueFull
		}
		if c.blocks(p) {
			return nil // the room that it would wait for may be its own slot
		}
		p.joinLine(me)
		p.Unlock()
		select {
		case <-me.bell:
		case <-ctx.Done():
		}
		p.Lock()
	}
}

// refusal returns an error if a stop bars c from starting work on p. Accepted
// work may start more, since it may be unable to finish otherwise.
func (p *Pool) refusal(c Caller) error {
	for ; p != nil; p = p.parent {
		if p.cause != nil {
			return p.cause
		}
		if p.stopping && !c.relatedTo(p) {
			return fault.ErrPoolStopped
		}
	}
	return nil
}

func (p *Pool) joinLine(s *submitter) {
	if s.link.Listed() {
		return
	}
	if p.blocked.Front() == nil {
		p.crowded.Push(&p.crowdedLink, p)
		p.watched = true
		if p.config.QueueSize == 0 {
			p.queueless++
		}
	}
	s.bell, s.since = newBell(), p.arrivals
	// A pool watches its context only while it has work, and p may have none.
	for q := p; q != nil && q.mortal; q = q.parent {
		if ctx := q.config.Context; ctx != nil {
			s.unwatch = append(s.unwatch, context.AfterFunc(ctx, s.bell.ring))
		}
	}
	p.blocked.Push(&s.link, s)
}

func (p *Pool) leaveLine(s *submitter) {
	if !s.link.Listed() {
		return
	}
	for _, unwatch := range s.unwatch {
		unwatch()
	}
	p.blocked.Remove(&s.link)
	if next := p.blocked.Front(); next != nil {
		next.bell.ring()
	} else {
		p.crowded.Remove(&p.crowdedLink)
		if p.config.QueueSize == 0 {
			p.queueless--
		}
	}
}

// changed tells those who wait for a slot, or for room in a queue, that p's tasks
// or size have changed.
func (p *Pool) changed() {
	if p.watched {
		p.ringWatchers()
	}
}

func (p *Pool) ringWatchers() {
	p.drainers.ring()
	for q := p; q != nil; q = q.parent {
		if q.used+q.ready > q.size {
			p.watchers.ring()
		}
	}
	p.watched = len(p.watchers) > 0 || p.crowded.Front() != nil
	p.ringFirstInLine()
	// A queue gets room as its own tasks leave it, but one of size 0 as any task ends.
	if p.queueless > 0 {
		for q := p.crowded.Front(); q != nil; q = q.crowdedLink.Next() {
			q.ringFirstInLine()
		}
	}
}

func (p *Pool) ringFirstInLine() {
	if first := p.blocked.Front(); first != nil && p.hasTurn(first) {
		first.bell.ring()
	}
}

// wakeSubmitters rings every submitter that waits at p or below it.
func (p *Pool) wakeSubmitters() {
	for q := p.crowded.Front(); q != nil; q = q.crowdedLink.Next() {
		if q.within(p) {
			for _, s := range q.blocked.Values() {
				s.bell.ring()
			}
		}
	}
}

package stage

import "github.com/claypoole/claypoole/internal/fifo"

// maxResting bounds the idle keys that are remembered while tasks are tiny, when to remove a key
// from the map and add it again would cost more than its task.
const maxResting = 1024

// A lane holds the unfinished items of one key. They pass the gate in the order of the source.
type lane[T any] struct {
	id        int
	limit     int
	passed    int  // and not finished
	unstarted bool // one of those has a priority, and has not started
	resting   bool
	parked    fifo.Queue[item[T]]
}

// keys finds the lane of an item. It hides the type of the keys from the stage.
type keys[T any] interface {
	// read calls the user's function with an item. Only the driver calls it, with no lock.
	read(T)
	// lane returns the lane of the item that was last read.
	lane() *lane[T]
	// rest notes a lane that has no item and is not resting, and returns how many are noted.
	rest(*lane[T]) int
	// forget drops the keys of the noted lanes that still have none.
	forget()
	all() []*lane[T]
}

// A KeysMaker makes the keys of one stage.
type KeysMaker[T any] func() keys[T]

// LimitBy returns keys of which each runs at most limit tasks at once.
func LimitBy[T any, K comparable](key func(T) K, limit int) KeysMaker[T] {
	return func() keys[T] { return &laneMap[T, K]{key: key, limit: limit, busy: map[K]*lane[T]{}} }
}

// A laneMap reuses lanes, so it has as many as there have been busy and resting keys at one time.
type laneMap[T any, K comparable] struct {
	key   func(T) K
	limit int

	last      K
	lastIsNaN bool // equal to no key, so the map could never forget it

	busy          map[K]*lane[T]
	lanes         []*lane[T]
	keys          []K // of each lane
	resting, idle []*lane[T]
}

func (m *laneMap[T, K]) read(v T) {
	key := m.key(v)
	// A key that cannot be compared panics here, and not under the lock.
	m.last, m.lastIsNaN = key, key != key
}

func (m *laneMap[T, K]) lane() *lane[T] {
	var key K
	key, m.last = m.last, key
	l := m.busy[key]
	if l != nil {
		return l
	}
	if n := len(m.idle); n > 0 {
		l, m.idle = m.idle[n-1], m.idle[:n-1]
		m.keys[l.id] = key
	} else {
		l = &lane[T]{id: len(m.lanes), limit: m.limit}
		m.lanes, m.keys = append(m.lanes, l), append(m.keys, key)
	}
	if !m.lastIsNaN {
		m.busy[key] = l
	}
	return l
}

func (m *laneMap[T, K]) rest(l *lane[T]) int {
	l.resting, m.resting = true, append(m.resting, l)
	return len(m.resting)
}

func (m *laneMap[T, K]) forget() {
	for _, l := range m.resting {
		l.resting = false
		if l.passed == 0 {
			delete(m.busy, m.keys[l.id])
			clear(m.keys[l.id : l.id+1])
			m.idle = append(m.idle, l)
		}
	}
	m.resting = m.resting[:0]
}

func (m *laneMap[T, K]) all() []*lane[T] { return m.lanes }

// isOpen reports whether the next item of a lane may pass, which none that is parked may. With
// priorities only one at a time is unstarted, so that it cannot be overtaken.
func (l *lane[T]) isOpen() bool {
	return l.passed < l.limit && !l.unstarted
}

func (g *gate[T]) pass(l *lane[T]) { l.passed, l.unstarted = l.passed+1, g.ranked }

// takeKey reports whether the item may pass, and parks it otherwise.
func (s *stage[T, R]) takeKey(it *item[T]) bool {
	l := s.gate.keys.lane()
	it.lane = l
	if l.isOpen() {
		s.gate.pass(l)
		return true
	}
	l.parked.Push(*it)
	s.countParked(1)
	return false
}

func (s *stage[T, R]) countParked(change int64) {
	s.parked += change
	s.gate.parked += change
}

func (s *stage[T, R]) startWithKey(l *lane[T]) {
	l.unstarted = false
	s.unpark(l)
}

func (s *stage[T, R]) releaseKey(l *lane[T]) {
	l.passed--
	if l.parked.Len() > 0 {
		s.unpark(l)
	}
	if l.passed == 0 && (!l.resting && s.gate.keys.rest(l) == maxResting || !s.pace.tiny) {
		s.gate.keys.forget()
	}
}

// forgetKeys follows the end of tiny tasks, or of the stage. g may be nil.
func (g *gate[T]) forgetKeys() {
	if g != nil && g.keys != nil {
		g.keys.forget()
	}
}

func (s *stage[T, R]) unpark(l *lane[T]) {
	if l.parked.Len() > 0 && l.isOpen() {
		s.gate.pass(l)
		s.countParked(-1)
		s.gate.passed.push(l.parked.Pop())
	}
}

// cutLanes skips the parked items from the cutoff on. Those that stay are behind earlier
// items, which stay too.
func (s *stage[T, R]) cutLanes() {
	for _, l := range s.gate.keys.all() {
		for n := l.parked.Len(); n > 0; n-- {
			if it := l.parked.Pop(); it.index < s.cutoff {
				l.parked.Push(it)
			} else {
				s.countParked(-1)
				s.skipAdmitted(it)
			}
		}
	}
}

package stage

import "github.com/claypoole/claypoole/internal/fifo"

// A lane holds the unfinished items of one key. They pass the gate in the order of the source.
type lane[T any] struct {
	id        int
	limit     int
	passed    int  // and not finished
	unstarted bool // one of those has a priority, and has not started
	parked    fifo.Queue[item[T]]
}

// lastRead is the place of the key that the driver has in hand. The others are those of a track.
const lastRead = -1

// keys finds the lane of an item. It hides the type of the keys from the stage.
type keys[T any] interface {
	// read calls the user's function with an item. Only the driver calls it, with no lock.
	read(T)
	// swap exchanges the key that was last read with the one in a place. It is called as read is.
	swap(place int)
	// drop empties the places of some items.
	drop(from, end int64)
	// lane empties a place, and returns the lane of its key.
	lane(place int) *lane[T]
	// forget drops the key of a lane that has no item.
	forget(*lane[T])
	all() []*lane[T]
}

// A KeysMaker makes the keys of one stage.
type KeysMaker[T any] func() keys[T]

// LimitBy returns keys of which each runs at most limit tasks at once.
func LimitBy[T any, K comparable](key func(T) K, limit int) KeysMaker[T] {
	return func() keys[T] { return &laneMap[T, K]{key: key, limit: limit, busy: map[K]*lane[T]{}} }
}

// A laneMap reuses lanes, so it has as many as there have been busy keys at one time.
type laneMap[T any, K comparable] struct {
	key   func(T) K
	limit int

	last    K
	onTrack *[trackSize]K // made for the first sprint

	busy  map[K]*lane[T]
	lanes []*lane[T]
	keys  []K // of each lane
	idle  []*lane[T]
}

func (m *laneMap[T, K]) read(v T) {
	key := m.key(v)
	isNaN(key) // a key that cannot be compared panics here, and not under the lock
	m.last = key
}

// isNaN reports whether a key is equal to none, so that a map could never forget it.
func isNaN[K comparable](key K) bool { return key != key }

func (m *laneMap[T, K]) swap(place int) {
	if m.onTrack == nil {
		m.onTrack = new([trackSize]K)
	}
	m.last, m.onTrack[place] = m.onTrack[place], m.last
}

func (m *laneMap[T, K]) take(place int) K {
	if place == lastRead {
		return take(&m.last)
	}
	return take(&m.onTrack[place])
}

func (m *laneMap[T, K]) drop(from, end int64) {
	for i := from; i < end; i++ {
		take(&m.onTrack[place(i)])
	}
}

func (m *laneMap[T, K]) lane(place int) *lane[T] {
	key := m.take(place)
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
	if !isNaN(key) {
		m.busy[key] = l
	}
	return l
}

func (m *laneMap[T, K]) forget(l *lane[T]) {
	delete(m.busy, take(&m.keys[l.id]))
	m.idle = append(m.idle, l)
}

func (m *laneMap[T, K]) all() []*lane[T] { return m.lanes }

// isOpen reports whether the next item of a lane may pass, which none that is parked may. With
// priorities only one at a time is unstarted, so that it cannot be overtaken.
func (l *lane[T]) isOpen() bool {
	return l.passed < l.limit && !l.unstarted
}

func (g *gate[T]) pass(l *lane[T]) { l.passed, l.unstarted = l.passed+1, g.ranked }

// takeKey reports whether the item may pass, and parks it otherwise.
func (s *stage[T, R]) takeKey(it *item[T], place int) bool {
	l := s.gate.keys.lane(place)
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
	s.gate.awaitingKey += change
}

func (s *stage[T, R]) startWithKey(l *lane[T]) {
	l.unstarted = false
	s.unpark(l)
}

func (s *stage[T, R]) releaseKey(l *lane[T]) {
	l.passed--
	s.unpark(l)
	if l.passed == 0 {
		s.gate.keys.forget(l)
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

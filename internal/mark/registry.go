package mark

import (
	"math/bits"
	"sync/atomic"
)

// The registry files marks under small recycled numbers. It is the library's only
// global state, and takes no lock, so pools that share nothing else do not queue here.
//
// Invariants:
//   - A mark is held by one goroutine or is on the free stack. Only its holder
//     touches its body.
//   - Numbers start at 1; 0 ends the free stack.
//   - Every change to free raises its upper half, so a swap fails if the top was
//     taken and given back meanwhile.
var registry struct {
	free   atomic.Uint64 // a count of changes, then the top of the free stack
	held   atomic.Int64
	issued atomic.Uint32
	pages  [32]atomic.Pointer[[]Mark] // page i has the numbers from 1<<i to 1<<(i+1) - 1
}

// A Mark ties a goroutine to a Body.
type Mark struct {
	// Exit stands for the runtime.Goexit that is ending the goroutine, once that has been handled.
	Exit error

	body     Body
	spelling atomic.Uint64 // a generation, then the number
	below    atomic.Uint32 // the next number on the free stack
}

func numbered(n uint32) *Mark {
	i := bits.Len32(n) - 1
	if registry.pages[i].Load() == nil {
		page := make([]Mark, 1<<i)
		registry.pages[i].CompareAndSwap(nil, &page)
	}
	return &(*registry.pages[i].Load())[n-1<<i]
}

func take() *Mark {
	registry.held.Add(1)
	for {
		free := registry.free.Load()
		if uint32(free) == 0 {
			n := registry.issued.Add(1)
			m := numbered(n)
			m.spelling.Store(uint64(n))
			return m
		}
		if m := numbered(uint32(free)); setTop(free, m.below.Load()) {
			return m
		}
	}
}

// give frees m. If its body did not return, its frames stay on the stack while the
// deferred calls below them run, so it gets a spelling that they do not match.
func (m *Mark) give(returned bool) {
	if !returned {
		m.spelling.Add(1 << 32)
	}
	if m.Exit != nil {
		if outer := Current(); outer != nil {
			outer.Exit = m.Exit
		}
	}
	m.body, m.Exit = nil, nil
	registry.held.Add(-1)
	for {
		free := registry.free.Load()
		m.below.Store(uint32(free))
		if setTop(free, uint32(m.spelling.Load())) {
			return
		}
	}
}

func setTop(old uint64, n uint32) bool {
	return registry.free.CompareAndSwap(old, (old>>32+1)<<32|uint64(n))
}

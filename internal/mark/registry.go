package mark

import (
	"math/bits"
	"sync/atomic"
)

// A Registry files values under small recycled numbers. It takes no lock, so
// that pools which share nothing else do not queue here. A program can have only
// one, since all would spell with the same frames.
//
// Invariants:
//   - A number is held by one goroutine or is on the free stack. Only its holder
//     touches the slot's value.
//   - Numbers start at 1; 0 ends the free stack.
//   - Every change to free raises its upper half, so a swap fails if the top was
//     taken and given back meanwhile.
type Registry[T any] struct {
	free   atomic.Uint64 // a count of changes, then the top of the free stack
	issued atomic.Uint32
	pages  [32]atomic.Pointer[[]slot[T]] // page i has the numbers from 1<<i to 1<<(i+1) - 1
}

type slot[T any] struct {
	value *T
	below atomic.Uint32 // the next number on the free stack
}

func (r *Registry[T]) slot(n uint32) *slot[T] {
	i := bits.Len32(n) - 1
	if r.pages[i].Load() == nil {
		page := make([]slot[T], 1<<i)
		r.pages[i].CompareAndSwap(nil, &page)
	}
	return &(*r.pages[i].Load())[n-1<<i]
}

func (r *Registry[T]) take() uint32 {
	for {
		free := r.free.Load()
		n := uint32(free)
		if n == 0 {
			return r.issued.Add(1)
		}
		if r.setTop(free, r.slot(n).below.Load()) {
			return n
		}
	}
}

func (r *Registry[T]) give(n uint32) {
	for {
		free := r.free.Load()
		r.slot(n).below.Store(uint32(free))
		if r.setTop(free, n) {
			return
		}
	}
}

func (r *Registry[T]) setTop(old uint64, n uint32) bool {
	return r.free.CompareAndSwap(old, (old>>32+1)<<32|uint64(n))
}

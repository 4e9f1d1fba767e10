// Package span runs the slice forms: a task for each index of a range, with no driver and no
// buffer.
package span

import (
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/jitter"
	"github.com/claypoole/claypoole/internal/list"
	"github.com/claypoole/claypoole/internal/taskctx"
)

// A span is a run of indexes. Its owner claims one at a time from the front, so that none
// waits behind a slow task, and an idle worker takes the back half.
//
// Invariants:
//   - Only the owner writes next. Only a holder of the loop's lock writes end.
//   - The owner raises next and then reads end. A thief lowers end and then reads next, and
//     gives back what it finds claimed. An owner that loses asks again under the lock. So
//     each index goes to one of them.
type span struct {
	next, end atomic.Int64
	running   atomic.Pointer[taskctx.Context] // of the owner's latest task
	body      Body

	owned     bool
	link      list.Link[span] // among those that may have indexes left
	ownerLink list.Link[span]
	_         [64]byte // owners write next for each index
}

// claim returns the next index, and whether it is surely the owner's. If not, the owner
// must look at end again under the loop's lock.
func (s *span) claim() (i int64, ok bool) {
	i = s.next.Add(1) - 1
	jitter.Step()
	return i, i < s.end.Load()
}

// left returns how many indexes have not been claimed. It needs the loop's lock.
func (s *span) left() int64 { return max(0, s.end.Load()-s.next.Load()) }

// steal takes all but keep of the indexes that are left, from the back. It needs the loop's lock.
func (s *span) steal(keep int64) (from, end int64) {
	end = s.end.Load()
	jitter.Step()
	from = min(s.next.Load()+keep, end)
	s.end.Store(from)
	jitter.Step()
	if next := s.next.Load(); next > from {
		from = min(next, end)
		s.end.Store(from)
	}
	return from, end
}

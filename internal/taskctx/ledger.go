package taskctx

import (
	"math/rand/v2"
	"sync"
	"weak"

	"github.com/claypoole/claypoole/internal/fifo"
)

// A ledger lists links, so that whoever makes one can cut those that are dead.
//
// Their finalizers would do that too, but one goroutine runs them all. Among many busy goroutines it has
// too small a share of the cores, and links would be made faster than it cuts them. A new goroutine would
// wait as long for its turn.
//
// Invariants:
//   - A ledger keeps no tie reachable.
//   - Any goroutine outside a synctest bubble may cut its links, whatever locks of the user's it holds. So
//     it has no link that was made in a bubble, and none whose cut would call a user's code.
//   - Its lock is held for one push or pop. A look at a weak pointer may cost a goroutine its core.
//   - Each entry's finalizer prunes the ledger, so dead entries do not wait for a new link.
type ledger struct {
	mu      sync.Mutex
	entries fifo.Queue[ledgerEntry] // about the oldest first
	_       [64]byte
}

type ledgerEntry struct {
	tie  weak.Pointer[tie]
	link *link
}

var ledgers [16]ledger

// record lists the link of t in one of the ledgers, and returns that.
func record(t *tie) *ledger {
	l := &ledgers[rand.N(len(ledgers))]
	l.prune()
	l.push(ledgerEntry{weak.Make(t), t.link})
	return l
}

// prune cuts links until it meets one that is alive. It moves that to the back, where it hides no others.
func (l *ledger) prune() {
	for e, ok := l.pop(); ok; e, ok = l.pop() {
		if !e.link.isCut() && e.tie.Value() != nil {
			l.push(e)
			return
		}
		e.link.cut()
	}
}

func (l *ledger) push(e ledgerEntry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries.Push(e)
}

func (l *ledger) pop() (e ledgerEntry, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.entries.Len() == 0 {
		l.entries = fifo.Queue[ledgerEntry]{} // until now a burst may have left it a ring of 256 kB
		return e, false
	}
	return l.entries.Pop(), true
}

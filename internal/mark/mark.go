// Package mark answers one question: which task or source is this goroutine in?
//
// Go has no goroutine-local storage, and an iter.Seq has no argument that could
// carry a context. But a goroutine can read its own stack. So Run takes a small
// number, files its body under it, and spells the number in stack frames, one call
// for each digit, before it calls the body. Current reads the digits back.
//
// Reading the goroutine's id from runtime.Stack would do as well, but costs over
// a microsecond for each goroutine started, where this costs a few calls.
package mark

import (
	"runtime"
	"slices"
)

// A Body is what runs under a mark.
type Body interface{ RunMarked() }

// Run calls body under a new mark.
func Run(body Body) {
	m, returned := take(), false
	defer func() { m.give(returned) }()
	m.body = body
	spell(m.spelling.Load(), body)
	returned = true
}

// Run calls body under m, which is the calling goroutine's current mark or nil. It
// spares the registry, which all goroutines share.
func (m *Mark) Run(body Body) {
	if m == nil {
		Run(body)
		return
	}
	defer func(outer Body) { m.body = outer }(m.body)
	m.body = body
	spell(m.spelling.Load(), body)
}

// Body returns the innermost body that runs under m, or nil if m is nil.
func (m *Mark) Body() Body {
	if m == nil {
		return nil
	}
	return m.body
}

// Current returns the calling goroutine's innermost mark, or nil. Its cost grows with
// the number of frames above that mark, so it is never called for each item.
func Current() *Mark {
	if registry.held.Load() == 0 {
		return nil
	}
	var shallow [16]uintptr
	for pcs := shallow[:]; ; pcs = make([]uintptr, 2*len(pcs)) {
		depth := runtime.Callers(2, pcs)
		if m := read(pcs[:depth]); m != nil || depth < len(pcs) {
			return m
		}
	}
}

// read returns the first mark that is spelled whole in pcs, and still held.
func read(pcs []uintptr) *Mark {
	var n uint64
	spelling := false
	for _, pc := range pcs {
		if !spelling {
			n, spelling = 0, pc == bodyPC
		} else if digit := slices.Index(digitPCs[:], pc); digit >= 0 {
			n = n*base + uint64(digit)
		} else if m := numbered(uint32(n)); m.spelling.Load() == n {
			return m
		} else {
			spelling = false
		}
	}
	return nil
}

const base = 16

var (
	bodyPC   uintptr       // where spell calls the body
	digitPCs [base]uintptr // where it calls itself
)

func init() {
	for digit := range uint64(base) {
		var p probe
		spell(base+digit, &p)
		bodyPC, digitPCs[digit] = p[0], p[2]
	}
}

// A probe records the frames that it is called from.
type probe [3]uintptr

func (p *probe) RunMarked() { runtime.Callers(2, p[:]) }

// spell has a call for each digit, so that the return address tells which it was.
//
//go:noinline
func spell(n uint64, body Body) {
	if n == 0 {
		body.RunMarked()
		return
	}
	switch rest := n / base; n % base {
	case 0:
		spell(rest, body)
	case 1:
		spell(rest, body)
	case 2:
		spell(rest, body)
	case 3:
		spell(rest, body)
	case 4:
		spell(rest, body)
	case 5:
		spell(rest, body)
	case 6:
		spell(rest, body)
	case 7:
		spell(rest, body)
	case 8:
		spell(rest, body)
	case 9:
		spell(rest, body)
	case 10:
		spell(rest, body)
	case 11:
		spell(rest, body)
	case 12:
		spell(rest, body)
	case 13:
		spell(rest, body)
	case 14:
		spell(rest, body)
	case 15:
		spell(rest, body)
	}
}

// Package mark lets a function find out on whose behalf its goroutine runs.
//
// Go has no goroutine-local storage, and an iter.Seq has no argument that could
// carry a context. But a goroutine can read its own stack. So Run takes a small
// number, files a value under it, and spells the number in stack frames, one
// function to a digit, before it calls its body. Visit reads the digits back.
//
// Reading the goroutine's id from runtime.Stack would do as well, but costs over
// a microsecond for each goroutine started, where this costs a few calls.
package mark

import "runtime"

// A Body is what runs under a mark.
type Body interface{ RunMarked() }

// Run calls body with a mark for v on the stack.
func (r *Registry[T]) Run(v *T, body Body) {
	n := r.take()
	s := r.slot(n)
	s.value = v
	defer func() {
		s.value = nil
		r.give(n)
	}()
	spell(n, body)
}

// Visit calls f with the value of each mark on the calling goroutine's stack,
// innermost first. Its cost grows with the depth of the stack.
func (r *Registry[T]) Visit(f func(*T)) {
	var shallow [64]uintptr
	pcs := shallow[:]
	depth := runtime.Callers(2, pcs)
	for depth == len(pcs) {
		pcs = make([]uintptr, 4*len(pcs))
		depth = runtime.Callers(2, pcs)
	}
	for i := 0; i < depth; i++ {
		if pcs[i] != bodyPC {
			continue
		}
		// Below the body, frames of spell and of digits alternate, most
		// significant digit first.
		var n uint32
		for ; i+1 < depth && digitAt(pcs[i+1]) < base; i += 2 {
			n = n*base + digitAt(pcs[i+1])
		}
		f(r.slot(n).value)
	}
}

const base = 8

var (
	digits   [base]func(rest uint32, body Body)
	digitPCs [base]uintptr // where each digit calls spell
	bodyPC   uintptr       // where spell calls the body
)

func init() {
	digits = [base]func(uint32, Body){d0, d1, d2, d3, d4, d5, d6, d7}
	for d, digit := range digits {
		var p probe
		digit(0, &p)
		bodyPC, digitPCs[d] = p[0], p[1]
	}
}

// A probe records the two frames that it is called from.
type probe [2]uintptr

func (p *probe) RunMarked() { runtime.Callers(2, p[:]) }

// digitAt returns the digit whose frame is at pc, or base if there is none.
func digitAt(pc uintptr) uint32 {
	for d := range uint32(base) {
		if digitPCs[d] == pc {
			return d
		}
	}
	return base
}

//go:noinline
func spell(n uint32, body Body) {
	if n == 0 {
		body.RunMarked()
		return
	}
	digits[n%base](n/base, body)
}

//go:noinline
func d0(rest uint32, body Body) { spell(rest, body) }

//go:noinline
func d1(rest uint32, body Body) { spell(rest, body) }

//go:noinline
func d2(rest uint32, body Body) { spell(rest, body) }

//go:noinline
func d3(rest uint32, body Body) { spell(rest, body) }

//go:noinline
func d4(rest uint32, body Body) { spell(rest, body) }

//go:noinline
func d5(rest uint32, body Body) { spell(rest, body) }

//go:noinline
func d6(rest uint32, body Body) { spell(rest, body) }

//go:noinline
func d7(rest uint32, body Body) { spell(rest, body) }

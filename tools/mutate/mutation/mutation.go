// Package mutation holds the switches that the mutate command writes into the code
// under test. It is of no use to any other program.
//
// MUTANT is the number of the mutant that is on. If MUTANT_TRACE names a file, the
// number of each mutant that would have made a difference is appended to it.
package mutation

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"sync/atomic"
)

var (
	active = -1
	trace  *os.File
	traced [1 << 16]atomic.Bool // by number; internal/ has a few thousand mutants
)

func init() {
	if n, err := strconv.Atoi(os.Getenv("MUTANT")); err == nil {
		active = n
	}
	if path := os.Getenv("MUTANT_TRACE"); path != "" {
		var err error
		if trace, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0); err != nil {
			panic(err)
		}
	}
}

// pick gives mutated if mutant n is on. Inlining it would only slow the build.
//
//go:noinline
func pick(n int, original, mutated bool) bool {
	if trace != nil && original != mutated && !traced[n].Load() {
		traced[n].Store(true)
		fmt.Fprintln(trace, n)
	}
	if n == active {
		return mutated
	}
	return original
}

// Keep is true, or false under mutant n.
func Keep(n int) bool { return pick(n, true, false) }

// Negate is cond, or its opposite under mutant n.
func Negate(n int, cond bool) bool { return pick(n, cond, !cond) }

// Force is cond, or forced under mutant n.
func Force(n int, forced, cond bool) bool { return pick(n, cond, forced) }

// Less is a < b, or a <= b under mutant n.
func Less[T cmp.Ordered](n int, a, b T) bool { return pick(n, a < b, a <= b) }

// AtMost is a <= b, or a < b under mutant n.
func AtMost[T cmp.Ordered](n int, a, b T) bool { return pick(n, a <= b, a < b) }

// Greater is a > b, or a >= b under mutant n.
func Greater[T cmp.Ordered](n int, a, b T) bool { return pick(n, a > b, a >= b) }

// AtLeast is a >= b, or a > b under mutant n.
func AtLeast[T cmp.Ordered](n int, a, b T) bool { return pick(n, a >= b, a > b) }

// Package option holds what the options of a call set, and checks that they fit it.
package option

import (
	"math/bits"
	"time"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/meter"
)

// Names is a set of options.
type Names uint16

// These are named after the root package's functions.
const (
	WithBuffer Names = 1 << iota
	WithBacklog
	WithBudget
	WithSourceWait
	WithMeter
	ContinueOnError
	OnError
	OnSkip
	OnDiscard
	LimitBy
	PriorityBy
	PriorityBy2
)

// String names the first option in n.
func (n Names) String() string {
	return [...]string{
		"WithBuffer", "WithBacklog", "WithBudget", "WithSourceWait", "WithMeter", "ContinueOnError",
		"OnError", "OnSkip", "OnDiscard", "LimitBy", "PriorityBy", "PriorityBy2",
	}[bits.TrailingZeros16(uint16(n))]
}

// A Set is the options of one call. An option does not know the item types of the call
// that it will be given to, so its function is kept untyped until Func checks it.
type Set struct {
	Given Names
	Lazy  bool // set by package lazy, whose forms are the eager ones with this option

	Buffer, Backlog int
	Budget          int64
	SourceWait      time.Duration
	Meter           *meter.Meter
	WrapError       func(index int, err error) error

	Cost, OnError, OnSkip, OnDiscard, Keys, Priority any
}

// Lazy is the option that makes a map lazy.
func Lazy(s *Set) { s.Lazy = true }

// Gather applies the options.
func Gather[O ~func(*Set)](opts []O) Set {
	if len(opts) == 0 {
		return Set{}
	}
	var s Set
	for _, opt := range opts {
		fault.NotNil("an option", opt == nil)
		opt(&s)
	}
	return s
}

// Has reports whether the option was given.
func (s *Set) Has(n Names) bool { return s.Given&n != 0 }

// Refuse panics, with the reason, if one of these options was given.
func (s *Set) Refuse(n Names, reason string) {
	if s.Has(n) {
		fault.Misuse("%v: %s", s.Given&n, reason)
	}
}

// Func returns an option's function, or nil, as the type that the call needs.
func Func[F any](name Names, given any) F {
	f, ok := given.(F)
	if given != nil && !ok {
		fault.Misuse("%v: the option has a %T, and this call needs a %T", name, given, f)
	}
	return f
}

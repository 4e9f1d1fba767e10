package fault

import "fmt"

// Misuse panics with a message about a mistake in the caller's program.
func Misuse(format string, args ...any) {
	panic("claypoole: " + fmt.Sprintf(format, args...))
}

// NotNil panics if the named argument is nil.
func NotNil(name string, isNil bool) {
	if isNil {
		Misuse("%s is nil", name)
	}
}

// AtLeast panics if the named argument is below least.
func AtLeast[N int | int64](name string, value, least N) {
	if value < least {
		Misuse("%s is %d, and must be at least %d", name, value, least)
	}
}

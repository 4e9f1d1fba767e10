// Package clock tells the real clock from that of testing/synctest.
package clock

import "time"

// Fake reports whether the calling goroutine is in a synctest bubble, where the time
// has no monotonic reading.
func Fake() bool {
	now := time.Now()
	return now == now.Round(0) //nolint:staticcheck // Equal would ignore the monotonic reading.
}

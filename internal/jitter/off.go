//go:build !jitter

// Package jitter marks the steps between which the engine relies on the order of atomic
// operations, or has released a lock. Under the build tag jitter it yields at some of them, so
// that tests meet rare interleavings. Without the tag it compiles to nothing.
package jitter

// Slowdown scales the times by which tasks are judged.
const Slowdown = 1

// Step may yield.
func Step() {}

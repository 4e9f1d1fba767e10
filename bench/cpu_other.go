//go:build !unix

package main

import "time"

// cpuTime is nil where the process's processor time is not measured.
var cpuTime func() time.Duration

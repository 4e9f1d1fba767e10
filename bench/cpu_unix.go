//go:build unix

package main

import (
	"syscall"
	"time"
)

const hasCPUTime = true

// cpuTime returns the user and system time that this process has used.
func cpuTime() time.Duration {
	var use syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &use))
	return time.Duration(use.Utime.Nano() + use.Stime.Nano())
}

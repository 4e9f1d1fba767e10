//go:build !unix

package main

import "time"

// hasCPUTime is false where the lines in CPU time are left out.
const hasCPUTime = false

func cpuTime() time.Duration { return 0 }

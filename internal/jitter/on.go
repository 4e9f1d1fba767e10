//go:build jitter

package jitter

import (
	"hash/crc32"
	"math/rand/v2"
	"os"
	"runtime"
	"sync/atomic"
)

var (
	seed  = uint64(crc32.ChecksumIEEE([]byte(os.Getenv("CLAYPOOLE_JITTER"))))
	steps atomic.Uint64
)

// Step yields about once in 64 calls, which leaves tasks tiny enough for the paths without
// the lock. The environment variable CLAYPOOLE_JITTER, any text, seeds the choice.
func Step() {
	var random rand.PCG
	random.Seed(seed, steps.Add(1))
	if random.Uint64()%64 == 0 {
		runtime.Gosched()
	}
}

//go:build jitter

package jitter

import (
	"hash/crc32"
	"math/rand/v2"
	"os"
	"runtime"
	"sync/atomic"
)

// Slowdown lets tasks count as tiny even under the race detector.
const Slowdown = 30

var (
	seed  = uint64(crc32.ChecksumIEEE([]byte(os.Getenv("CLAYPOOLE_JITTER"))))
	steps atomic.Uint64
)

// Step yields about once in 64 calls. The environment variable CLAYPOOLE_JITTER, which may be
// any text, seeds the choice.
func Step() {
	var random rand.PCG
	random.Seed(seed, steps.Add(1))
	if random.Uint64()%64 == 0 {
		runtime.Gosched()
	}
}

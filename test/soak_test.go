// The soak runs random jobs on the real clock and real threads, while stops of
// every kind race with them. Many jobs are long rows of trivial tasks, for which
// the library has paths that a fake clock never reaches.
//
// A round (soak_round_test.go) runs a few jobs at once on a few pools, by a plan
// (soak_plan_test.go). A job is a pipeline (soak_pipeline_test.go) or a single
// call (soak_calls_test.go). Its tasks (soak_task_test.go) keep a ledger, which is
// checked when it is over (soak_audit_test.go).
//
//	go test ./test -run Soak -v -timeout 0 -soak.items 1e9 -soak.seed 2

package claypoole_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
)

var (
	soakItems  = flag.Float64("soak.items", 0, "soak until this many items are done, and not for a few seconds")
	soakSeed   = flag.Uint64("soak.seed", 1, "the seed of the soak's plans")
	soakRepeat = flag.Int("soak.round", unset, "repeat this round of the soak, and run no other")
)

const (
	shortSoak = 700 * time.Millisecond // for each number of threads

	// soakPatience is how long a round may go without progress.
	soakPatience = 2 * patience

	// heapSlack is for the runtime's caches and threads.
	heapSlack = 1 << 20
)

func TestSoak(t *testing.T) {
	threads := []int{1, 2, 8, 64}
	var total soakTally
	began := time.Now()
	for _, procs := range threads {
		t.Run(fmt.Sprint("procs=", procs), func(t *testing.T) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(procs))
			soak(t, procs, int64(*soakItems)/int64(len(threads)), &total)
		})
		if t.Failed() {
			return // A round that hangs leaves its goroutines behind.
		}
	}
	t.Logf("seed %d: %s", *soakSeed, total.summary(began))
}

type soakTally struct{ rounds, items, tasks int64 }

func (s *soakTally) add(more soakTally) {
	s.rounds += more.rounds
	s.items += more.items
	s.tasks += more.tasks
}

func (s *soakTally) summary(began time.Time) string {
	took := time.Since(began)
	return fmt.Sprintf("%d items and %d tasks in %d rounds and %v, %.0f items a second",
		s.items, s.tasks, s.rounds, took.Round(time.Millisecond), float64(s.items)/took.Seconds())
}

// soak runs rounds until so many items are done, or for a short time if that is 0.
func soak(t *testing.T, procs int, items int64, total *soakTally) {
	// These two outlive the rounds, so the heap shows whatever they keep of one.
	ctx, _ := cancellable(t)
	elder := cp.NewPool(cp.Unlimited)

	logged := captureSlog(t)
	warmRuntime()
	collectGarbage()
	goroutines, heap := runtime.NumGoroutine(), heapInUse()

	var tally soakTally
	began := time.Now()
	for n := 0; tally.items < items || items == 0 && time.Since(began) < shortSoak; n++ {
		number := n
		if *soakRepeat != unset {
			number = *soakRepeat
		}
		plan := drawSoakPlan(dice{rand.New(rand.NewPCG(*soakSeed, uint64(procs)<<32|uint64(number)))})
		round := newSoakRound(ctx, plan, elder, goroutines+1)
		problems := round.watch()
		if logged.count() > 0 {
			problems = append(problems, "logged: "+logged.text())
		}
		if len(problems) > 0 {
			t.Fatalf("-run Soak/procs=%d$ -soak.seed %d -soak.round %d\n%v\n%s",
				procs, *soakSeed, number, plan, strings.Join(problems, "\n"))
		}
		tally.add(round.tally())
	}
	total.add(tally)
	t.Log(tally.summary(began))

	require.True(t, onceCollected(func() bool { return heapInUse() <= heap+heapSlack }),
		"with seed %d the live heap grew by %d bytes", *soakSeed, heapInUse()-heap)
	t.Logf("the live heap changed by %+d bytes", heapInUse()-heap)
	runtime.KeepAlive(elder)
}

// warmRuntime has more goroutines at once than a round will. The runtime never
// frees its record of one, which would otherwise look like a leak.
func warmRuntime() {
	const crowd = 5000
	before := runtime.NumGoroutine()
	var started sync.WaitGroup
	started.Add(crowd)
	for range crowd {
		go func() {
			spin(2 * time.Microsecond)
			started.Done()
			started.Wait()
		}()
	}
	awaitGoroutines(before)
}

// awaitGoroutines returns once there are at most n.
func awaitGoroutines(n int) {
	for tries := 0; runtime.NumGoroutine() > n; tries++ {
		if runtime.Gosched(); tries > 100 {
			time.Sleep(50 * time.Microsecond)
		}
	}
}

// watch runs the round, and gives what went wrong. A hang comes with every stack.
func (r *soakRound) watch() []string {
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.run()
	}()
	watchdog := time.NewTicker(soakPatience)
	defer watchdog.Stop()
	for last := int64(0); ; {
		select {
		case <-done:
			return r.problems.all()
		case <-watchdog.C:
		}
		now := r.progress.Load()
		if now == last {
			return append(r.problems.all(), fmt.Sprintf("no progress for %v\n%s", soakPatience, allStacks()))
		}
		last = now
	}
}

// longestJob is shorter under the race detector, which makes an item ten times as costly.
var longestJob = func() int {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return 50_000
	}
	return 1_000_000
}()

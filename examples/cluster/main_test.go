//go:build unix

package main

import (
	"context"
	"log"
	"os"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/claypoole/claypoole/examples/internal/proctest"
)

const (
	stallEnv  = "CLUSTER_TEST_STALL"
	sixJobs   = "-jobs=6"
	wantTotal = "412849 primes below 6000000\n"
)

func TestMain(m *testing.M) {
	proctest.Main(m, func() {
		if os.Getenv(stallEnv) != "" {
			runWith(stallAfterFirstJob)
		} else {
			main()
		}
	})
}

// stallAfterFirstJob keeps a worker in mid-run for as long as a test needs.
func stallAfterFirstJob(ctx context.Context, job int) (int, error) {
	if job > 0 {
		log.Printf("job %d stalled", job)
		<-ctx.Done()
	}
	return countPrimes(ctx, job)
}

// A cluster is a server and a coordinator. Its test starts the workers.
type cluster struct {
	t           *testing.T
	url         string
	coordinator *proctest.Process
	broker      *broker
}

func startCluster(t *testing.T, lease string) cluster {
	t.Helper()
	server, err := startServer()
	require.NoError(t, err)
	t.Cleanup(server.stop)

	c := cluster{t: t, url: server.ClientURL()}
	c.coordinator = proctest.New(t, "-url", c.url, "-lease", lease, "-workers=0", sixJobs).Start()
	c.coordinator.Await("jobs queued")
	c.broker, err = connect(t.Context(), c.url, (*broker).join)
	require.NoError(t, err)
	t.Cleanup(c.broker.close)
	return c
}

// startWorker starts a worker with a pool of one, and so a buffer of two.
func (c cluster) startWorker(env ...string) *proctest.Process {
	p := proctest.New(c.t, "-url", c.url, "-worker")
	p.Cmd.Env = append(append(p.Cmd.Env, "GOMAXPROCS=1"), env...)
	return p.Start()
}

func (c cluster) startStalledWorker() *proctest.Process {
	p := c.startWorker(stallEnv + "=1")
	p.Await(`job \d+ stalled`)
	return p
}

// awaitQueue waits until so many jobs are held by workers, and so many are not
// yet taken. The server sends no event for that, so it has to ask.
func (c cluster) awaitQueue(held int, untaken uint64) {
	c.t.Helper()
	require.EventuallyWithT(c.t, func(t *assert.CollectT) {
		info, err := c.broker.queue.Info(c.t.Context())
		require.NoError(t, err)
		assert.Equal(t, held, info.NumAckPending)
		assert.Equal(t, untaken, info.NumPending)
	}, 30*time.Second, 5*time.Millisecond)
}

// requireEveryJobDone checks the total and the queue, and stops the last worker.
func (c cluster) requireEveryJobDone(worker *proctest.Process) {
	c.t.Helper()
	require.Equal(c.t, wantTotal, c.coordinator.RequireExit(0).Stdout.String())
	c.awaitQueue(0, 0)
	worker.Signal(syscall.SIGTERM)
	worker.RequireExit(0)
}

func TestItStartsItsOwnServerAndWorkers(t *testing.T) {
	p := proctest.New(t, sixJobs).Start().RequireExit(0)
	assert.Equal(t, wantTotal, p.Stdout.String())
	assert.Contains(t, p.Stderr.String(), "6 jobs queued at nats://127.0.0.1:")
}

func TestEveryJobIsDoneWhenOneOfTwoWorkersIsKilled(t *testing.T) {
	c := startCluster(t, "3s")
	victim := c.startStalledWorker()
	survivor := c.startWorker()
	survivor.Await(`job \d+ done`)

	victim.Signal(syscall.SIGKILL)
	victim.RequireExit(-1)

	survivor.Await("job 1 done") // the victim was in the middle of it
	c.requireEveryJobDone(survivor)
}

func TestStoppedWorkerHandsBackItsJobs(t *testing.T) {
	c := startCluster(t, "1h") // no lease will end
	leaver := c.startStalledWorker()
	c.awaitQueue(2, 3) // job 0 is done, 1 is running and 2 is waiting

	leaver.Signal(syscall.SIGTERM)
	leaver.RequireExit(0)
	handedBack := regexp.MustCompile(`job \d+ handed back`).FindAllString(leaver.Stderr.String(), -1)
	assert.ElementsMatch(t, []string{"job 1 handed back", "job 2 handed back"}, handedBack)

	c.requireEveryJobDone(c.startWorker())
}

func TestRepeatedAndMalformedJobsChangeNothing(t *testing.T) {
	c := startCluster(t, "1h")
	leaver := c.startStalledWorker() // it keeps the run open until both are seen
	for _, job := range []string{"0", "nonsense"} {
		_, err := c.broker.js.Publish(t.Context(), subject, []byte(job))
		require.NoError(t, err)
	}
	worker := c.startWorker()
	worker.Await("job 0 done")
	worker.Await(`malformed job "nonsense"`)

	leaver.Signal(syscall.SIGTERM)
	c.requireEveryJobDone(worker)
}

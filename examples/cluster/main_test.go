//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/claypoole/claypoole/examples/internal/proctest"
)

func TestItStartsItsOwnServerAndWorkers(t *testing.T) {
	p := proctest.New(t, sixJobs).Start().RequireExit(0)
	assert.Equal(t, wantTotal, p.Stdout.String())
	assert.Contains(t, p.Stderr.String(), "queueing 6 jobs at nats://127.0.0.1:")
}

func TestJobsOfOneKeyRunInOrderAcrossWorkers(t *testing.T) {
	journal := filepath.Join(t.TempDir(), "journal")
	t.Setenv(journalEnv, journal)
	c := startCluster(t, "-keys=2", "-lease=1h")
	c.startWorker("journal", 2)
	c.startWorker("journal", 2)
	c.requireEveryJobDone()

	text, err := os.ReadFile(journal)
	require.NoError(t, err)
	var byKey [2][]int
	for field := range strings.FieldsSeq(string(text)) {
		job, err := strconv.Atoi(field)
		require.NoError(t, err)
		byKey[job%2] = append(byKey[job%2], job)
	}
	assert.Equal(t, [2][]int{{0, 0, 2, 2, 4, 4}, {1, 1, 3, 3, 5, 5}}, byKey, "the start and the end of each job")
}

func TestEveryJobIsDoneWhenAWorkerIsKilled(t *testing.T) {
	c := startCluster(t, "-lease=1s")
	victim := c.startWorker("stall", 1)
	victim.Await("started")
	victim.Signal(syscall.SIGKILL)
	victim.RequireExit(-1)
	c.requireEveryJobDone(c.startWorker("", 1))
}

func TestStoppedWorkerHandsBackItsJobs(t *testing.T) {
	c := startCluster(t, "-lease=1h") // no lease will end
	leaver := c.startWorker("stall", 1)
	c.awaitQueue(2, 4) // one job is running and one is waiting

	leaver.Signal(syscall.SIGTERM)
	leaver.RequireExit(0)
	assert.Equal(t, 2, strings.Count(leaver.Stderr.String(), `" handed back`))
	c.requireEveryJobDone(c.startWorker("", 1))
}

func TestEverythingOutlastsARestartOfTheServer(t *testing.T) {
	c := startCluster(t, "-lease=2s", "-keys=3")
	worker := c.startWorker("slow", 4) // it has room, so it is also asking for a job
	c.awaitQueue(3, 0)
	c.restartServer(2 * time.Second) // the jobs end meanwhile
	c.requireEveryJobDone(worker)
}

func TestWorkerEndsWhenTheQueueIsDeleted(t *testing.T) {
	c := startCluster(t, "-jobs=1")
	worker := c.startWorker("", 1)
	c.coordinator.RequireExit(0)
	require.NoError(t, c.broker.js.DeleteStream(t.Context(), streamName))
	assert.Contains(t, worker.RequireExit(1).Stderr.String(), "the queue is gone")
}

func TestJobsLongerThanTheLeaseRunOnce(t *testing.T) {
	c := startCluster(t, "-lease=1s")
	worker := c.startWorker("slow", 4) // two jobs also wait for longer than the lease
	c.requireEveryJobDone(worker)

	info, err := c.broker.queue.Info(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 6, info.Delivered.Consumer)
}

func TestFailingJobComesAFewTimesWithDelaysAndEndsTheRun(t *testing.T) {
	c := startCluster(t, "-jobs=1", "-lease=1h")
	start := time.Now()
	worker := c.startWorker("fail", 1)

	assert.Contains(t, c.coordinator.RequireExit(1).Stderr.String(), "job 0: out of luck")
	assert.GreaterOrEqual(t, time.Since(start), (1+2+4+8)*firstDelay)
	assert.Empty(t, c.coordinator.Stdout.String())
	c.awaitQueue(0, 0)
	worker.Signal(syscall.SIGTERM)
	assert.Equal(t, maxTries, strings.Count(worker.RequireExit(0).Stderr.String(), "job 0 started"))
	assert.Positive(t, c.broker.queue.CachedInfo().Config.MaxDeliver)
}

func TestJobThatKillsItsWorkersIsGivenUp(t *testing.T) {
	c := startCluster(t, "-jobs=1", "-lease=500ms")
	for range maxTries {
		c.startWorker("crash", 1).RequireExit(-1)
	}
	c.startWorker("crash", 1)
	assert.Contains(t, c.coordinator.RequireExit(1).Stderr.String(), "job 0: no result after 5 deliveries")
}

func TestBadJobsFailAndTheWorkerGoesOn(t *testing.T) {
	c := startCluster(t, "-lease=1h")
	worker := c.startWorker("panic", 1)
	for _, job := range []string{"9223372036854775807", "9223372036854", "-1", "nonsense", ""} {
		assert.ErrorContains(t, c.call(job), "not a number from 0 to", job)
	}
	assert.EqualError(t, c.call("7"), "job 7: panic: seven")

	for job, id := range map[string]string{"1": "", "2": "a.> b"} {
		_, err := c.broker.js.Publish(t.Context(), subject, []byte(job), jetstream.WithMsgID(id))
		require.NoError(t, err)
		worker.Await(`job "` + job + `": dropped`)
	}
	assert.NoError(t, c.call("0"), "a repeated job does not change the total")
	c.requireEveryJobDone(worker)
}

func TestBadArgumentsAreNamed(t *testing.T) {
	for arg, want := range map[string]string{
		"-keys=0":    "-keys from 1",
		"-lease=1ns": "-lease from 100ms",
		"-worker":    "-worker needs -url",
		"100":        `unexpected argument "100"`,
	} {
		assert.Contains(t, proctest.New(t, arg).Start().RequireExit(1).Stderr.String(), want)
	}
}

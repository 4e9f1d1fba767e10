//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/claypoole/claypoole/examples/internal/proctest"
)

const (
	solverEnv  = "CLUSTER_TEST_SOLVER"
	journalEnv = "CLUSTER_TEST_JOURNAL"
	sixJobs    = "-jobs=6"
	wantTotal  = "412849 primes below 6000000\n"
)

// quirks are what a test's worker can do before it solves a job.
var quirks = map[string]func(ctx context.Context, job int) error{
	"": func(context.Context, int) error { return nil },
	"stall": func(ctx context.Context, _ int) error {
		<-ctx.Done()
		return nil
	},
	"slow": func(context.Context, int) error {
		time.Sleep(1500 * time.Millisecond)
		return nil
	},
	"fail":  func(context.Context, int) error { return errors.New("out of luck") },
	"crash": func(context.Context, int) error { return syscall.Kill(os.Getpid(), syscall.SIGKILL) },
	"panic": func(_ context.Context, job int) error {
		if job == 7 {
			panic("seven")
		}
		return nil
	},
	// Earlier jobs take longer, so later ones would overtake them if they could.
	"journal": func(_ context.Context, job int) error {
		f, err := os.OpenFile(os.Getenv(journalEnv), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			return err
		}
		fmt.Fprintln(f, job)
		time.Sleep(time.Duration(6-job) * 50 * time.Millisecond)
		fmt.Fprintln(f, job)
		return f.Close()
	},
}

func TestMain(m *testing.M) {
	proctest.Main(m, func() {
		runWith(func(ctx context.Context, job int) (int, error) {
			log.Printf("job %d started", job)
			if err := quirks[os.Getenv(solverEnv)](ctx, job); err != nil {
				return 0, err
			}
			return countPrimes(ctx, job)
		})
	})
}

// A cluster is a server and a coordinator. Its test starts the workers.
type cluster struct {
	t           *testing.T
	dir, url    string
	server      *server.Server
	coordinator *proctest.Process
	broker      *broker
}

func startCluster(t *testing.T, args ...string) *cluster {
	t.Helper()
	c := &cluster{t: t, dir: t.TempDir()}
	var err error
	c.server, err = startServer(c.dir, server.RANDOM_PORT)
	require.NoError(t, err)
	t.Cleanup(func() { c.server.Shutdown() })

	c.url = c.server.ClientURL()
	c.coordinator = proctest.New(t, append([]string{"-url", c.url, "-workers=0", sixJobs}, args...)...).Start()
	c.coordinator.Await("queueing")
	c.broker, err = connect(t.Context(), c.url, (*broker).join)
	require.NoError(t, err)
	t.Cleanup(c.broker.close)
	return c
}

func (c *cluster) restartServer(outage time.Duration) {
	c.t.Helper()
	port := c.server.Addr().(*net.TCPAddr).Port
	c.server.Shutdown()
	time.Sleep(outage)
	restarted, err := startServer(c.dir, port)
	require.NoError(c.t, err)
	c.server = restarted
}

// startWorker starts a worker with a buffer of twice the size of its pool.
func (c *cluster) startWorker(quirk string, poolSize int) *proctest.Process {
	p := proctest.New(c.t, "-url", c.url, "-worker")
	p.Cmd.Env = append(p.Cmd.Env, fmt.Sprint("GOMAXPROCS=", poolSize), solverEnv+"="+quirk)
	return p.Start()
}

// call has one more job done, and returns its error.
func (c *cluster) call(job string) error {
	ctx, cancel := context.WithTimeout(c.t.Context(), 30*time.Second)
	defer cancel()
	_, err := c.broker.call(ctx, job)
	return err
}

// awaitQueue waits until so many jobs are held by workers, and so many are not
// yet taken. The server sends no event for that, so it has to ask.
func (c *cluster) awaitQueue(held int, untaken uint64) {
	c.t.Helper()
	require.EventuallyWithT(c.t, func(t *assert.CollectT) {
		info, err := c.broker.queue.Info(c.t.Context())
		require.NoError(t, err)
		assert.Equal(t, held, info.NumAckPending)
		assert.Equal(t, untaken, info.NumPending)
	}, 30*time.Second, 5*time.Millisecond)
}

// requireEveryJobDone checks the total and the queue, and stops the workers.
func (c *cluster) requireEveryJobDone(workers ...*proctest.Process) {
	c.t.Helper()
	require.Equal(c.t, wantTotal, c.coordinator.RequireExit(0).Stdout.String())
	c.awaitQueue(0, 0)
	for _, worker := range workers {
		worker.Signal(syscall.SIGTERM)
		worker.RequireExit(0)
	}
}

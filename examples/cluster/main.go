// Cluster counts primes on several processes, which take their jobs from a NATS
// JetStream work queue. From the repository root:
//
//	go run -C examples/cluster . [-jobs N] [-keys N] [-workers N] [-lease D]
//
// That starts a NATS server on loopback and the workers, queues the jobs and adds
// up their results. To use more machines, give it a server of your own, and then
// join workers to it from anywhere:
//
//	go run -C examples/cluster . -url nats://HOST:4222
//	go run -C examples/cluster . -url nats://HOST:4222 -worker
//
// Each job has a key, as an event has an account: its number modulo -keys. The
// jobs of one key are done in order, whichever workers get them, because each is
// queued only when the one before it has a result.
//
// A worker renews the lease of every job that it holds, and acknowledges a job
// only when its result is stored. On SIGTERM or Ctrl-C it hands its jobs back; if
// it is killed, they return to the queue when their lease ends. A job may
// therefore run twice, and is counted once. One that fails comes again after a
// growing delay, and ends the run with status 1 if five deliveries bring no
// result. Everything carries on through a restart of the server.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"
)

var (
	serverURL = flag.String("url", "", "the NATS server to use, in place of an embedded one")
	isWorker  = flag.Bool("worker", false, "take jobs from the server at -url until stopped")
	jobs      = flag.Int("jobs", 100, "how many jobs to queue; each covers a million numbers")
	keys      = flag.Int("keys", 16, "how many keys to spread the jobs over")
	workers   = flag.Int("workers", 2, "how many worker processes to start")
	lease     = flag.Duration("lease", 5*time.Second, "how long a silent worker keeps its jobs")
)

func main() { runWith(countPrimes) }

func runWith(solve solver) {
	log.SetFlags(0)
	log.SetPrefix("cluster: ")
	flag.Parse()
	if err := run(solve); err != nil {
		log.Fatal(err)
	}
}

func run(solve solver) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()

	url := *serverURL
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case *jobs < 0 || *jobs > maxJob || *workers < 0 || *keys < 1 || *lease < 100*time.Millisecond:
		return fmt.Errorf("want -jobs from 0 to %d, -workers from 0, -keys from 1 and -lease from 100ms", maxJob)
	case *isWorker && url == "":
		return errors.New("-worker needs -url")
	case *isWorker:
		return work(ctx, url, solve)
	case url == "":
		return withServer(func(url string) error { return coordinate(ctx, url) })
	}
	return coordinate(ctx, url)
}

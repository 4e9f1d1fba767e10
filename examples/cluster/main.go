// Cluster counts primes on several processes, which take their jobs from a NATS
// JetStream work queue. From the repository root:
//
//	go run -C examples/cluster . [-jobs N] [-workers N]
//
// That starts a NATS server on loopback, fills the queue, starts the workers and
// adds up their results. To use more machines, give it a server of your own,
// and then join workers to it from anywhere:
//
//	go run -C examples/cluster . -url nats://HOST:4222
//	go run -C examples/cluster . -url nats://HOST:4222 -worker
//
// A worker acknowledges a job only when its result is stored. On SIGTERM or
// Ctrl-C it hands back the jobs that it holds; if it is killed, they return to
// the queue when their lease ends. A job may therefore run twice, and is
// counted once.
package main

import (
	"context"
	"errors"
	"flag"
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
	workers   = flag.Int("workers", 2, "how many worker processes to start")
	lease     = flag.Duration("lease", 5*time.Second, "how long a worker may hold a job before it goes to another")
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
	case *jobs < 0 || *workers < 0 || *lease <= 0:
		return errors.New("-jobs and -workers must not be negative, and -lease must be positive")
	case *isWorker && url == "":
		return errors.New("-worker needs -url")
	case *isWorker:
		return work(ctx, url, solve)
	case url == "":
		server, err := startServer()
		if err != nil {
			return err
		}
		defer server.stop()
		url = server.ClientURL()
	}
	return coordinate(ctx, url)
}

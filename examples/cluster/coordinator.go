package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	cp "github.com/claypoole/claypoole"
	"github.com/claypoole/claypoole/iter"
)

// coordinate queues the jobs, starts the workers and prints the total.
func coordinate(ctx context.Context, url string) error {
	b, err := connect(ctx, url, (*broker).create)
	if err != nil {
		return err
	}
	defer b.close()

	// The watch starts first, so that no result is missed.
	watcher, err := b.results.WatchAll(context.WithoutCancel(ctx), jetstream.UpdatesOnly())
	if err != nil {
		return err
	}
	pending := map[string]bool{}
	for job := range *jobs {
		key := strconv.Itoa(job)
		if _, err := b.js.Publish(ctx, subject, []byte(key)); err != nil {
			return err
		}
		pending[key] = true
	}
	log.Printf("%d jobs queued at %s", *jobs, b.js.Conn().ConnectedUrlRedacted())

	ctx, stopWorkers := startWorkers(ctx, url, *workers)
	defer stopWorkers()
	total, err := addUp(ctx, watcher.Updates(), pending)
	if err != nil {
		return err
	}
	fmt.Printf("%d primes below %d\n", total, int64(*jobs)*jobSpan)
	return nil
}

// addUp sums the first result of each pending job.
func addUp(ctx context.Context, results <-chan jetstream.KeyValueEntry, pending map[string]bool) (int64, error) {
	var total int64
	for len(pending) > 0 {
		select {
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		case result, ok := <-results:
			if !ok {
				return 0, errors.New("lost the connection to the server")
			}
			if !pending[result.Key()] {
				continue
			}
			count, err := strconv.ParseInt(string(result.Value()), 10, 64)
			if err != nil {
				return 0, err
			}
			total += count
			delete(pending, result.Key())
		}
	}
	return total, nil
}

// startWorkers runs n workers until stop is called. The context that it returns
// ends if none of them is left.
func startWorkers(ctx context.Context, url string, n int) (_ context.Context, stop func()) {
	if n == 0 {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		cp.PDoseq(cp.NewPool(n), iter.Range(n), func(int) {
			if err := runWorker(ctx, url); err != nil && ctx.Err() == nil {
				log.Printf("lost a worker: %v", err)
			}
		})
		cancel(errors.New("every worker has exited"))
	}()
	return ctx, func() {
		cancel(nil)
		<-exited
	}
}

func runWorker(ctx context.Context, url string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, self, "-worker", "-url", url)
	cmd.Stderr = os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	return cmd.Run()
}

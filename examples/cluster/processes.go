package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"syscall"
	"time"

	cp "github.com/claypoole/claypoole"
)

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
		cp.PRange(cp.NewPool(n), n, func(int) {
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

package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	cp "github.com/claypoole/claypoole"
)

// pollWait is the longest that one request for a job waits on an empty queue.
const pollWait = 500 * time.Millisecond

// work does jobs until ctx ends. The stage's buffer limits how many it holds,
// so the rest stay in the queue for other workers.
func work(ctx context.Context, url string, solve solver) error {
	log.SetPrefix(fmt.Sprintf("worker %d: ", os.Getpid()))
	b, err := connect(ctx, url, (*broker).join)
	if err != nil {
		return err
	}
	defer b.close()

	do := func(ctx context.Context, msg jetstream.Msg) (int, error) { return b.do(ctx, msg, solve) }
	done := cp.UPMapErr(ctx, cp.NewPool(runtime.GOMAXPROCS(0)), do, b.jobs(ctx),
		cp.ContinueOnError(),
		cp.OnSkip(handBack),
		cp.WithSourceWait(4*pollWait), // a job that arrives during the stop is handed back too
	)
	for job, err := range done {
		var item *cp.ItemError
		switch {
		case err == nil:
			log.Printf("job %d done", job)
		case errors.As(err, &item):
			log.Print(item.Err)
		case ctx.Err() == nil:
			return err
		}
	}
	return nil
}

// jobs takes one message from the queue for each pull, and none ahead.
func (b *broker) jobs(ctx context.Context) iter.Seq2[jetstream.Msg, error] {
	return func(yield func(jetstream.Msg, error) bool) {
		for ctx.Err() == nil {
			msg, err := b.queue.Next(jetstream.FetchMaxWait(pollWait))
			if errors.Is(err, nats.ErrTimeout) {
				continue
			}
			if !yield(msg, err) || err != nil {
				return
			}
		}
	}
}

// do solves a job, stores its result, and only then acknowledges it.
func (b *broker) do(ctx context.Context, msg jetstream.Msg, solve solver) (int, error) {
	job, err := strconv.Atoi(string(msg.Data()))
	if err != nil || job < 0 {
		// No other worker would do better, so it leaves the queue for good.
		return 0, errors.Join(fmt.Errorf("malformed job %q", msg.Data()), msg.Term())
	}
	count, err := solve(ctx, job)
	if err == nil {
		// Finished work is worth storing even during a stop.
		_, err = b.results.PutString(context.WithoutCancel(ctx), strconv.Itoa(job), strconv.Itoa(count))
	}
	if err != nil {
		handBack(msg)
		return job, fmt.Errorf("job %d: %w", job, err)
	}
	return job, msg.Ack()
}

// handBack returns a job to the queue without waiting for its lease to end.
func handBack(msg jetstream.Msg) {
	if err := msg.Nak(); err != nil {
		log.Printf("job %s could not be handed back: %v", msg.Data(), err)
		return
	}
	log.Printf("job %s handed back", msg.Data())
}

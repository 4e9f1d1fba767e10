package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// pollWait is the longest that one request for a job waits on an empty queue. A
// stop lets that request end, so that a job on its way is handed back too.
const pollWait = 500 * time.Millisecond

// A delivery is a job that this worker holds. Its lease is renewed, while it waits
// for a slot as well as while it runs, until release is called.
type delivery struct {
	jetstream.Msg
	release func()
}

// deliveries takes one job from the queue for each pull, and none ahead. It
// outlasts a lost connection, and fails only if the queue is gone for good.
func (b *broker) deliveries() iter.Seq2[delivery, error] {
	lease := b.queue.CachedInfo().Config.AckWait
	return cpiter.Generate(func(ctx context.Context, yield func(delivery) bool) error {
		for ctx.Err() == nil {
			switch msg, err := b.queue.Next(jetstream.FetchMaxWait(pollWait)); {
			case err == nil:
				yield(hold(msg, lease)) // ctx ends when yield returns false
			case errors.Is(err, nats.ErrTimeout):
			case b.gone(ctx):
				return fmt.Errorf("the queue is gone: %w", err)
			default:
				log.Printf("waiting for the server: %v", err)
				_ = cp.Sleep(ctx, pollWait)
			}
		}
		return nil
	})
}

func (b *broker) gone(ctx context.Context) bool {
	_, err := b.queue.Info(ctx)
	return errors.Is(err, jetstream.ErrConsumerNotFound) || errors.Is(err, jetstream.ErrStreamNotFound) || b.js.Conn().IsClosed()
}

func hold(msg jetstream.Msg, lease time.Duration) delivery {
	released := make(chan struct{})
	go func() {
		for {
			select {
			case <-released:
				return
			case <-time.After(lease / 4):
				_ = msg.InProgress() // at worst the job runs twice
			}
		}
	}()
	// The send waits for the goroutine, so no renewal can follow a Nak and undo it.
	return delivery{msg, func() { released <- struct{}{} }}
}

// handBack returns a job to the queue without waiting for its lease to end.
func (d delivery) handBack() {
	d.release()
	if err := d.Nak(); err != nil {
		log.Printf("job %q could not be handed back: %v", d.Data(), err)
		return
	}
	log.Printf("job %q handed back", d.Data())
}

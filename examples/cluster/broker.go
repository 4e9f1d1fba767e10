package main

import (
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	streamName   = "PRIME_JOBS"
	subject      = "primes.jobs"
	consumerName = "workers"
	bucketName   = "PRIME_COUNTS"

	maxTries  = 5 // deliveries of a job, after which it has failed
	maxOutage = 2 * time.Minute
)

// A result is what became of a job.
type result struct {
	Primes  int
	Failure string `json:",omitempty"`
}

// A broker is a connection to the work queue, and to the bucket that has the
// results under their jobs' message IDs.
type broker struct {
	js      jetstream.JetStream
	queue   jetstream.Consumer
	results jetstream.KeyValue
}

// connect opens the queue and the bucket by calling open, which is either
// [broker.create] or [broker.join].
func connect(ctx context.Context, url string, open func(*broker, context.Context) error) (*broker, error) {
	conn, err := nats.Connect(url, nats.MaxReconnects(-1), nats.ReconnectWait(250*time.Millisecond))
	if err != nil {
		return nil, fmt.Errorf("connecting to -url: %w", err)
	}
	b := new(broker)
	if b.js, err = jetstream.New(conn); err == nil {
		err = open(b, ctx)
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("opening the queue: %w", err)
	}
	return b, nil
}

func (b *broker) create(ctx context.Context) error {
	stream, err := b.js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
		Name:      streamName,
		Subjects:  []string{subject},
		Retention: jetstream.WorkQueuePolicy,
	})
	if err != nil {
		return err
	}
	b.queue, err = stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable:   consumerName,
		AckPolicy: jetstream.AckExplicitPolicy,
		AckWait:   *lease,
		// The deliveries after maxTries only record the failure. Without them, a job
		// that kills its workers would never get a result.
		MaxDeliver: 2 * maxTries,
	})
	if err != nil {
		return err
	}
	b.results, err = b.js.CreateOrUpdateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: bucketName, TTL: 24 * time.Hour})
	return err
}

func (b *broker) join(ctx context.Context) (err error) {
	if b.queue, err = b.js.Consumer(ctx, streamName, consumerName); err != nil {
		return err
	}
	b.results, err = b.js.KeyValue(ctx, bucketName)
	return err
}

// close waits for the server to have the last acknowledgements. If it does not
// get them, the leases run out instead.
func (b *broker) close() {
	_ = b.js.Conn().FlushTimeout(2 * time.Second)
	b.js.Conn().Close()
}

// persist repeats a request until the server answers it, through a restart for
// instance. It gives up after maxOutage or when ctx ends, but always tries once.
func persist[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	answer, err := backoff.Retry(ctx, func() (T, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		return request(ctx)
	}, backoff.WithMaxElapsedTime(maxOutage))
	return answer, backoff.LastError(err)
}

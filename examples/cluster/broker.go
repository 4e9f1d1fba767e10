package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	streamName   = "PRIME_JOBS"
	subject      = "primes.jobs"
	consumerName = "workers"
	bucketName   = "PRIME_COUNTS"
)

// A broker is a connection to the work queue, and to the bucket that has the
// results under their jobs' numbers.
type broker struct {
	js      jetstream.JetStream
	queue   jetstream.Consumer
	results jetstream.KeyValue
}

// connect opens the queue and the bucket by calling open, which is either
// [broker.create] or [broker.join].
func connect(ctx context.Context, url string, open func(*broker, context.Context) error) (*broker, error) {
	conn, err := nats.Connect(url)
	if err != nil {
		return nil, err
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
	})
	if err != nil {
		return err
	}
	b.results, err = b.js.CreateOrUpdateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: bucketName})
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

// An embeddedServer is a NATS server in this process, on a loopback port.
type embeddedServer struct {
	*server.Server
	dir string
}

func startServer() (embeddedServer, error) {
	dir, err := os.MkdirTemp("", "cluster")
	if err != nil {
		return embeddedServer{}, err
	}
	ns, err := server.NewServer(&server.Options{
		Host:      "127.0.0.1",
		Port:      server.RANDOM_PORT,
		JetStream: true,
		StoreDir:  dir,
		NoSigs:    true,
	})
	if err != nil {
		return embeddedServer{}, errors.Join(err, os.RemoveAll(dir))
	}
	s := embeddedServer{ns, dir}
	s.Start()
	if !s.ReadyForConnections(30 * time.Second) {
		s.stop()
		return embeddedServer{}, errors.New("the embedded server did not start")
	}
	return s, nil
}

func (s embeddedServer) stop() {
	s.Shutdown()
	s.WaitForShutdown()
	os.RemoveAll(s.dir)
}

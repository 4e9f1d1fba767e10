package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/nats-io/nats.go/jetstream"

	cp "github.com/claypoole/claypoole"
	"github.com/claypoole/claypoole/iter"
)

// coordinate starts the workers, has them do the jobs and prints the total.
func coordinate(ctx context.Context, url string) error {
	b, err := connect(ctx, url, (*broker).create)
	if err != nil {
		return err
	}
	defer b.close()
	log.Printf("queueing %d jobs at %s", *jobs, b.js.Conn().ConnectedUrlRedacted())

	ctx, stopWorkers := startWorkers(ctx, url, *workers)
	defer stopWorkers()

	// The order is kept here. LimitBy in the workers would not be enough, since the
	// queue can give two jobs of one key to two of them.
	key := func(job int) int { return job % *keys }
	count := func(ctx context.Context, job int) (int, error) { return b.call(ctx, strconv.Itoa(job)) }
	var total int64
	for primes, err := range cp.UPMapErr(ctx, cp.NewPool(*keys), count, iter.Range(*jobs), cp.LimitBy(key, 1)) {
		if err != nil {
			return err
		}
		total += int64(primes)
	}
	_, err = fmt.Printf("%d primes below %d\n", total, int64(*jobs)*jobSpan)
	return err
}

// call queues a job and waits for its result. It polls, because a watch can stay
// silent for many seconds after a restart of the server.
func (b *broker) call(ctx context.Context, job string) (int, error) {
	id := rand.Text() // the server drops a second message with the same ID
	_, err := persist(ctx, func(ctx context.Context) (*jetstream.PubAck, error) {
		return b.js.Publish(ctx, subject, []byte(job), jetstream.WithMsgID(id))
	})
	var r result
	for pause, found := 2*time.Millisecond, false; err == nil && !found; pause = min(pause*3/2, time.Second/4) {
		if err = cp.Sleep(ctx, pause); err == nil {
			found, err = persist(ctx, func(ctx context.Context) (bool, error) { return b.lookUp(ctx, id, &r) })
		}
	}
	if err == nil && r.Failure != "" {
		err = errors.New(r.Failure)
	}
	if err != nil {
		return 0, fmt.Errorf("job %s: %w", job, err)
	}
	return r.Primes, nil
}

func (b *broker) lookUp(ctx context.Context, id string, r *result) (found bool, _ error) {
	entry, err := b.results.Get(ctx, id)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, backoff.Permanent(json.Unmarshal(entry.Value(), r))
}

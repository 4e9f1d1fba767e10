package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	cp "github.com/claypoole/claypoole"
)

// firstDelay is how long a job stays away after its first failure. It then doubles.
const firstDelay = 200 * time.Millisecond

var validID = regexp.MustCompile(`^[\w-]{1,100}$`)

// work does jobs until ctx ends. The stage's buffer limits how many it holds,
// so the rest stay in the queue for other workers.
func work(ctx context.Context, url string, solve solver) error {
	log.SetPrefix(fmt.Sprintf("worker %d: ", os.Getpid()))
	b, err := connect(ctx, url, (*broker).join)
	if err != nil {
		return err
	}
	defer b.close()

	err = cp.PDoseqErr(ctx, cp.NewPool(runtime.GOMAXPROCS(0)), b.deliveries(),
		func(ctx context.Context, d delivery) error { return b.do(ctx, d, solve) },
		cp.OnSkip(delivery.handBack),
		cp.OnError(func(d delivery, err *cp.ItemError) error {
			log.Printf("job %q: %v", d.Data(), err.Err)
			return nil
		}),
	)
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// do stores what became of a job, and only then acknowledges it. If it has
// nothing to store yet, the job goes back to the queue.
func (b *broker) do(ctx context.Context, d delivery, solve solver) error {
	meta, err := d.Metadata()
	id := d.Headers().Get(jetstream.MsgIDHeader)
	if err != nil || !validID.MatchString(id) {
		d.release()
		return errors.Join(errors.New("dropped: it has no ID fit to store a result under"), err, d.Term())
	}
	r, err := attempt(ctx, string(d.Data()), meta.NumDelivered, solve)
	if err == nil {
		value, _ := json.Marshal(r) // a result always encodes
		_, err = persist(ctx, func(ctx context.Context) (uint64, error) { return b.results.Put(ctx, id, value) })
	}
	if err != nil && ctx.Err() != nil {
		d.handBack()
		return nil
	}
	switch d.release(); {
	case err != nil:
		return errors.Join(err, d.NakWithDelay(firstDelay<<(meta.NumDelivered-1)))
	case r.Failure != "":
		return errors.Join(errors.New(r.Failure), d.Term())
	}
	log.Printf("job %q done", d.Data())
	return d.Ack()
}

// attempt gives a job's result, or an error if another try might do better.
func attempt(ctx context.Context, text string, try uint64, solve solver) (r result, err error) {
	job, err := strconv.Atoi(text)
	switch {
	case err != nil || job < 0 || job > maxJob:
		return result{Failure: fmt.Sprintf("not a number from 0 to %d", maxJob)}, nil
	case try > maxTries:
		return result{Failure: fmt.Sprintf("no result after %d deliveries", maxTries)}, nil
	}
	defer func() {
		// A panic would end the stage, and then the next worker's, and the next.
		if value := recover(); value != nil {
			log.Printf("job %d panicked: %v\n%s", job, value, debug.Stack())
			r, err = result{Failure: fmt.Sprint("panic: ", value)}, nil
		}
	}()
	r.Primes, err = solve(ctx, job)
	if err != nil && ctx.Err() == nil && try == maxTries {
		return result{Failure: fmt.Sprintf("%v, at the last of %d tries", err, maxTries)}, nil
	}
	return r, err
}

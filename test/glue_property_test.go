package claypoole_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// A consumerPlan is a consumer of a queue: FromChan, a map and a timed batch,
// which is stopped at some moment. Its times are in milliseconds.
type consumerPlan struct {
	Gaps                 []int  // before each message
	Map                  string // the name of a variant
	BatchFirst, Filtered bool   // the batch comes before the map; glue stands before the batch
	Pool, Size           int
	MaxWait, Task, Flush int
	Doseq                bool // a PDoseqErr takes the batches, and not a loop
	LeaveAfter           int  // so many flushes, by a break or an error
	CancelAt             int
}

func drawConsumer(t *rapid.T) consumerPlan {
	return consumerPlan{
		Gaps: rapid.SliceOfN(rapid.IntRange(0, 6), 1, 20).Draw(t, "gaps"),
		Map: rapid.SampledFrom([]string{
			"PMap", "UPMap", "PMapErr(Seq)", "UPMapErr(Seq)", "lazy.PMap", "lazy.UPMap", "lazy.PMapErr(Seq)", "lazy.UPMapErr(Seq)",
		}).Draw(t, "map"),
		BatchFirst: rapid.Bool().Draw(t, "batch first"),
		Filtered:   rapid.Bool().Draw(t, "filtered"),
		Pool:       rapid.IntRange(1, 3).Draw(t, "pool"),
		Size:       rapid.IntRange(1, 5).Draw(t, "size"),
		MaxWait:    rapid.IntRange(1, 6).Draw(t, "max wait"),
		Task:       rapid.IntRange(0, 6).Draw(t, "task"),
		Flush:      rapid.IntRange(0, 9).Draw(t, "flush"),
		Doseq:      rapid.Bool().Draw(t, "doseq"),
		LeaveAfter: rapid.IntRange(1, 8).Draw(t, "leave after"),
		CancelAt:   rapid.IntRange(0, 60).Draw(t, "cancel at"),
	}
}

func millis(n int) time.Duration { return time.Duration(n) * time.Millisecond }

// A consumerRun notes each message wherever it ends up.
type consumerRun struct {
	consumerPlan
	found journal[int]
}

func (c *consumerRun) findAll(batch []int) {
	for _, message := range batch {
		c.found.add(message)
	}
}

// consumerMap starts the plan's map, whose hooks call find.
func consumerMap[T any](ctx context.Context, c *consumerRun, src stream[T], find func(T)) stream[T] {
	all := variantsWith[T](anyVariant)
	v := all[slices.IndexFunc(all, func(v variant[T]) bool { return v.name == c.Map })]
	return v.call(stageArgs[T]{ctx, cp.NewPool(c.Pool), src, func(_ context.Context, item T) (T, error) {
		time.Sleep(millis(c.Task))
		return item, nil
	}, []cp.Option{cp.OnSkip(find), cp.OnDiscard(find)}})
}

// batch gives the batch a hook only where it may have to pull ahead.
func (c *consumerRun) batch(src stream[int]) stream[[]int] {
	wait, hook := millis(c.MaxWait), cp.OnSkip(c.found.add)
	switch {
	case src.seq != nil && c.Filtered:
		return plainStream(cpiter.Batch(cpiter.Filter(src.seq, keepAll), c.Size, wait, hook))
	case src.seq != nil:
		return plainStream(cpiter.Batch(src.seq, c.Size, wait))
	case c.Filtered:
		return fallibleStream(cpiter.BatchErr(cpiter.FilterErr(src.seq2, keepAll), c.Size, wait, hook))
	}
	return fallibleStream(cpiter.BatchErr(src.seq2, c.Size, wait))
}

func (c *consumerRun) consume(ctx context.Context, queue <-chan int) {
	var batches stream[[]int]
	if messages := plainStream(cpiter.FromChan(queue)); c.BatchFirst {
		batches = consumerMap(ctx, c, c.batch(messages), c.findAll)
	} else {
		batches = c.batch(consumerMap(ctx, c, messages, c.found.add))
	}

	flushes := 0
	flush := func(_ context.Context, batch []int) error {
		c.findAll(batch)
		time.Sleep(millis(c.Flush))
		if flushes++; flushes == c.LeaveAfter {
			return errTask
		}
		return nil
	}
	switch {
	case c.Doseq && batches.seq != nil:
		_ = cp.PDoseqErr(ctx, cp.NewPool(1), batches.seq, flush, cp.OnSkip(c.findAll))
	case c.Doseq:
		_ = cp.PDoseqErr(ctx, cp.NewPool(1), batches.seq2, flush, cp.OnSkip(c.findAll))
	default:
		for batch, err := range batches.fallible() {
			if err != nil || flush(ctx, batch) != nil {
				break
			}
		}
	}
}

// execute gives what was found by the time the consumer returned, and what was
// left in the channel.
func (c *consumerRun) execute() []int {
	queue, sent := make(chan int, len(c.Gaps)), make(chan struct{})
	go func() {
		defer close(sent)
		defer close(queue)
		for message, gap := range c.Gaps {
			time.Sleep(millis(gap))
			queue <- message
		}
	}()
	ctx, cancel := context.WithTimeout(context.Background(), millis(c.CancelAt))
	defer cancel()

	c.consume(ctx, queue)
	found := c.found.all()
	<-sent
	time.Sleep(time.Second)
	for message := range queue {
		found = append(found, message)
	}
	return found
}

func TestPropertyEveryMessageIsDeliveredInAHookOrInTheChannel(t *testing.T) {
	checkProperty(t, 1000, func(rt *rapid.T) {
		c := &consumerRun{consumerPlan: drawConsumer(rt)}
		var found []int
		require.NoError(rt, tryInBubble(t, func() { found = c.execute() }))
		slices.Sort(found)
		require.Equal(rt, upTo(len(c.Gaps)), found)
	})
}

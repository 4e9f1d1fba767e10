package claypoole_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	cp "github.com/claypoole/claypoole"
	"github.com/claypoole/claypoole/iter"
)

// The buffer limits how many items are pulled and not yet finished, however
// large the pool. With one place, the tasks take turns.
func ExampleWithBuffer() {
	cp.PDoseq(cp.NewPool(8), iter.Range(2), func(n int) {
		fmt.Println("begin", n)
		fmt.Println("end", n)
	}, cp.WithBuffer(1))
	// Output:
	// begin 0
	// end 0
	// begin 1
	// end 1
}

// A backlog holds from the call on, so an endless source is safe even before
// the loop begins.
func ExampleWithBacklog() {
	const buffer, backlog = 4, 6
	var pulled atomic.Int64
	naturals := func(yield func(int) bool) {
		for yield(int(pulled.Add(1))) {
			continue
		}
	}
	labels := cp.PMap(cp.NewPool(2), strconv.Itoa, naturals, cp.WithBuffer(buffer), cp.WithBacklog(backlog))

	const wanted = 3
	fmt.Println(slices.Collect(iter.Take(labels, wanted)))
	fmt.Println("within the bound:", pulled.Load() <= wanted+buffer+backlog)
	// Output:
	// [1 2 3]
	// within the bound: true
}

// The source is blocked in a read that nothing can interrupt. The loop waits a
// moment for it, and then ends without it.
func ExampleWithSourceWait() {
	terminal, keyboard := io.Pipe()
	defer keyboard.Close()
	lines := iter.Lines(io.MultiReader(strings.NewReader("quit\n"), terminal))
	shout := func(_ context.Context, line string) (string, error) { return strings.ToUpper(line), nil }

	commands := cp.PMapErr(context.Background(), cp.NewPool(2), shout, lines, cp.WithSourceWait(time.Millisecond))
	for command, err := range commands {
		if err != nil || command == "QUIT" {
			break
		}
	}
	fmt.Println("left the loop")
	// Output: left the loop
}

func ExampleContinueOnError() {
	parse := func(_ context.Context, s string) (int, error) { return strconv.Atoi(s) }
	fields := slices.Values([]string{"10", "twenty", "30"})

	for n, err := range cp.PMapErr(context.Background(), cp.NewPool(4), parse, fields, cp.ContinueOnError()) {
		switch item, ok := errors.AsType[*cp.ItemError](err); {
		case ok:
			fmt.Println("item", item.Index, "is bad")
		case err != nil: // a failed source, or a cancellation
			fmt.Println(err)
			return
		default:
			fmt.Println(n)
		}
	}
	// Output:
	// 10
	// item 1 is bad
	// 30
}

// A message that was taken from a queue and never handled can be put back.
func ExampleOnSkip() {
	taken := make(chan struct{})
	messages := func(yield func(string) bool) {
		if yield("first") {
			close(taken)
			yield("second")
		}
	}
	handle := func(context.Context, string) error {
		<-taken
		return errors.New("the database is down")
	}
	putBack := func(message string) { fmt.Println("put back:", message) }

	fmt.Println(cp.PDoseqErr(context.Background(), cp.NewPool(1), messages, handle, cp.OnSkip(putBack)))
	// Output:
	// put back: second
	// the database is down
}

// A result that holds a resource can be released if the loop never gets it.
func ExampleOnDiscard() {
	var opened sync.WaitGroup
	opened.Add(3)
	open := func(name string) string {
		defer opened.Done()
		return "connection to " + name
	}
	closeUnused := func(conn string) { fmt.Println("closed", conn) }

	for conn := range cp.PMap(cp.NewPool(3), open, slices.Values([]string{"a", "b", "c"}), cp.OnDiscard(closeUnused)) {
		opened.Wait()
		fmt.Println("used", conn)
		break
	}
	// Unordered output:
	// used connection to a
	// closed connection to b
	// closed connection to c
}

// Priority orders the tasks that are waiting, so this example keeps the pool
// busy until all of them are.
func ExamplePriorityBy() {
	pool := cp.NewPool(1)
	queued := make(chan struct{})
	if err := pool.Go(func() { <-queued }); err != nil {
		fmt.Println(err)
		return
	}
	words := func(yield func(string) bool) {
		defer close(queued)
		slices.Values([]string{"cup", "pitcher", "plate"})(yield)
	}

	longestFirst := cp.PriorityBy(func(word string) int { return len(word) })
	cp.PDoseq(pool, words, func(word string) { fmt.Println(word) }, longestFirst)
	// Output:
	// pitcher
	// plate
	// cup
}

func ExamplePriorityBy2() {
	pool := cp.NewPool(1)
	queued := make(chan struct{})
	if err := pool.Go(func() { <-queued }); err != nil { // busy until every alert waits
		fmt.Println(err)
		return
	}
	alerts := func(yield func(string, int) bool) {
		defer close(queued)
		maps.All(map[string]int{"slow page": 1, "site down": 9, "disk filling": 5})(yield)
	}

	bySeverity := cp.PriorityBy2(func(_ string, severity int) int { return severity })
	cp.PDoseq2(pool, alerts, func(alert string, _ int) { fmt.Println(alert) }, bySeverity)
	// Output:
	// site down
	// disk filling
	// slow page
}

package claypoole_test

import (
	"fmt"
	"log"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
)

// A testError is compared by address, which shows that it arrived unwrapped.
type testError struct{ text string }

func (e *testError) Error() string { return e.text }

var (
	errTask   error = &testError{"the task failed"}
	errSource error = &testError{"the source failed"}
	errCause  error = &testError{"the caller gave up"}
)

// A gauge counts the goroutines inside a piece of code.
type gauge struct {
	mu           sync.Mutex
	inside, most int
}

func (g *gauge) add(n int) (inside, most int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inside += n
	g.most = max(g.most, g.inside)
	return g.inside, g.most
}

func (g *gauge) enter() { g.add(1) }
func (g *gauge) leave() { g.add(-1) }

func (g *gauge) now() int {
	inside, _ := g.add(0)
	return inside
}

func (g *gauge) peak() int {
	_, most := g.add(0)
	return most
}

// work stays inside until everything else in the bubble that can run has done so.
func (g *gauge) work() {
	g.enter()
	defer g.leave()
	time.Sleep(time.Millisecond)
}

// A journal is a list that many goroutines add to.
type journal[T any] struct {
	mu      sync.Mutex
	entries []T
}

func (j *journal[T]) add(v T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, v)
}

func (j *journal[T]) all() []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries)
}

func (j *journal[T]) count() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.entries)
}

// A logBook keeps one entry for each record logged.
type logBook struct{ journal[string] }

func (b *logBook) Write(record []byte) (int, error) {
	b.add(strings.TrimSpace(string(record)))
	return len(record), nil
}

func (b *logBook) text() string { return strings.Join(b.all(), "\n") }

// captureSlog takes over the default logger until the test ends.
func captureSlog(t *testing.T) *logBook {
	logger, writer, flags := slog.Default(), log.Writer(), log.Flags()
	t.Cleanup(func() {
		slog.SetDefault(logger)
		log.SetOutput(writer)
		log.SetFlags(flags)
	})
	book := new(logBook)
	slog.SetDefault(slog.New(slog.NewTextHandler(book, nil)))
	return book
}

// upTo returns 0 to n-1, and nil for none, as an empty journal does.
func upTo(n int) (ints []int) {
	for i := range n {
		ints = append(ints, i)
	}
	return ints
}

func itself(i int) int { return i }

// goroutineName returns "goroutine N" for the caller.
func goroutineName() string {
	buf := make([]byte, 64)
	name, _, _ := strings.Cut(string(buf[:runtime.Stack(buf, false)]), " [")
	return name
}

func allStacks() string {
	dump := make([]byte, 1<<20)
	return string(dump[:runtime.Stack(dump, true)])
}

// recovered calls f and returns the value that it panics with, if any.
func recovered(f func()) (value any) {
	defer func() { value = recover() }()
	f()
	return nil
}

func panicAsError(f func()) error {
	switch value := recovered(f).(type) {
	case nil:
		return nil
	case error:
		return value
	default:
		return fmt.Errorf("panic: %v", value)
	}
}

// raisedBy returns the *PanicError that wait must panic with.
func raisedBy(t *testing.T, wait func() error) *cp.PanicError {
	t.Helper()
	raised, ok := recovered(func() { _ = wait() }).(*cp.PanicError)
	require.True(t, ok, "want a panic with a *PanicError")
	return raised
}

func union[V any](a, b map[string]V) map[string]V {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return both
}

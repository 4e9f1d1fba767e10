package iter_test

import (
	"bufio"
	"context"
	"io"
	"math"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

func TestLinesSplitsAsBufioDoes(t *testing.T) {
	long := strings.Repeat("x", 1<<17)
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"empty":                   {"", nil},
		"one newline":             {"\n", []string{""}},
		"final newline":           {"a\nb\n", []string{"a", "b"}},
		"no final newline":        {"a\nb", []string{"a", "b"}},
		"blank lines":             {"\na\n\n\nb\n\n", []string{"", "a", "", "", "b", ""}},
		"CRLF":                    {"a\r\n\r\nb\r\n", []string{"a", "", "b"}},
		"only one CR is dropped":  {"a\r\r\n", []string{"a\r"}},
		"CR within a line":        {"a\rb\n", []string{"a\rb"}},
		"CR at the end":           {"a\r", []string{"a"}},
		"not UTF-8":               {"\xff\x00\n", []string{"\xff\x00"}},
		"BOM":                     {"\ufeffa\r\nb", []string{"a", "b"}},
		"BOM alone":               {"\ufeff", nil},
		"BOM and a blank line":    {"\ufeff\n", []string{""}},
		"only one BOM is dropped": {"\ufeff\ufeffa", []string{"\ufeffa"}},
		"BOM in a later line":     {"a\n\ufeffb", []string{"a", "\ufeffb"}},
		"part of a BOM":           {"\xef\xbb", []string{"\xef\xbb"}},
		"past bufio's limit":      {"a\n" + long + "\r\nb", []string{"a", long, "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			readers := []io.Reader{strings.NewReader(c.text), iotest.DataErrReader(strings.NewReader(c.text))}
			if len(c.text) < len(long) {
				readers = append(readers, iotest.OneByteReader(strings.NewReader(c.text)))
			}
			for _, r := range readers {
				got, err := cpiter.Collect(cpiter.Lines(r))
				assert.NoError(t, err)
				assert.Equal(t, c.want, got)
			}
		})
	}
}

func TestLinesEndsWithAReadError(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want []pair[string, error]
	}{
		"at the start":  {"", []pair[string, error]{bad[string]()}},
		"between lines": {"a\nb\n", []pair[string, error]{good("a"), good("b"), bad[string]()}},
		// Half a line must not pass for a whole one.
		"in mid-line":       {"a\nhal", []pair[string, error]{good("a"), bad[string]()}},
		"between CR and LF": {"a\nb\r", []pair[string, error]{good("a"), bad[string]()}},
	} {
		t.Run(name, func(t *testing.T) {
			failing := func() io.Reader { return io.MultiReader(strings.NewReader(c.text), iotest.ErrReader(errBroken)) }
			assert.Equal(t, c.want, slices.Collect(joined(cpiter.Lines(failing()))))
			assert.Equal(t, c.want, slices.Collect(joined(cpiter.Lines(iotest.DataErrReader(failing())))),
				"the error comes with the last bytes")
		})
	}
}

func TestLinesTakesAnUnexpectedEOFForAnError(t *testing.T) {
	_, err := cpiter.Collect(cpiter.Lines(iotest.ErrReader(io.ErrUnexpectedEOF)))
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestLinesGivesALineBeforeReadingOn(t *testing.T) {
	r, w := io.Pipe()
	defer r.Close()
	go func() { _, _ = io.WriteString(w, "a\n") }() // shorter than a BOM
	assert.Equal(t, []pair[string, error]{good("a")}, slices.Collect(cpiter.Take(joined(cpiter.Lines(r)), 1)))
}

// filler is an endless line of NUL bytes.
type filler struct{}

func (filler) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestLinesHoldsUpTo64MiB(t *testing.T) {
	const limit = 64 << 20
	for name, c := range map[string]struct {
		length  int64
		rest    string
		want    []int
		tooLong bool
	}{
		"at the limit, CRLF":       {limit, "\r\nb", []int{1, limit, 1}, false},
		"at the limit, no newline": {limit, "", []int{1, limit}, false},
		"a byte over, LF":          {limit + 1, "\nb", []int{1}, true},
		"a byte over, no newline":  {limit + 1, "", []int{1}, true},
		"without end":              {math.MaxInt64, "", []int{1}, true},
	} {
		t.Run(name, func(t *testing.T) {
			defer runtime.GC() // Keeps one line's buffers from adding to the next one's.
			r := io.MultiReader(strings.NewReader("a\n"), io.LimitReader(filler{}, c.length), strings.NewReader(c.rest))
			lines, err := cpiter.Collect(cpiter.Lines(r))

			var lengths []int
			for _, line := range lines {
				lengths = append(lengths, len(line))
			}
			assert.Equal(t, c.want, lengths)
			if c.tooLong {
				assert.ErrorIs(t, err, bufio.ErrTooLong)
			} else {
				assert.NoError(t, err)
			}
		})
	}
}

func TestLinesDoesNotWaitForABlockedFileOrConnection(t *testing.T) {
	for name, open := range map[string]func(*testing.T) (io.ReadCloser, io.WriteCloser){
		"file": func(t *testing.T) (io.ReadCloser, io.WriteCloser) {
			r, w, err := os.Pipe()
			require.NoError(t, err)
			return r, w
		},
		"connection": func(*testing.T) (io.ReadCloser, io.WriteCloser) { return net.Pipe() },
	} {
		t.Run(name, func(t *testing.T) {
			r, w := open(t)
			defer w.Close()
			defer r.Close()
			go func() { _, _ = io.WriteString(w, "first\n") }()

			outcome := make(chan error, 1)
			go func() {
				outcome <- cp.PDoseqErr(context.Background(), cp.NewPool(1), cpiter.Lines(r), func(context.Context, string) error {
					time.Sleep(20 * time.Millisecond) // for the next read to block
					return errBroken
				}, cp.WithSourceWait(-1))
			}()
			select {
			case err := <-outcome:
				assert.Same(t, errBroken, err)
			case <-time.After(10 * time.Second):
				t.Error("the stage waits for the read")
			}
		})
	}
}

// A slowReader gives a line at once, and takes its time over each later one.
type slowReader struct{ begun, ended atomic.Int32 }

func (r *slowReader) Read(p []byte) (int, error) {
	defer r.ended.Add(1)
	if r.begun.Add(1) > 1 {
		time.Sleep(50 * time.Millisecond)
	}
	return copy(p, "line\n"), nil
}

func TestLinesWaitsForTheReadOfAnyOtherReader(t *testing.T) {
	r := new(slowReader)
	assert.Same(t, errBroken, cp.PDoseqErr(context.Background(), cp.NewPool(1), cpiter.Lines(r), func(context.Context, string) error {
		time.Sleep(10 * time.Millisecond)
		return errBroken
	}))
	assert.Equal(t, r.begun.Load(), r.ended.Load())
}

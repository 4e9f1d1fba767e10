package iter

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"os"

	"github.com/claypoole/claypoole/internal/chain"
	"github.com/claypoole/claypoole/internal/fault"
)

const (
	maxLine = 64 << 20
	bom     = "\uFEFF"
)

// Lines gives the lines of r without their "\n" or "\r\n". Blank lines are kept, the
// last line needs no newline, and a leading UTF-8 byte order mark is dropped.
//
// A read error, or a line of more than 64 MiB (bufio.ErrTooLong), comes as an error
// after the complete lines, and ends the sequence. A line that an error cut short is
// not given. Lines reads ahead, so a loop that leaves early loses its place in r.
//
// If the stage that reads it stops, Lines does not wait for a blocked read of an *os.File
// or a net.Conn. Close the file or the connection to end that read.
func Lines(r io.Reader) iter.Seq2[string, error] {
	fault.NotNil("the source reader r", r == nil)
	return chain.Fallible(chain.Seq[string]{Loop: func(stop *chain.Stop, yield func(string, error) bool, _ func(string)) {
		sc := bufio.NewScanner(stoppable(r, stop))
		sc.Buffer(nil, len(bom)+maxLine+len("\r\n"))
		sc.Split(splitLines(sc))
		number := 1
		for ; !stop.Fired() && sc.Scan(); number++ {
			if !yield(sc.Text(), nil) {
				return
			}
		}
		switch err := sc.Err(); {
		case err == nil || stop.Fired():
		case errors.Is(err, bufio.ErrTooLong):
			yield("", fmt.Errorf("claypoole: line %d is longer than 64 MiB: %w", number, err))
		default:
			yield("", err)
		}
	}})
}

// splitLines is bufio.ScanLines, without a line that an error cut short or a leading mark.
func splitLines(sc *bufio.Scanner) bufio.SplitFunc {
	first := true
	searched := 0 // spares a long line that comes in small reads a search from its start
	return func(data []byte, atEOF bool) (int, []byte, error) {
		atEOF = atEOF && sc.Err() == nil
		if searched > 0 && !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		n, line, err := bufio.ScanLines(data, atEOF)
		searched = 0
		if n == 0 {
			searched = len(data)
		} else if first {
			first, line = false, bytes.TrimPrefix(line, []byte(bom))
			if len(line) == 0 && n == len(bom) {
				line = nil // the input is empty but for the mark
			}
		}
		if len(line) > maxLine {
			return 0, nil, bufio.ErrTooLong
		}
		return n, line, err
	}
}

var errStopped = errors.New("claypoole: the loop was stopped")

// A readerFunc is an io.Reader.
type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(b []byte) (int, error) { return f(b) }

// stoppable returns r as a part of the loop that stop belongs to. The buffer of a read that
// the stop has left behind must not be used again.
func stoppable(r io.Reader, stop *chain.Stop) io.Reader {
	if stop == nil {
		return r
	}
	_, isFile := r.(*os.File)
	_, isConn := r.(net.Conn)
	if isFile || isConn { // each read costs a goroutine, so they are made large
		return bufio.NewReaderSize(readerFunc(func(b []byte) (int, error) { return readUnless(stop, r, b) }), 64<<10)
	}
	return readerFunc(func(b []byte) (int, error) {
		if stop.Fired() {
			return 0, errStopped
		}
		stop.Enter()
		defer stop.Leave()
		return r.Read(b)
	})
}

func readUnless(stop *chain.Stop, r io.Reader, b []byte) (int, error) {
	if stop.Fired() {
		return 0, errStopped
	}
	var (
		n        int
		err      error
		panicked any
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() { panicked = recover() }() // a net.Conn may be the user's own
		n, err = r.Read(b)
	}()
	select {
	case <-done:
		if panicked != nil {
			panic(panicked)
		}
		return n, err
	case <-stop.Done():
		return 0, errStopped
	}
}

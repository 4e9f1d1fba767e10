package iter

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/claypoole/claypoole/internal/fault"
)

const maxLine = 64 << 20

// Lines gives the lines of r without their "\n" or "\r\n". Blank lines are kept, and
// the last line needs no newline.
//
// A read error, or a line of more than 64 MiB (bufio.ErrTooLong), comes as an error
// after the complete lines, and ends the sequence. A line that an error cut short is
// not given. Lines reads ahead, so a loop that leaves early loses its place in r.
func Lines(r io.Reader) iter.Seq2[string, error] {
	fault.NotNil("the source reader r", r == nil)
	return func(yield func(string, error) bool) {
		sc := bufio.NewScanner(r)
		sc.Buffer(nil, maxLine+len("\r\n"))
		searched := 0 // spares a long line that comes in small reads a search from its start
		sc.Split(func(data []byte, atEOF bool) (int, []byte, error) {
			atEOF = atEOF && sc.Err() == nil
			if searched > 0 && !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
				searched = len(data)
				return 0, nil, nil
			}
			n, line, err := bufio.ScanLines(data, atEOF)
			if searched = 0; n == 0 {
				searched = len(data)
			}
			if len(line) > maxLine {
				return 0, nil, bufio.ErrTooLong
			}
			return n, line, err
		})
		number := 1
		for ; sc.Scan(); number++ {
			if !yield(sc.Text(), nil) {
				return
			}
		}
		if err := sc.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield("", fmt.Errorf("claypoole: line %d is longer than 64 MiB: %w", number, err))
		} else if err != nil {
			yield("", err)
		}
	}
}

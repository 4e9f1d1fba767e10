// Compress writes its standard input to its standard output as gzip, on every
// core (up to 64) and in under 100 MiB, whatever the size of the input. From
// the repository root:
//
//	go run ./examples/compress < big > big.gz
//
// Blocks are deflated side by side and written in order, as one gzip stream.
// Its trailer is written only after a clean end, so a read or write error
// leaves a message, status 1, and output that gunzip rejects.
package main

import (
	"bytes"
	"compress/flate"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"iter"
	"log"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	cp "github.com/claypoole/claypoole"
)

// A worker costs about 1.2 MiB: its compressor and two blocks.
const (
	blockSize  = 128 << 10
	maxWorkers = 64
)

const (
	header     = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff" // RFC 1952: deflate, no name, no time
	finalBlock = "\x03\x00"                                 // RFC 1951: empty, and marked as the last
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("compress: ")
	signal.Ignore(syscall.SIGPIPE) // a closed pipe is a write error like any other
	debug.SetGCPercent(5)          // nearly all of the heap is reused, so it need not double

	if err := compress(os.Stdout, os.Stdin, min(runtime.GOMAXPROCS(0), maxWorkers)); err != nil {
		log.Fatal(err)
	}
}

func compress(out io.Writer, in io.Reader, workers int) error {
	if _, err := io.WriteString(out, header); err != nil {
		return err
	}
	crc := crc32.NewIEEE()
	var size uint32 // gzip records it modulo 2³²

	// With no backlog, the blocks in use are those in the stage's buffer and the
	// one being written, however slow out is.
	buffer := 2 * workers
	blocks, compressors := newStock(buffer+1, newBlock), newStock(workers, newCompressor)
	deflate := func(_ context.Context, b *block) (*block, error) {
		c := <-compressors
		defer func() { compressors <- c }()
		return b, c.deflate(b)
	}

	deflated := cp.PMapErr(context.Background(), cp.NewPool(workers), deflate,
		split(io.TeeReader(in, crc), blocks), cp.WithBuffer(buffer), cp.WithBacklog(0))
	for b, err := range deflated {
		if err != nil {
			return err
		}
		if _, err := b.data.WriteTo(out); err != nil {
			return err
		}
		size += uint32(b.inputSize)
		blocks <- b
	}

	trailer := binary.LittleEndian.AppendUint32([]byte(finalBlock), crc.Sum32())
	_, err := out.Write(binary.LittleEndian.AppendUint32(trailer, size))
	return err
}

// newStock makes n things to be taken, used and put back.
func newStock[T any](n int, newT func() T) chan T {
	stock := make(chan T, n)
	for range n {
		stock <- newT()
	}
	return stock
}

// A block is a piece of the input: first as it was read, then deflated.
type block struct {
	data      *bytes.Buffer
	inputSize int64
}

// newBlock leaves room for input that deflating makes a little longer.
func newBlock() *block {
	return &block{data: bytes.NewBuffer(make([]byte, 0, blockSize+bytes.MinRead))}
}

// split reads r into blocks that it takes from empty.
func split(r io.Reader, empty <-chan *block) iter.Seq2[*block, error] {
	return func(yield func(*block, error) bool) {
		for b := range empty {
			// io.ReadFull would not tell a short last block from a reader
			// that fails with io.ErrUnexpectedEOF.
			var err error
			b.inputSize, err = io.CopyN(b.data, r, blockSize)
			if errors.Is(err, io.EOF) {
				yield(b, nil)
				return
			}
			if !yield(b, err) || err != nil {
				return
			}
		}
	}
}

type compressor struct {
	writer *flate.Writer
	spare  *bytes.Buffer // empty between calls
}

func newCompressor() *compressor {
	writer, _ := flate.NewWriter(nil, flate.DefaultCompression) // fails only for a bad level
	return &compressor{writer, newBlock().data}
}

// deflate replaces the data of b with its compressed form.
func (c *compressor) deflate(b *block) error {
	c.writer.Reset(c.spare)
	if _, err := b.data.WriteTo(c.writer); err != nil {
		return err
	}
	b.data, c.spare = c.spare, b.data
	// Flush ends on a byte boundary and, unlike Close, lets another block follow.
	return c.writer.Flush()
}

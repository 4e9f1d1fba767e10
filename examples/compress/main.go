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
	"context"
	"encoding/binary"
	"hash/crc32"
	"io"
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

	if len(os.Args) > 1 {
		log.Fatal("it takes no arguments; usage: compress < FILE > FILE.gz")
	}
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
	blocks := make(chan *block, buffer+1)
	for range cap(blocks) {
		blocks <- &block{data: newBuffer()}
	}
	compressors := cp.NewStates(newCompressor, func(*compressor) error { return nil })
	deflate := func(ctx context.Context, b *block) (*block, error) {
		return b, compressors.Use(ctx, b.deflate)
	}

	deflated := cp.PMapErr(context.Background(), cp.NewPool(workers), deflate, split(io.TeeReader(in, crc), blocks),
		cp.WithBuffer(buffer), cp.WithBacklog(0),
		cp.WithSourceWait(0), // after a write error, do not wait for input that may never come
	)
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

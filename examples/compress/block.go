package main

import (
	"bytes"
	"compress/flate"
	"context"
	"errors"
	"io"
	"iter"

	cpiter "github.com/claypoole/claypoole/iter"
)

// A block is a piece of the input: first as it was read, then deflated.
type block struct {
	data      *bytes.Buffer
	inputSize int64
}

// newBuffer leaves room for a block that deflating makes a little longer.
func newBuffer() *bytes.Buffer {
	return bytes.NewBuffer(make([]byte, 0, blockSize+bytes.MinRead))
}

// split reads r into blocks that it takes from empty, which must have one for
// every pull.
func split(r io.Reader, empty <-chan *block) iter.Seq2[*block, error] {
	return cpiter.Generate(func(_ context.Context, yield func(*block) bool) (err error) {
		for {
			// io.ReadFull would not tell a short last block from a reader
			// that fails with io.ErrUnexpectedEOF.
			b := <-empty
			if b.inputSize, err = io.CopyN(b.data, r, blockSize); err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			if !yield(b) || err != nil {
				return nil
			}
		}
	})
}

type compressor struct {
	writer *flate.Writer
	spare  *bytes.Buffer // empty between uses
}

func newCompressor(context.Context) (*compressor, error) {
	writer, err := flate.NewWriter(nil, flate.DefaultCompression)
	return &compressor{writer, newBuffer()}, err
}

// deflate replaces the data of b with its compressed form.
func (b *block) deflate(c *compressor) error {
	c.writer.Reset(c.spare)
	if _, err := b.data.WriteTo(c.writer); err != nil {
		return err
	}
	b.data, c.spare = c.spare, b.data
	// Flush ends on a byte boundary and, unlike Close, lets another block follow.
	return c.writer.Flush()
}

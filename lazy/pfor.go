package lazy

import (
	"iter"

	cp "github.com/claypoole/claypoole"
	"github.com/claypoole/claypoole/internal/stage"
)

// PFor is [PMap] with the function last.
func PFor[T, R any](p *cp.Pool, seq iter.Seq[T], body func(T) R, opts ...cp.Option) iter.Seq[R] {
	return PMap(p, body, seq, opts...)
}

// UPFor is [UPMap] with the function last.
func UPFor[T, R any](p *cp.Pool, seq iter.Seq[T], body func(T) R, opts ...cp.Option) iter.Seq[R] {
	return UPMap(p, body, seq, opts...)
}

// PFor2 is [PFor] over pairs.
func PFor2[A, B, R any](p *cp.Pool, seq iter.Seq2[A, B], body func(A, B) R, opts ...cp.Option) iter.Seq[R] {
	return cp.PFor2(p, seq, body, lazily(opts)...)
}

// UPFor2 is [UPFor] over pairs.
func UPFor2[A, B, R any](p *cp.Pool, seq iter.Seq2[A, B], body func(A, B) R, opts ...cp.Option) iter.Seq[R] {
	return cp.UPFor2(p, seq, body, lazily(opts)...)
}

// PCalls calls the functions as [PMap] would, and gives their results in the order of fs.
func PCalls[R any](p *cp.Pool, fs ...func() R) iter.Seq[R] {
	call, seq := stage.Calls(fs)
	return PMap(p, call, seq)
}

// UPCalls is [PCalls] with the results in the order in which they finish.
func UPCalls[R any](p *cp.Pool, fs ...func() R) iter.Seq[R] {
	call, seq := stage.Calls(fs)
	return UPMap(p, call, seq)
}

package claypoole

import (
	"iter"

	"github.com/claypoole/claypoole/internal/stage"
)

// PFor is [PMap] with the function last, which reads better for a literal.
func PFor[T, R any](p *Pool, seq iter.Seq[T], body func(T) R, opts ...Option) iter.Seq[R] {
	return PMap(p, body, seq, opts...)
}

// UPFor is [UPMap] with the function last.
func UPFor[T, R any](p *Pool, seq iter.Seq[T], body func(T) R, opts ...Option) iter.Seq[R] {
	return UPMap(p, body, seq, opts...)
}

// PFor2 is [PFor] over pairs, such as those of maps.All, or of Zip and Nest in this
// module's iter package.
func PFor2[A, B, R any](p *Pool, seq iter.Seq2[A, B], body func(A, B) R, opts ...Option) iter.Seq[R] {
	return plainMap(pairCall(stage.Ordered, p, body, seq), opts)
}

// UPFor2 is [UPFor] over pairs.
func UPFor2[A, B, R any](p *Pool, seq iter.Seq2[A, B], body func(A, B) R, opts ...Option) iter.Seq[R] {
	return plainMap(pairCall(stage.Unordered, p, body, seq), opts)
}

// PCalls calls the functions in parallel, as [PMap] would, and gives their results
// in the order of fs.
func PCalls[R any](p *Pool, fs ...func() R) iter.Seq[R] {
	call, seq := stage.Calls(fs)
	return PMap(p, call, seq)
}

// UPCalls is [PCalls] with the results in the order in which they finish.
func UPCalls[R any](p *Pool, fs ...func() R) iter.Seq[R] {
	call, seq := stage.Calls(fs)
	return UPMap(p, call, seq)
}

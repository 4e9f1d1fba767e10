package chain

import (
	"iter"
	"reflect"
	"runtime"

	"github.com/claypoole/claypoole/internal/fault"
)

// Each kind of public sequence is made by one function literal, so it can be told from a
// user's without being called. Given a nil yield, they
// panic with their inner form: an iterator has no other way to answer.

// Plain returns s as a sequence with no error result. An error is raised as a panic, once
// the loop has ended and has raised any panic of its own.
//
//go:noinline
func Plain[T any](s Seq[T]) iter.Seq[T] {
	return func(yield func(T) bool) {
		if yield == nil {
			panic(s)
		}
		s, failure := s, error(nil) // to take the address of the original would cost an allocation
		s.Announce()
		s.Run(nil, func(v T, err error) bool { return note(&failure, err) && yield(v) }, nil)
		fault.Raise(failure)
	}
}

// Pairs is Plain for a sequence of pairs.
//
//go:noinline
func Pairs[A, B any](s Seq[Pair[A, B]]) iter.Seq2[A, B] {
	return func(yield func(A, B) bool) {
		if yield == nil {
			panic(s)
		}
		s, failure := s, error(nil) // to take the address of the original would cost an allocation
		s.Announce()
		s.Run(nil, func(p Pair[A, B], err error) bool { return note(&failure, err) && yield(p.First, p.Second) }, nil)
		fault.Raise(failure)
	}
}

// note keeps an error, and reports whether there is none.
func note(failure *error, err error) bool {
	if err != nil {
		*failure = err
	}
	return err == nil
}

// Fallible returns s as an Err form. If a user's source ranges over it, and it was made
// outside that source, the source's stop reaches it, and the loop gets the cause. What a
// source makes for itself is left alone, since it chose that one's context and may need it to clean up.
func Fallible[T any](s Seq[T]) iter.Seq2[T, error] {
	if !s.hasErrForm {
		s.MadeIn(Ambient())
	}
	return fallible(s)
}

//go:noinline
func fallible[T any](s Seq[T]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if yield == nil {
			panic(s)
		}
		s.Announce()
		stop := Ambient()
		if stop == nil || stop == s.madeIn {
			s.Run(nil, yield, nil)
			return
		}
		// The source is not stuck while it waits for something that its stop reaches.
		was := stop.setInUser(false)
		defer func() { stop.setInUser(was) }()
		s.runToCause(stop, func(v T, err error) bool {
			stop.setInUser(was)
			defer func() { was = stop.setInUser(false) }()
			return yield(v, err)
		}, nil)
	}
}

// From returns the inner form of src. name is the argument's, for the panic if it is nil.
func From[T any](name string, src iter.Seq[T]) Seq[T] {
	fault.NotNil(name, src == nil)
	if placeOf(src) == plainPlace {
		return unwrap[T](func() { src(nil) })
	}
	return Seq[T]{Values: src}
}

// FromErr is From for a sequence that can fail.
func FromErr[T any](name string, src iter.Seq2[T, error]) Seq[T] {
	fault.NotNil(name, src == nil)
	if placeOf(src) == falliblePlace {
		return unwrap[T](func() { src(nil) })
	}
	return Seq[T]{Results: src}
}

// FromPairs is From for a sequence of pairs.
func FromPairs[A, B any](name string, src iter.Seq2[A, B]) Seq[Pair[A, B]] {
	fault.NotNil(name, src == nil)
	if placeOf(src) == pairsPlace {
		return unwrap[Pair[A, B]](func() { src(nil) })
	}
	return From(name, func(yield func(Pair[A, B]) bool) {
		src(func(a A, b B) bool { return yield(Pair[A, B]{a, b}) })
	})
}

// Source is either kind of sequence.
type Source[T any] interface {
	~func(func(T) bool) | ~func(func(T, error) bool)
}

// FromEither is From or FromErr, whichever fits src.
func FromEither[T any, S Source[T]](name string, src S) Seq[T] {
	switch src := any(src).(type) {
	case iter.Seq[T]:
		return From(name, src)
	case iter.Seq2[T, error]:
		return FromErr(name, src)
	}
	v := reflect.ValueOf(src) // a function literal, or a type of the user's own
	if v.Type().In(0).NumIn() == 1 {
		return From(name, v.Convert(reflect.TypeFor[iter.Seq[T]]()).Interface().(iter.Seq[T]))
	}
	return FromErr(name, v.Convert(reflect.TypeFor[iter.Seq2[T, error]]()).Interface().(iter.Seq2[T, error]))
}

// A place is where a function is written. Its code pointer would not do: the compiler may
// instantiate a generic function more than once for one type.
type place struct {
	file string
	line int
}

var (
	plainPlace    = placeOf(Plain(Seq[int]{}))
	pairsPlace    = placeOf(Pairs(Seq[Pair[int, int]]{}))
	falliblePlace = placeOf(fallible(Seq[int]{}))
)

func placeOf[F any](f F) (p place) {
	pc := reflect.ValueOf(f).Pointer()
	if fn := runtime.FuncForPC(pc); fn != nil {
		p.file, p.line = fn.FileLine(pc)
	}
	return p
}

func unwrap[T any](ask func()) (s Seq[T]) {
	defer func() { s = recover().(Seq[T]) }()
	ask()
	return s
}

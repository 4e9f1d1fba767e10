package chain

// A Step is glue that makes at most one item of each that it is given.
type Step[T, R any] func(T, error) (R, Verdict, error)

// A Verdict is what becomes of a step's item.
type Verdict uint8

// After GiveLast nothing more is pulled.
const (
	Give Verdict = iota
	GiveLast
	Drop
)

// Stepped returns s behind a step, of which newStep makes one for each loop. slow says that
// the step calls a user's function.
func Stepped[T, R any](s Seq[T], slow bool, newStep func(*Stop) Step[T, R]) Seq[R] {
	stepped := Seq[R]{Traits: s.Traits, Slow: s.Slow || slow}
	stepped.Loop = func(stop *Stop, yield func(R, error) bool, _ func(R)) {
		step := newStep(stop)
		s.Run(stop, func(v T, err error) bool {
			r, verdict, err := step(v, err)
			return verdict == Drop || yield(r, err) && verdict == Give
		}, nil)
	}
	if s.Open != nil {
		stepped.Open = func(stop *Stop) Cursor[R] { return &stepper[T, R]{Cursor: s.Open(stop), step: newStep(stop)} }
	}
	return stepped
}

type stepper[T, R any] struct {
	Cursor[T]
	step  Step[T, R]
	ended bool
}

func (s *stepper[T, R]) Next(interrupt <-chan struct{}) (r R, _ Status, _ error) {
	for !s.ended {
		v, status, err := s.Cursor.Next(interrupt)
		if status != Item {
			return r, status, nil
		}
		if r, verdict, err := s.step(v, err); verdict != Drop {
			s.ended = verdict == GiveLast
			return r, Item, err
		}
	}
	return r, End, nil
}

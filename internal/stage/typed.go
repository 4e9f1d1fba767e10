package stage

import "github.com/claypoole/claypoole/internal/sched"

// A typed is a stage with its items. It calls the user's functions and moves values
// in and out of cells, and leaves every decision to the stage.
type typed[T, R any] struct {
	funcs[T, R]
	stage

	// The loop body, in the form's own shape.
	yieldValue  func(R) bool
	yieldResult func(R, error) bool
}

// An item is a cell and its values. Whoever has the cell may use them.
type item[T, R any] struct {
	in  T
	out R
	cell
}

func (*item[T, R]) isItem() {}

func (*typed[T, R]) item(c *cell) *item[T, R] { return c.item.(*item[T, R]) }

// take returns *p and zeroes it, so that nothing is kept.
func take[V any](p *V) (v V) {
	v, *p = *p, v
	return v
}

func newTyped[T, R any](p *plan[T, R]) *typed[T, R] {
	s := &typed[T, R]{funcs: p.funcs}
	s.init(p.settings, s)
	return s
}

func startTyped[T, R any](p *plan[T, R]) *typed[T, R] {
	s := newTyped(p)
	s.start(sched.Identify())
	return s
}

func (s *typed[T, R]) makeCells(n int) {
	slab := make([]item[T, R], n)
	for i := n - 1; i >= 0; i-- {
		c := &slab[i].cell
		c.stage, c.item, c.rank = &s.stage, &slab[i], s.job.Rank(0)
		s.recycle(c, c)
	}
}

func (s *typed[T, R]) pull() {
	yield := func(v T) bool {
		s.item(s.driver.cell).in = v
		return (s.priority == nil || s.prioritize(s.rankItem)) && s.offer(nil)
	}
	if values := take(&s.values); values != nil {
		values(yield)
		return
	}
	take(&s.results)(func(v T, err error) bool {
		if err != nil {
			return s.offer(err)
		}
		return yield(v)
	})
}

func (s *typed[T, R]) rankItem() int { return s.priority(s.item(s.driver.cell).in) }

func (s *typed[T, R]) work(w *sched.Worker, c *cell) {
	for c != nil {
		var err error
		if it := s.item(c); s.plain != nil {
			it.out = s.plain(take(&it.in))
		} else {
			it.out, err = s.fallible(&s.ctx, take(&it.in))
		}
		c = s.next(w, c, err)
	}
}

func (s *typed[T, R]) readValues(yield func(R) bool) {
	s.claim()
	s.yieldValue = yield
	s.read(nil)
}

func (s *typed[T, R]) readResults(yield func(R, error) bool) {
	s.claim()
	s.yieldResult = yield
	s.read(func(f failure) {
		var value R
		if f.cell != nil {
			value = take(&s.item(f.cell).out)
		}
		yield(value, f.err)
	})
}

func (s *typed[T, R]) deliver() {
	for c := s.take(false); c != nil; c = s.take(true) {
		var more bool
		if out := take(&s.item(c).out); s.yieldValue != nil {
			more = s.yieldValue(out)
		} else {
			more = s.yieldResult(out, take(&c.err))
		}
		if !more {
			s.reader.broke = true
			return
		}
	}
}

func (s *typed[T, R]) dropInput(c *cell) func()  { return bind(s.onSkip, take(&s.item(c).in)) }
func (s *typed[T, R]) dropResult(c *cell) func() { return bind(s.onDiscard, take(&s.item(c).out)) }

func bind[V any](hook func(V), v V) func() {
	if hook == nil {
		return nil
	}
	bound := v
	return func() { hook(bound) }
}

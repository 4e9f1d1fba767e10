package stage

import "sort"

// fences hold back the source's errors in an unordered stage that goes on after them. Each
// is delivered after the items before it, while later items run.
type fences struct {
	queue  []fence
	fenced int64 // the sum of their unfinished items
}

type fence struct {
	index      int64
	unfinished int64 // the items between the fence before and this one
	err        error
}

// add puts up a fence, given how many items are unfinished in all.
func (f *fences) add(index, unfinished int64, err error) {
	f.queue = append(f.queue, fence{index, unfinished - f.fenced, err})
	f.fenced = unfinished
}

func (f *fences) finished(index int64) {
	if i := sort.Search(len(f.queue), func(i int) bool { return f.queue[i].index > index }); i < len(f.queue) {
		f.queue[i].unfinished--
		f.fenced--
	}
}

func (s *stage[T, R]) passFences() {
	for f := &s.fences; len(f.queue) > 0 && f.queue[0].unfinished == 0; f.queue = f.queue[1:] {
		s.results.Push(result[R]{err: f.queue[0].err, state: ready})
		s.gauges.countStored(1)
		f.queue[0].err = nil
	}
}

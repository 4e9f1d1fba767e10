package stage

import "sort"

// A fence holds an error of the source back, in an unordered stage that goes on
// after errors, until the items before it are done. A reader that leaves on such
// an error then loses none of them.
type fence struct {
	cell  *cell
	ahead int64 // unfinished tasks between the fence before and this one
}

func (s *stage) raiseFence(c *cell) {
	ahead := s.unfinished - s.fenced
	s.fenced = s.unfinished
	s.fences = append(s.fences, fence{c, ahead})
	s.dropFences()
}

func (s *stage) passFence(index int64) {
	i := sort.Search(len(s.fences), func(i int) bool { return s.fences[i].cell.index > index })
	if i < len(s.fences) {
		s.fences[i].ahead--
		s.fenced--
		s.dropFences()
	}
}

func (s *stage) dropFences() {
	for len(s.fences) > 0 && s.fences[0].ahead == 0 {
		s.complete(s.fences[0].cell)
		s.fences = s.fences[1:]
	}
}

package taskctx

const (
	// FullSlab is the most contexts that should share an allocation. With the allocator's header, they fill a size class.
	FullSlab   = 255
	sharedSlab = 7 // the contexts of a slab of this size or more share a tether
)

// NewMany returns n new contexts.
func NewMany(s *Scope, n int) []Context {
	if n >= sharedSlab && s.CanEnd() {
		s = s.sharing()
	}
	many := make([]Context, n)
	for i := range many {
		many[i].scope = s
	}
	return many
}

// A Slab makes the contexts of one scope, more and more to an allocation. Its zero value is ready, and its owner guards it.
type Slab struct {
	all  []Context
	used int
}

// New returns a new context.
func (b *Slab) New(s *Scope) *Context {
	if b.used == len(b.all) {
		b.all, b.used = NewMany(s, min(2*len(b.all)+1, FullSlab)), 0
	}
	b.used++
	return &b.all[b.used-1]
}

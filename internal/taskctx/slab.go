package taskctx

const (
	slabSize   = 255 // with the allocator's header, that fills a size class
	sharedSlab = 7   // the contexts of a slab of this size or more share a tether
)

// A Slab makes the contexts of one scope, many to an allocation. Its zero value is ready, and its owner guards it.
type Slab struct {
	all  []Context
	used int
}

// New returns a new context.
func (b *Slab) New(s *Scope) *Context {
	if b.used == len(b.all) {
		b.refill(s)
	}
	b.used++
	return &b.all[b.used-1]
}

// Peek returns the next contexts that New would: at least one, and at most n.
func (b *Slab) Peek(s *Scope, n int) []Context {
	if b.used == len(b.all) {
		b.refill(s)
	}
	return b.all[b.used:min(b.used+n, len(b.all))]
}

// Skip passes over n contexts that Peek has returned.
func (b *Slab) Skip(n int) { b.used += n }

func (b *Slab) refill(s *Scope) {
	b.all, b.used = make([]Context, min(2*len(b.all)+1, slabSize)), 0
	if len(b.all) >= sharedSlab && s.CanEnd() {
		s = s.sharing()
	}
	for i := range b.all {
		b.all[i].scope = s
	}
}

package claypoole

import "iter"

// A stage is generic, so it is compiled in the user's package. The compiler can inline a function
// there, even an atomic load, only if a package that the user imports declares it or has inlined
// it. This unused instance has the stage's helpers inlined here, which saves up to a fifth of the
// time of a trivial item.
var _ = PMapErr[int, int, iter.Seq[int]]

package claypoole

import (
	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/option"
	"github.com/claypoole/claypoole/internal/stage"
)

// LimitBy runs at most n tasks of one key at once, n ≥ 1, and starts them in the order of
// the source. With n = 1 each task sees all that the one before it did, and after a failure
// no later item of that key starts, unless the stage goes on after errors.
//
// An item that waits for its key is parked. It holds no slot and no place in the buffer,
// so the stage goes on past a hot key, until as many are parked as [WithBacklog] allows. In
// a lazy map it keeps its place. The driver calls key, and a key with no item is forgotten.
func LimitBy[T any, K comparable](key func(T) K, n int) Option {
	fault.NotNil("LimitBy: the key function", key == nil)
	fault.AtLeast("LimitBy: the limit n", n, 1)
	keys := stage.LimitBy(key, n)
	return func(o *options) { o.Given, o.Keys = o.Given|option.LimitBy, keys }
}

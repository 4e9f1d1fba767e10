// Package lazy has the streaming maps of package claypoole, in a form that does the work
// only as the results are wanted. Use it if you may need only some of the results, and
// each one is costly.
//
// Nothing runs before the loop begins. While the loop waits for result k, counting from
// 1, or handles it, the map pulls and runs k + buffer items. The buffer is the pool's
// size, or 200 if that is Unlimited. WithBuffer sets another, which may be 0. So if a
// loop takes 2 results from a map on a pool of 10, the map runs 12 items.
//
// The price is that one slow item can leave slots idle in an ordered map, because the
// items beyond the buffer cannot start until the loop has moved on.
//
// A lazy map runs its work again each time that it is ranged over. Order, errors,
// cancellation, panics and leaving the loop are the same as in package claypoole, and so
// are the options, except that a lazy map does not take WithBacklog.
package lazy

// Package lazy has the maps of package claypoole, with the work done only as the
// results are wanted.
//
// Nothing runs before the loop begins. While the reader waits for result k, counting
// from 1, or handles it, the stage has pulled and run k + buffer items. The buffer
// is the pool's size (200 if it is Unlimited), or what WithBuffer sets, which may be
// 0. So a pool of 10 whose reader takes 2 results runs 12 items.
//
// The price is that a slow item leaves slots idle in an ordered map: items past the
// buffer wait for the reader, who waits for that item.
//
// A lazy sequence runs afresh each time that it is ranged over. Order, errors,
// cancellation, panics and leaving the loop are as in package claypoole. Every
// option applies but WithBacklog.
package lazy

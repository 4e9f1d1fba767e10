// Package claypoole is a streaming parallel map over [iter.Seq], on pools that
// maps, futures and groups can share. It is imported as cp:
//
//	pool := cp.NewPool(8)
//	for sum := range cp.PMap(pool, hash, slices.Values(files)) {
//		fmt.Println(sum)
//	}
//
// # Vocabulary
//
//   - A pool is a limit on how many tasks run at once. Each running task holds one
//     of its slots.
//   - A stage is one call of a map or of [PDoseq]. Stages form a chain when one's
//     results are the next one's source.
//   - The source is the sequence that a stage works on. A task is one call of the
//     stage's function, on one item of the source.
//   - The driver is the stage's goroutine that pulls items from the source, one at
//     a time, and offers each to the pool.
//   - The reader is the loop over a stage's results. Its body runs on your own
//     goroutine. Drivers and readers take no slot.
//   - The buffer bounds how many pulled items are unfinished, and the backlog how
//     many more may wait for the reader: see [WithBuffer] and [WithBacklog].
//
// # Names
//
// A name that starts with P keeps the order of the source, and one that starts with
// UP gives results as they finish. One that ends in Err takes a context, a function
// that can fail, and a [Source] that can fail too. One that ends in 2 takes pairs.
//
// The maps here are eager: they start at the call, and run through the whole source
// even if nobody reads. Their results can be ranged over once. Package lazy has the
// same maps, which start with the loop and run only a little ahead of it.
//
// A source must not reuse an item's memory, as [bufio.Scanner.Bytes] does: the item
// is still in use when the next is pulled.
//
// # Endings
//
// A loop that ends without an error or a panic has had every item's result.
//
// When a task or the source fails, the stage stops pulling. An ordered map gives
// every earlier result, then the earliest error, and ends. An unordered map and
// [PDoseqErr] cancel the other tasks and report the first error. See also
// [ContinueOnError]. When the context ends, the loop gets its cause, once, and ends.
//
// Leaving the loop in any way stops the driver, skips the tasks that have not
// started, and cancels the context of those that have. The stop reaches every stage
// before this one in the chain. When the loop statement is over, no task is running
// and the source has returned; see [WithSourceWait] for one that is stuck, and
// [OnSkip] and [OnDiscard] for the items that were under way. Success never cancels
// a task's context.
//
// A panic in a task, a source or an option's function goes to the pool's panic
// handler at once, and is raised again in the reader as a [*PanicError]. If the pool
// refuses or aborts a stage, the reader gets an error that matches [ErrPoolStopped];
// the forms with no error result panic with it.
//
// # Nesting
//
// A task may start maps, futures and groups on its own pool, and wait for them, to
// any depth. While it waits in a loop, PDoseq or Wait, that work runs in its slot.
//
// # Mistakes
//
// A size or buffer out of range, a nil argument, or an option that does not fit the
// stage panics at the call, with a message that starts "claypoole:".
package claypoole

// Package claypoole is a parallel map for iterators and slices, on pools that maps,
// futures and groups can share. It is imported as cp:
//
//	pool := cp.NewPool(8)
//	for sum := range cp.PMap(pool, hash, slices.Values(files)) {
//		fmt.Println(sum)
//	}
//
// Most programs need [NewPool] and one of four functions. [PMapSliceErr] maps a slice.
// [PMapErr] maps a stream in order, and [UPMapErr] gives each result as soon as it is
// ready. [PDoseqErr] calls a function on each item of a stream for its side effects.
// The module's docs directory has a manual with recipes.
//
// # Names
//
// P stands for parallel, and U for unordered. A function whose name ends in Err takes
// a context and a function that can fail. If it streams, its [Source] can fail too.
// A function whose name ends in 2 takes pairs.
//
// # Vocabulary
//
//   - A task is one call of your function, on one item.
//   - A pool limits how many tasks run at once. Each running task holds one of the
//     pool's slots.
//   - A stage is one call of a streaming map or of [PDoseq]. Stages form a chain when
//     the results of one are the source of the next.
//   - The source is the sequence from which a stage pulls its items. The driver is the
//     stage's goroutine that pulls them, one at a time.
//   - The reader is the loop over a stage's results, and a result is delivered when
//     that loop is given it. The loop runs on your own goroutine. Drivers and readers
//     take no slot.
//   - The buffer bounds how many pulled items are unfinished, and the backlog bounds how
//     many more may wait for the reader. See [WithBuffer] and [WithBacklog].
//   - An item is parked while it waits without a slot, under [LimitBy] or in [Blocking].
//
// # When work starts
//
// The streaming maps in this package are eager. They start at the call, and run through
// the whole source even if nobody reads them, so an unread map over an endless source
// runs for ever. Their results can be ranged over only once. Package lazy has the same
// maps in a form that starts with the loop and stays only a little ahead of it.
//
// A source must not reuse an item's memory, as [bufio.Scanner.Bytes] does, because a
// task may still be using one item when the next is pulled.
//
// # Errors
//
// A stage never ends early in silence. It processes every item, or else it gives its
// reader an error or a panic. Range over an Err form with two variables: a loop with
// one variable compiles too, but it drops the errors.
//
// When a task fails, the stage stops pulling. An ordered map gives every result before
// the earliest failed item, then that item's error, and ends. An unordered map and
// [PDoseqErr] cancel the other tasks and report the first error. An error from the
// source is reported after the items before it are finished. To go on after errors, see
// [ContinueOnError] and [OnError]. When the context ends, the loop gets its cause once,
// and ends.
//
// If the pool refuses or aborts a stage, the reader gets an error that matches
// [ErrPoolStopped]. A form that has no error result panics with that error.
//
// # Leaving the loop
//
// Leaving the loop in any way stops the stage. It pulls no more items, skips the tasks
// that have not started, and cancels the contexts of those that are running. The loop
// statement ends when those tasks and the source have returned. See [WithSourceWait] for
// a source that is stuck, and [OnSkip] and [OnDiscard] for the items that were under way.
// A stop never cancels the context of a task whose result was delivered.
//
// The stop travels at once to earlier stages, also through the functions of this
// module's iter package. An iterator of your own is never interrupted; that package's
// comment says how it learns of the stop.
//
// # Panics
//
// A panic in a task, a source or an option's function goes to the pool's panic handler
// at once, and is raised again in the reader as a [*PanicError].
//
// A mistake in a call, such as a size out of range, a nil argument or an option that
// does not fit, panics at that call with a message that starts with "claypoole:".
//
// # Nesting
//
// A task may start maps, futures and groups on its own pool and wait for them, to any
// depth. While it waits in a loop over a map, in PDoseq, in a slice form or in Wait, it
// lends its slot to that work. It goes on as soon as its result is ready, so each such task
// may put the pool one over its size for a while. Wrap any other wait for the pool's own
// tasks in [Blocking]. While its nested work has a task in Blocking, a waiting task gives
// its slot up too, and may have to wait for a free one before it goes on.
package claypoole

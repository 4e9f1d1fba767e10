// Package stage is the one engine under every streaming map and PDoseq.
//
// An item flows through three roles, each of which has a file:
//
//   - The driver (driver.go) pulls it from the source and adds it to the waiting items, and
//     sleeps while the buffer or the backlog is full (buffer.go).
//   - A worker (worker.go) has a slot of the pool. It takes the item, runs its task, stores
//     the result, and goes on to the next item for as long as it may keep the slot.
//   - The reader (reader.go) takes the results that are ready, and hands them to the loop.
//
// A stop begins in one of three places. A task or the source fails (failAt), the caller's context
// or the pool ends (Abort), or the loop is left (reader.Close, which calls haltChain). Each sets a
// cutoff, from which no item is wanted (cut, in ending.go). The next unlock cancels the running
// tasks, and fires sourceStop (tidy). If the source is another stage, that is the loopStop of its
// reader, whose haltChain does the same there. So the stop goes up the chain as a nest of calls.
// A user's iterator is never unwound. Its yield returns false, and if it ranges over an Err form, that
// gives it the cause (chain.Fallible).
//
// Each stage has a lock of its own. A role changes the state and calls unlock
// (stage.go), which looks at the state and wakes whoever can now go on. Exported methods, the
// bodies of goroutines and timers, and methods that take the lock themselves are called without it.
// The others are called under it, unless they say otherwise.
//
// One shortcut spares short tasks (pace.go) the lock, and can be skipped at a first reading. In a
// sprint (sprint.go), the driver and the workers pass items over a ring (track.go, lap.go). The
// methods lock and lockAndBook book what they have done (collect.go), and so can change the state too.
//
// Each option that shapes a stage has a file of its own, and costs a plain stage one test.
package stage

// Package sched is the scheduler: slots, the queue and the workers.
//
// A root [Pool] and its subpools form a tree with one lock. The lock also guards
// the state of every stage, group and future on the tree, so a worker settles one
// task and takes the next in a single visit. Unless a comment says otherwise, a
// function of this package is called with that lock held. It is never held while
// a task, a source or a hook runs, and no goroutine holds the locks of two trees.
//
// The queue holds no tasks. It holds a [Job] for each stage, group or future with
// tasks waiting, and for each subpool that could start one. A job keeps its own
// tasks, in its own types.
//
// # Sleeping and waking
//
// A goroutine that cannot go on finds that out under the lock, leaves word where the
// change that it needs will be made, and sleeps. Most sleep on a sync.Cond, which
// joins the sleepers before the lock is released; those who wait for several things
// use a bell, which remembers a ring. Either way a wake-up that comes between the
// unlock and the sleep is not lost. A sleeper looks again on waking, so a stale
// wake-up does no harm.
//
// Workers are woken one at a time, because hand-offs between goroutines cost far
// more than the rest. The invariant, whenever the lock is free, is:
//
//	if a task could start, a worker is on its way to the queue.
//
// Whatever lets a task start (a push, a slot given back, a resize) calls dispatch,
// which sends for a worker unless coming says that one is on its way. That worker
// lowers the count, takes a task and calls dispatch in turn. The bad interleaving
// would be a push that counts on a worker that has already looked at the queue; it
// cannot happen, since the worker lowers the count and looks without letting go of
// the lock. For the same reason a worker that ends a task need not dispatch: it looks
// at the queue itself before it unlocks.
//
// pace.go tunes who runs when, and lend.go lets a task wait on its own pool.
package sched

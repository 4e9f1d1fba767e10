// Package slots is the scheduler. It knows how many tasks may run and who is next, and
// nothing of items or results.
//
// A Job is work that wants slots: a future, a group, the Go tasks of a pool, a stage or a
// slice form. A job that wants one stands in its pool's line, once, with the rank of its
// next request. When a pool has room, the first in line is granted a Slot, and a worker
// goroutine takes the slot and calls the job's Work (tree.go, slot.go, worker.go). A caller that
// waits for all of a job may take the slot itself (wait.go). A stage may idle in its slot between
// two tasks, until other work needs that (idle.go).
//
// Nested work runs on the slot of the task that waits for it. Say a task on a full pool ranges
// over a map. Identify finds the task (agent.go), which becomes a lender with a claim on the
// map's job (lend.go). The job stands in line, and so appeals to the lender. When the task
// sleeps for a result (wait.go), the job borrows its slot. When a result is ready the task goes
// on. If the borrower is still running and that puts the pool over its size, the task is in
// debt, and lends nothing until the borrower or the excess has ended (debt.go). A claim that also needs
// room in a subpool stalls until there is some (stall.go). A task in Blocking gives its slot up,
// and so does one that is left idle while it waits for such a task (park.go). A parked task that
// goes on without a free slot is a guest, and puts the pool over its size (guest.go).
//
// One private lock guards a pool and all its subpools, which together are a tree.
//
// Invariants, whenever the lock is free:
//   - No job waits in line while its pool and all above it have room and are not paused.
//   - No job waits in line while a task that may lend to it is waiting with its slot unused,
//     unless the task is in debt or the claim is stalled.
//   - While a granted slot has not been taken, a worker is on its way (worker.go).
//   - A pool's used count passes its size only after a Resize, or because a task went on
//     without a free slot.
//   - A parent refers to a subpool only while that has an open job.
//
// No Work, context or other user's code is called under the lock. Such calls are put off
// with tree.later.
package slots

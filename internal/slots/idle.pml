/*
 * A model of idle slots. Two workers of a stream fill a pool of 2, and idle in their slots between
 * tasks. Other work arrives in two bursts of one or two tasks, which never end. It checks that no
 * such task waits while a worker sleeps in its slot, and that no task runs on a slot that the pool
 * has taken back.
 *
 * It leaves out subpools, lending and the stream's own requests. Any disturbance but the arrival of
 * work comes from elsewhere in the tree, and lets a worker keep its slot.
 *
 * .ci/models makes these runs. Each "fail" reverses an ordering or cuts a guard, in the run
 * that passes above it, and names the fault that Spin must then find.
 *
 *   pass -DTASKS=2
 *   fail idleSlot -DLOOK_BEFORE_IDLE    a worker looks for a disturbance before it sets idle
 *   fail idleSlot -DRECLAIM_ONCE        reclaimIdle is not called again after it has taken a slot
 *   fail idleSlot -DNEVER_RELIST        review does not notice that a slot has left the idlers
 *   fail idleSlot -DRECLAIM_FIRST       a slot is taken back before the disturbance
 *   fail noSlot   -DKEEP_RECLAIMED      Keep does not look at reclaimed
 */

#include "../model.pml"

#define SIZE 2

/* The faults. */
hidden byte idleSlot, noSlot;

byte used = SIZE, line, disturbances;
bool idle[SIZE], amongIdlers[SIZE], reclaimed[SIZE];

/* What the checks know. */
bool asleep[SIZE];

inline grant() {
	do
	:: line > 0 && used < SIZE -> line--; used++
	:: else -> break
	od
}

inline dispatch() {
	do
	:: grant();
		if
		:: !due -> break
		:: else -> due = false
		fi;
		for (i : 0 .. SIZE - 1) {
			if
			:: amongIdlers[i] ->
				step();
				if
				:: idle[i] && used == SIZE ->
					idle[i] = false; amongIdlers[i] = false; reclaimed[i] = true; used--;
#ifndef RECLAIM_ONCE
					due = true
#endif
				:: !idle[i] -> amongIdlers[i] = false
				:: else
				fi
			:: else
			fi
		}
	od
}

active [2] proctype arrive() {
	bool due;
	byte i;
	atomic {
		awake++;
		acquire();
		if
		:: true /* from elsewhere */
		:: line++
		:: line = line + 2
		fi;
		due = true;
#ifdef RECLAIM_FIRST
		dispatch(); step(); disturbances++;
#else
		step(); disturbances++; dispatch();
#endif
		release();
		finished()
	}
}

active [SIZE] proctype serve() {
	byte me = _pid - 3, seen, tasks;
	bool listed, undisturbed;
	atomic {
		awake++;
		do
		:: step();
			if
			:: seen != disturbances -> /* Keep */
				acquire();
#ifdef KEEP_RECLAIMED
				if
				:: line > 0 -> break
#else
				if
				:: line > 0 || reclaimed[me] -> break
#endif
				:: else -> seen = disturbances
				fi;
#ifndef NEVER_RELIST
				listed = amongIdlers[me];
#endif
				release()
			:: seen == disturbances && tasks < TASKS ->
				assert(!reclaimed[me] || noSlot);
				tasks++;
				usersCode()
			:: seen == disturbances -> /* Idle */
				if
				:: !listed -> acquire(); amongIdlers[me] = true; release(); listed = true
				:: else
				fi;
#ifdef LOOK_BEFORE_IDLE
				step(); undisturbed = seen == disturbances;
				step(); idle[me] = true;
#else
				step(); idle[me] = true;
				step(); undisturbed = seen == disturbances;
#endif
				if
				:: undisturbed -> asleep[me] = true; usersCode(); asleep[me] = false /* the chime may never ring */
				:: else
				fi;
				step(); idle[me] = false
			fi
		od;
		if /* finish */
		:: !reclaimed[me] -> amongIdlers[me] = false; used--; grant()
		:: else
		fi;
		release();
		finished()
	}
}

#define sleepsInSlot(w) (asleep[w] && !reclaimed[w])

active proctype checks() {
end_watch:
	do
	:: awake == 0 -> assert(awake > 0 || line == 0 || !sleepsInSlot(0) && !sleepsInSlot(1) || idleSlot)
	od
}

/*
 * A model of one loop: workers claim indexes and steal from each other, and may lose their
 * slots after any task. With STOP any task may fail, and the loop may be aborted. It checks
 * that each index is run or cancelled exactly once, that none waits while a worker is idle,
 * that a stop cancels the running tasks, and that the loop closes, with no task running.
 *
 * It leaves out the pool (a request is served by any idle worker), Blocking, panics, Doomed
 * and GoesOn.
 *
 * .ci/models makes these runs. Each "fail" reverses an ordering or cuts a guard, in the run
 * that passes above it, and names the fault that Spin must then find.
 *
 *   pass -DWORKERS=3 -DLEN=5
 *   fail twoFates    -DCLAIM_END_FIRST   claim reads end before it raises next
 *   fail twoFates    -DSTEAL_NEXT_FIRST  steal does not read next after it has lowered end
 *   fail lostIndex   -DNO_GIVE_BACK      steal leaves end below a claimed index
 *   fail lostIndex   -DNO_SECOND_ASK     a claim that was not sure counts as lost
 *   fail lostIndex   -DASK_WITHOUT_LOCK  wasGivenBack does not take the lock
 *   fail idleSlot    -DNO_ASK            only a loop with no task in hand asks for a slot
 *   fail lostIndex   -DNO_IN_HAND        the loop closes once all is claimed
 *
 *   pass -DWORKERS=2 -DLEN=6 -DSTOP
 *   fail uncancelled -DHELD_FIRST        a task reads held before it sets running
 *   fail uncancelled -DRUNNING_FIRST     stop reads running before it sets held
 */

#define SPANS (WORKERS + 2)
#define NONE 255

#define min(a, b) ((a) < (b) -> (a) : (b))

#include "../model.pml"

/* The faults. */
hidden byte twoFates, lostIndex, idleSlot, earlyClose, uncancelled, deadlock;

/* The spans. The first is the loop's own. */
byte next[SPANS], end[SPANS];
bool owned[SPANS];
bool running[SPANS];
bool toCancel[SPANS], cancelled[SPANS]; /* of the context of the owner's latest task */

/* The loop. */
bool held, cause, asking = true;
byte inHand;
byte spans[SPANS], listed = 1; /* the list, and its length */

/* The job. */
bool begun, requested, closed;

/* What the checks know. */
bool settled[LEN];
byte unsettled = LEN, inTask;
bool isInTask[SPANS];

inline settle(index) {
	assert(!settled[index] || twoFates);
	settled[index] = true;
	unsettled--
}

inline remove(s) {
	d_step {
		k = 0;
		do
		:: k < listed && spans[k] != s -> k++
		:: else -> break
		od;
		if
		:: k < listed ->
			listed--;
			do
			:: k < listed -> spans[k] = spans[k + 1]; k++
			:: else -> break
			od;
			spans[listed] = 0
		:: else
		fi;
		k = 0
	}
}

inline moveToBack(s) {
	remove(s);
	spans[listed] = s;
	listed++
}

/* Under the lock end cannot change, so this is one step. */
#define left(s) (end[s] > next[s] -> end[s] - next[s] : 0)

inline claim() {
#ifdef CLAIM_END_FIRST
	step(); sure = next[span] < end[span];
	step(); i = next[span]; next[span]++
#else
	step(); i = next[span]; next[span]++;
	step(); sure = i < end[span]
#endif
}

/* steal leaves what it has taken in from and to. */
inline steal(s, keep) {
	to = end[s];
	step(); from = min(next[s] + keep, to);
#ifdef STEAL_NEXT_FIRST
	step(); end[s] = from
#else
	step(); end[s] = from;
	step();
	if
	:: next[s] > from ->
		from = min(next[s], to);
#ifndef NO_GIVE_BACK
		step(); end[s] = from
#endif
	:: else
	fi
#endif
}

inline cancelRest(s) {
	steal(s, 0);
	do
	:: from < to -> settle(from); from++
	:: else -> break
	od;
	from = 0; to = 0
}

/* anyLeft leaves its answer in listed > 0. */
inline anyLeft() {
	do
	:: listed == 0 -> break
	:: else ->
		step();
		if
		:: left(spans[0]) > 0 -> break
		:: else -> victim = spans[0]; remove(victim); victim = 0
		fi
	od
}

inline unlock() {
	anyLeft();
#ifdef NO_ASK
	ask = listed > 0 && !asking && !held && inHand == 0;
#else
	ask = listed > 0 && !asking && !held;
#endif
	asking = asking || ask;
#ifdef NO_IN_HAND
	over = listed == 0;
#else
	over = listed == 0 && inHand == 0;
#endif
	release();
	if
	:: ask -> step(); requested = !closed
	:: over ->
		step(); closed = true; requested = false;
		assert(inTask == 0 || earlyClose);
		assert(unsettled == 0 || lostIndex)
	:: else
	fi;
	ask = false; over = false
}

inline readRunning() {
	for (victim : 0 .. SPANS - 1) {
		if
		:: owned[victim] -> step(); toCancel[victim] = running[victim]
		:: else
		fi
	}
	victim = 0
}

/* stop releases the lock. */
inline stop() {
	if
	:: !cause ->
		cause = true; first = true;
#ifdef RUNNING_FIRST
		readRunning();
#endif
		step(); held = true;
		do
		:: listed > 0 -> victim = spans[0]; remove(victim); cancelRest(victim); victim = 0
		:: else -> break
		od;
#ifndef RUNNING_FIRST
		readRunning()
#endif
	:: else
	fi;
	unlock();
	if
	:: first ->
		for (k : 0 .. SPANS - 1) {
			cancelled[k] = cancelled[k] || toCancel[k]; toCancel[k] = false
		}
		k = 0; first = false
	:: else
	fi
}

inline leave() {
	if
	:: span != NONE -> owned[span] = false; span = NONE
	:: else
	fi
}

/* A span that is empty, unlisted and unowned stands for a new one. */
inline ownNew() {
	d_step {
		span = 0;
		do
		:: owned[span] || left(span) > 0 -> span++
		:: else -> break
		od;
		owned[span] = true
	}
}

inline takeFrom() {
	victim = spans[0];
	if
	:: !owned[victim] -> leave(); span = victim; owned[span] = true
	:: else ->
		moveToBack(victim);
		step(); half = left(victim) / 2;
		steal(victim, half);
		if
		:: from < to ->
			if
			:: span == NONE -> ownNew()
			:: else
			fi;
			next[span] = from; end[span] = to;
			moveToBack(span)
		:: else
		fi
	fi;
	victim = 0; half = 0; from = 0; to = 0
}

/* take sets sure if it has claimed i. Nobody else touches the worker's span meanwhile. */
inline take() {
	do
	:: held -> break
	:: !held && span != NONE && left(span) > 0 ->
		inHand++; i = next[span]; next[span]++; sure = true;
		break
	:: else ->
		anyLeft();
		if
		:: listed == 0 -> break
		:: else -> takeFrom()
		fi
	od
}

inline storeContext() {
	running[span] = true; toCancel[span] = false; cancelled[span] = false
}

inline runFallible() {
#ifdef STOP
#ifdef HELD_FIRST
	step(); sure = !held;
	step(); storeContext();
#else
	step(); storeContext();
	step(); sure = !held;
#endif
	if
	:: !sure -> acquire(); cancelled[span] = cancelled[span] || cause; release()
	:: else
	fi;
#endif
	settle(i); i = 0; sure = false;
	inTask++; isInTask[span] = true;
	usersCode();
	inTask--; isInTask[span] = false;
#ifdef STOP
	if
	:: failed = true
	:: skip
	fi
#endif
}

/* wasGivenBack leaves its answer in sure. */
inline wasGivenBack() {
#if defined(ASK_WITHOUT_LOCK)
	step(); sure = i < end[span]
#elif defined(NO_SECOND_ASK)
	skip
#else
	acquire(); sure = i < end[span]; release()
#endif
}

inline runTasks() {
	do
	:: runFallible();
		step();
		if
		:: true -> break /* the slot is disturbed, or the loop is held */
		:: !failed && !held ->
			claim();
			if
			:: !sure -> wasGivenBack()
			:: else
			fi;
			if
			:: !sure -> i = 0; break
			:: else
			fi
		fi
	od
}

#define LOCALS byte k, victim, from, to; bool ask, over, first

active [WORKERS] proctype worker() {
	LOCALS;
	byte span = NONE, i, half;
	bool sure, failed;
end_idle:
	do
	:: atomic {
		requested -> requested = false; awake++;
		step();
		acquire();
		asking = false;
		do
		:: take();
			if
			:: !sure -> break
			:: else
			fi;
			unlock();
			runTasks();
#ifdef STOP
			step(); running[span] = false;
#endif
			acquire();
			inHand--;
			if
			:: failed && !cause -> failed = false; stop(); acquire()
			:: else -> failed = false
			fi;
			if
			:: true -> break /* Keep has reported false */
			:: true
			fi
		od;
		leave();
		unlock();
		finished()
	}
	od
}

#ifdef STOP
active proctype abort() {
	LOCALS;
	atomic { begun -> awake++; acquire(); stop(); finished() }
}
#endif

#define quiet (awake == 0 && (!requested || inTask == WORKERS))

active proctype checks() {
	byte k;
	d_step { end[0] = LEN; begun = true; requested = true }
end_watch:
	do
	:: d_step {
		quiet ->
		assert(inTask > 0 || closed || deadlock);
		assert(unsettled == 0 || inTask == WORKERS || listed == 0 || idleSlot);
		assert(unsettled == 0 || listed > 0 || lostIndex);
		for (k : 0 .. SPANS - 1) {
			assert(!cause || !isInTask[k] || cancelled[k] || uncancelled)
		}
		k = 0
	}
	od
}

/*
 * A model of one pool: requests, ready slots, the worker that is coming, idle workers, Keep
 * and the disturbances, and tasks that wait and lend. It checks for deadlock and lost
 * wake-ups, that no slot is idle while a task that could use it waits, that work takes turns,
 * that the pool runs over its size only for a lender in debt, and that each task runs once.
 *
 * Job 0 is given LOOSE tasks by Submit. The other STREAMS jobs are streams of ITEMS tasks,
 * which arrive at any time. Task 0 of job 0 begins stream 1, and waits for each result. Task 1
 * does the same with stream 2, or with NESTED the first task of stream 1 does. With OUTSIDE
 * nobody reads stream 1, and so nobody lends to it. With INTERRUPT a wait may end by itself,
 * and with ABANDON the task may then return and leave its work running, as it can a future.
 * Any task may block for ever.
 *
 * It leaves out subpools and so stalled claims, the order of the line (any job may be first),
 * Resize, Pause, Blocking, a bounded queue, cancellation, idle slots (idle.pml), and the waiter that
 * runs tasks itself.
 *
 * .ci/models makes these runs. Each "fail" reverses an ordering or cuts a guard, in the run
 * that passes above it, and names the fault that Spin must then find.
 *
 *   pass -DSIZE=3 -DLOOSE=3 -DITEMS=3 -DOUTSIDE
 *   fail idleSlot -DNO_NEXT_SUMMONS        a worker does not send for the next
 *   fail idleSlot -DSTILL_COMING           a worker that has come leaves coming set
 *   fail idleSlot -DNO_DISPATCH            a worker gives a slot back and grants none
 *   fail leftIdle -DNO_DISMISS             the last Close leaves the idle workers
 *   fail leftIdle -DREST_WITHOUT_STREAM    a worker rests though no stream is open
 *
 *   pass -DSIZE=2 -DLOOSE=3 -DITEMS=3
 *   fail keptSlot -DNO_DISTURB_ON_JOIN     a job joins the line and disturbs nobody
 *   fail keptSlot -DNO_DISTURB_ON_GO_ON    goOn disturbs nobody
 *   fail keptSlot -DTAKE_NEXT_CONTESTED    takeNext passes those in line
 *   fail overSize -DLEND_UNARMED           Lend does not look at armed
 *   fail overSize -DARM_AFTER_UNLOCK       Arm follows the release of the stream's lock
 *   fail overSize -DWAKER_DOES_NOT_WAKE    the waker does not call Wake
 *   fail overSize -DKEEP_BEFORE_WAKE       the waker calls Keep before Wake
 *   fail idleSlot -DDEBT_OUTLASTS_EXCESS   only the end of the borrower's task clears a debt
 *
 *   pass -DSIZE=1 -DLOOSE=2 -DITEMS=3 -DINTERRUPT
 *   fail idleSlot -DNO_APPEAL              a job that joins the line tells no lender
 *   fail idleSlot -DNO_NOTIFY              a slot that comes back is not lent again
 *   fail idleSlot -DNO_NOTIFY_AFTER_DEBT   a lender that is out of debt does not lend again
 *   fail overSize -DNO_REVOKE              goOn charges for a slot that nobody has taken
 *   fail overSize -DLEND_IN_DEBT           a lender in debt lends
 *
 *   pass -DSIZE=1 -DLOOSE=1 -DITEMS=2 -DSTREAMS=2 -DNESTED -DINTERRUPT -DABANDON
 *   fail overSize -DNO_HEIR                a debt ends with its task
 *   fail overSize -DKEEP_IN_DEBT           a stream keeps the slot of a lender in debt
 *
 *   pass -DSIZE=2 -DLOOSE=3 -DITEMS=2 -DINTERRUPT
 *   pass -DSIZE=2 -DLOOSE=2 -DITEMS=2 -DSTREAMS=2
 */

#ifndef STREAMS
#define STREAMS 1
#endif
#define JOBS (STREAMS + 1)
#define SLOTS (SIZE + STREAMS + 1) /* one more than can be in use */
#define nil 255

/* begins is the stream that a task begins, or 0. That number also names the task as a lender. */
#if defined(OUTSIDE)
#define begins(job, task) 0
#elif defined(NESTED)
#define begins(job, task) (task == 0 && job < STREAMS -> job + 1 : 0)
#else
#define begins(job, task) (job == 0 && task < STREAMS -> task + 1 : 0)
#endif

#include "../model.pml"

/* The faults. */
hidden byte deadlock, idleSlot, keptSlot, leftIdle, overSize, notOnce;

/*
 * The tree. Nothing that its lock guards is read without it but the disturbances, so each
 * turn of the lock is one step. The same holds for a stream's lock.
 */
byte used, openStreams, idle, summoned;
bool coming;

/* The jobs. */
byte requests[JOBS], granted[JOBS];
bool inLine[JOBS], isOpen[JOBS];

/* The slots. disturbed stands for seen != disturbances, and a lender of 0 for none. */
mtype = { spare, ready, taken };
mtype state[SLOTS] = spare;
byte jobOf[SLOTS], lender[SLOTS], debtor[SLOTS], holder[SLOTS];
bool disturbed[SLOTS];

/* The lenders. Each has one claim, on its stream. */
bool claims[JOBS], appeals[JOBS], notified[JOBS], waits[JOBS], armed[JOBS], bell[JOBS];
byte borrower[JOBS] = nil, owes[JOBS] = nil;

/* The streams. */
byte arrived[JOBS], started[JOBS], done[JOBS], results[JOBS], delivered[JOBS];
bool asking[JOBS], awaits[JOBS];

/* What the checks know. */
byte ended[JOBS], running, busy;
bool asleep[JOBS]; /* the lender does not count as running */

/* Scratch, for use within one d_step. */
hidden byte k, m, n;

#if STREAMS == 1
#define sum(of) (of(0) + of(1))
#else
#define sum(of) (of(0) + of(1) + of(2))
#endif
#define lined(j) inLine[j]
#define grants(j) granted[j]
#define inDebt(l) (owes[l] != nil)
#define ringing(l) bell[l]
#define full (used >= SIZE)
#define overfull (used > SIZE)
#ifdef KEEP_IN_DEBT
#define contested(s) (sum(lined) > inLine[jobOf[s]] || lender[s] == 0 && overfull)
#else
#define contested(s) (sum(lined) > inLine[jobOf[s]] || lender[s] == 0 && overfull || inDebt(lender[s]))
#endif
#define undisturbed(s) (holder[s] == 0 && !disturbed[s])
#ifdef LEND_IN_DEBT
#define blockedByDebt(l) false
#else
#define blockedByDebt(l) inDebt(l)
#endif
#define canLend(l) (waits[l] && borrower[l] == nil && !blockedByDebt(l))

inline disturb() {
	for (n : 0 .. SLOTS - 1) {
		disturbed[n] = state[n] == taken && jobOf[n] != 0
	}
}

inline notify(l) {
	notified[l] = notified[l] || waits[l] && !blockedByDebt(l)
}

inline relist(j) {
	if
	:: requests[j] > granted[j] && !inLine[j] ->
		inLine[j] = true;
#ifndef NO_DISTURB_ON_JOIN
		disturb();
#endif
#ifndef NO_APPEAL
		if
		:: claims[j] && !appeals[j] -> appeals[j] = true; notify(j)
		:: else
		fi;
#endif
		skip
	:: else -> inLine[j] = requests[j] > granted[j]
	fi
}

inline grant(to, from) {
	k = 0;
	do
	:: state[k] != spare -> k++
	:: else -> break
	od;
	state[k] = ready; jobOf[k] = to; lender[k] = from;
	granted[to]++;
	if
	:: from != 0 -> borrower[from] = k
	:: else -> used++
	fi;
	relist(to)
}

inline request(j) {
	requests[j]++;
	if
	:: !full && sum(lined) == 0 -> grant(j, 0)
	:: else -> relist(j)
	fi
}

inline clearDebt(l) {
	if
	:: inDebt(l) ->
		debtor[owes[l]] = 0; owes[l] = nil;
#ifndef NO_NOTIFY_AFTER_DEBT
		notify(l)
#endif
	:: else
	fi
}

inline gainedRoom() {
	for (m : 1 .. STREAMS) {
		if
#ifndef DEBT_OUTLASTS_EXCESS
		:: !overfull -> clearDebt(m)
#endif
		:: else
		fi
	}
}

/* vacate also recycles the slot. */
inline vacate(s) {
	if
	:: lender[s] != 0 ->
		borrower[lender[s]] = nil;
#ifndef NO_NOTIFY
		notify(lender[s])
#endif
	:: else -> used--; gainedRoom()
	fi;
	m = debtor[s]; clearDebt(m);
	state[s] = spare; jobOf[s] = 0; lender[s] = 0; disturbed[s] = false
}

inline revoke(s, j) {
	granted[j]--;
	vacate(s);
	relist(j)
}

inline owe(l, s) {
	owes[l] = s; debtor[s] = l
}

/* A slot that goes back to a lender, or pays another's debt, cannot pay its task's too. */
inline passDebts(s) {
	m = holder[s]; k = owes[m];
	clearDebt(m);
#ifndef NO_HEIR
	m = (lender[s] != 0 -> lender[s] : debtor[s]);
	if
	:: k != nil && m != 0 -> clearDebt(m); owe(m, k)
	:: else
	fi
#endif
}

inline endTask(s) {
	passDebts(s);
	claims[holder[s]] = false; appeals[holder[s]] = false; holder[s] = 0
}

inline goOn(l) {
	waits[l] = false;
	k = borrower[l];
	if
	:: k == nil
#ifndef NO_REVOKE
	:: k != nil && state[k] == ready -> revoke(k, l)
#endif
	:: else ->
		borrower[l] = nil; lender[k] = 0; used++;
#ifndef NO_DISTURB_ON_GO_ON
		disturb();
#endif
		if
		:: overfull && !inDebt(l) && debtor[k] == 0 ->
			assert(state[k] == taken || overSize);
			owe(l, k)
		:: else
		fi
	fi
}

inline lendTo(l) {
	if
	:: inLine[l] -> grant(l, l)
	:: else
	fi
}

inline lend(l) {
	notified[l] = false;
	if
	:: canLend(l) && appeals[l] -> appeals[l] = false; lendTo(l); appeals[l] = inLine[l]
	:: else
	fi
}

inline dispatch() {
	do
	:: !full && inLine[0] -> d_step { grant(0, 0); skip }
	:: !full && inLine[1] -> d_step { grant(1, 0); skip }
	:: (full || sum(lined) == 0) && notified[1] -> d_step { lend(1); skip }
#if STREAMS > 1
	:: !full && inLine[2] -> d_step { grant(2, 0); skip }
	:: (full || sum(lined) == 0) && notified[2] -> d_step { lend(2); skip }
#endif
	:: else -> break
	od;
	skip
}

/* A worker that is woken has no state, so summoned counts both the old and the new. */
inline summon() {
	if
	:: sum(grants) > 0 && !coming -> coming = true; idle = idle - (idle > 0); summoned++
	:: else
	fi
}

inline unlock() {
	dispatch();
	d_step { summon() }
}

inline ask(j) {
	step();
	d_step {
		if
		:: isOpen[j] && requests[j] == 0 -> request(j)
		:: else
		fi
	}
	unlock()
}

inline open(j) {
	isOpen[j] = true; openStreams++
}

inline close(j) {
	step();
	d_step {
		for (k : 0 .. SLOTS - 1) {
			if
			:: state[k] == ready && jobOf[k] == j -> revoke(k, j) /* withdraw */
			:: else
			fi
		}
		requests[j] = 0; inLine[j] = false;
		isOpen[j] = false; claims[j] = false; appeals[j] = false;
		openStreams--;
#ifndef NO_DISMISS
		idle = (openStreams == 0 -> 0 : idle)
#endif
	}
	unlock()
}

inline disarm(l) {
	step();
	d_step {
		armed[l] = false;
		if
		:: waits[l] -> goOn(l)
		:: else
		fi
	}
	unlock()
}

inline Lend(l) {
	step();
	d_step {
		if
#ifdef LEND_UNARMED
		:: true ->
#else
		:: armed[l] ->
#endif
			waits[l] = true;
			if
			:: canLend(l) -> lendTo(l)
			:: else
			fi;
			notify(l)
		:: else
		fi
	}
	unlock()
}

/* Keep leaves its answer in keep. */
inline Keep() {
	step();
	if
	:: undisturbed(slot) -> assert(!contested(slot) || keptSlot); keep = true
	:: else ->
		step();
		d_step {
			endTask(slot);
			disturbed[slot] = contested(slot); /* review */
			keep = !disturbed[slot];
			if
			:: keep -> m = debtor[slot]; clearDebt(m)
			:: else
			fi
		}
		unlock()
	fi
}

/* The end of a stream's turn of its lock. */
inline askIfNeeded(j) {
	if
	:: !asking[j] && started[j] < arrived[j] -> asking[j] = true; ask(j)
	:: else
	fi
}

inline compute() {
	running++;
	usersCode();
	running--
}

/* read is a task's loop over stream l. */
inline read() {
	step();
	d_step { holder[slot] = l; open(l); claims[l] = true }
	do
	:: step();
		if
		:: results[l] > delivered[l] ->
			delivered[l]++;
			compute();
			if
			:: delivered[l] == ITEMS -> break
			:: else
			fi
		:: else ->
			awaits[l] = true;
#ifdef ARM_AFTER_UNLOCK
			step();
#endif
			armed[l] = true;
			Lend(l);
			asleep[l] = true;
			finished();
			scheduler ! 0;
			if
			:: bell[l] -> bell[l] = false
#ifdef INTERRUPT
			:: !bell[l]
#endif
			fi;
			asleep[l] = false; awake++;
			disarm(l);
			step();
			awaits[l] = false;
#ifdef INTERRUPT
			compute();
#endif
#ifdef ABANDON
			if
			:: true -> break
			:: true
			fi
#endif
		fi
	od;
	if
	:: delivered[l] == ITEMS -> close(l)
	:: else
	fi
}

inline runTask() {
	l = begins(job, task);
	task = 0;
	if
	:: l == 0 -> compute()
	:: else -> read(); l = 0
	fi;
	ended[job]++
}

/* finishItem is what a stage's worker does after a task. It leaves in keep whether it goes on. */
inline finishItem() {
	step();
	keep = undisturbed(slot);
	assert(!keep || !contested(slot) || keptSlot);
	step();
	done[job]++;
	if
	:: done[job] < ITEMS /* an earlier result is missing */
	:: true -> results[job] = done[job]
	fi;
	if
	:: awaits[job] && results[job] > delivered[job] ->
		awaits[job] = false;
#ifdef KEEP_BEFORE_WAKE
		Keep();
#endif
#ifndef WAKER_DOES_NOT_WAKE
		disarm(job);
#endif
		step(); bell[job] = true;
#ifdef KEEP_BEFORE_WAKE
		goto kept;
#endif
		keep = false
	:: else
	fi;
	if
	:: !keep -> Keep()
	:: else
	fi;
kept:
	step()
}

#ifdef TAKE_NEXT_CONTESTED
#define takesNext (job == 0 && inLine[0] && holder[slot] == 0 && debtor[slot] == 0)
#else
#define takesNext (job == 0 && inLine[0] && holder[slot] == 0 && debtor[slot] == 0 && !contested(slot))
#endif

inline takeRequest() {
	requests[job]--;
	if
	:: job == 0 -> task = started[0]; started[0]++
	:: else
	fi
}

/* The workers are alike, so the first that does not exist or is idle is the one that comes. */
active [SLOTS] proctype worker() {
	byte me = _pid - 1, slot, job, task, l;
	bool keep;
end_idle:
	do
	:: atomic {
		summoned > 0 && (busy + 1 & ~busy) == 1 << me ->
		summoned--; busy = busy | 1 << me; awake++; raced = true;
#ifndef STILL_COMING
		coming = false;
#endif
		do
		:: sum(grants) == 0 -> break
		:: else ->
			if /* the ready slots, in any order */
			:: granted[0] > 0 -> job = 0
			:: granted[1] > 0 -> job = 1
#if STREAMS > 1
			:: granted[2] > 0 -> job = 2
#endif
			fi;
			d_step { /* take */
				do
				:: state[slot] == ready && jobOf[slot] == job -> break
				:: else -> slot++
				od;
				state[slot] = taken; granted[job]--;
				takeRequest();
				disturbed[slot] = job != 0 && contested(slot)
			}
#ifndef NO_NEXT_SUMMONS
			unlock();
#endif
			if
			:: job != 0 -> step(); asking[job] = false; keep = true
			:: else
			fi;
			do /* serve */
			:: if
				:: job == 0
				:: job != 0 && keep && started[job] < arrived[job] ->
					task = started[job]; started[job]++; keep = false;
					askIfNeeded(job)
				:: else -> keep = false; askIfNeeded(job); step(); break
				fi;
				runTask();
				if
				:: job != 0 -> finishItem()
				:: else ->
					step();
					if
					:: takesNext ->
						assert(!contested(slot) || keptSlot);
						d_step { takeRequest(); relist(0) }
						unlock()
					:: else -> break
					fi
				fi
			od;
			skip;
			d_step { endTask(slot); vacate(slot); slot = 0; job = 0 } /* finish */
#ifndef NO_DISPATCH
			dispatch()
#endif
		od;
		if
#ifdef REST_WITHOUT_STREAM
		:: idle++
#else
		:: openStreams > 0 -> idle++
#endif
		:: true /* the job was not worth waiting for */
		fi;
		busy = busy & ~(1 << me);
		finished()
	}
	od
}

active proctype submit() {
end_idle:
	do
	:: atomic {
		arrived[0] < LOOSE ->
		d_step { arrived[0]++; request(0) }
		unlock()
	}
	od
}

active [STREAMS] proctype drive() {
	byte j = _pid - SLOTS - 1;
#ifdef OUTSIDE
	atomic { open(j) }
#endif
end_idle:
	do
	:: atomic {
		isOpen[j] && arrived[j] < ITEMS -> awake++; raced = true;
		arrived[j]++;
		askIfNeeded(j);
		finished()
	}
#if defined(OUTSIDE) || defined(ABANDON)
	:: atomic { isOpen[j] && !claims[j] && ended[j] == ITEMS -> close(j); raced = false }
#endif
	od
}

#define quiet (awake == 0 && summoned == 0 && sum(ringing) == 0)
#define unused(l) (asleep[l] && borrower[l] == nil)
#define waiting(j) (started[j] < arrived[j])
#define tasks(j) (j == 0 -> LOOSE : ITEMS)
#ifdef OUTSIDE
#define toCome(j) (arrived[j] < tasks(j))
#else
#define toCome(j) (arrived[j] < tasks(j) && (j == 0 || isOpen[j]))
#endif
#define complete(j) (ended[j] == tasks(j))

/* A task that is woken by another's end takes that one's slot. */
#ifdef INTERRUPT
#define mostRunning (SIZE + sum(inDebt))
#else
#define mostRunning SIZE
#endif

active proctype checks() {
end_watch:
	do
	:: running > mostRunning -> assert(overSize)
	:: d_step {
		quiet ->
		assert(used <= SIZE + sum(inDebt) || overSize);
		assert(used == running + sum(unused) || idleSlot);
		for (k : 0 .. STREAMS) {
			assert(ended[k] <= started[k] && started[k] <= arrived[k] || notOnce);
			assert(!waiting(k) || full || idleSlot);
			assert(!waiting(k) || !unused(k) || inDebt(k) && overfull || idleSlot);
			assert(!asleep[k] || results[k] == delivered[k] || deadlock)
		}
		assert(running > 0 || sum(toCome) > 0 || sum(complete) == JOBS || deadlock);
		assert(idle == 0 || openStreams > 0 || leftIdle)
	}
	od
}

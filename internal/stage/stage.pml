/*
 * A model of one stage: the driver, two workers, the reader and the pace's timer, with the
 * intake, the lingerer, the lease and the reader's progress. Tasks may turn tiny or slow at
 * any time, a worker may lose its slot after any task, and the source, a task or the loop
 * body may block for ever. It checks for deadlock and lost wake-ups, the bounds of the buffer
 * and the backlog, the order of results, and that each item has exactly one fate.
 *
 * UNORDERED and LAZY choose the form. With STOP the stage may be aborted at any moment, and
 * the loop may break. With FAIL any task may fail. With RESIZE the buffer shrinks to 1. With
 * SMALL there may also be a crew of one or two whose tasks are not tiny.
 *
 * It leaves out the pool (a request is served by any idle worker), the default backlog and
 * the reports by the batch that go with it, Effects, errors of the source, panics, contexts,
 * the hooks' sweeper, GiveUp, a reader that is interrupted or lends its slot, and the options
 * that have a file of their own. The intake is open from the first item.
 *
 * .ci/models makes these runs. Each "fail" reverses an ordering or cuts a guard, in the run
 * that passes above it, and names the fault that Spin must then find.
 *
 *   pass -DITEMS=4 -DBUFFER=3
 *   fail unwritten    -DPUBLISH_BEFORE_WRITE    offer publishes an item before it writes it
 *   fail idleItem     -DALERT_BEFORE_PUBLISH    the driver reads the alert before it publishes
 *   fail idleItem     -DABSORB_BEFORE_ALERT     raiseAlert absorbs before it raises the alert
 *   fail overBacklog  -DCREDIT_FOR_LAST         offer keeps no credit for the next pull
 *   fail lostLingerer -DWAKE_BEFORE_PUBLISH     the driver reads asleep before it publishes
 *   fail lostLingerer -DABSORB_BEFORE_ASLEEP    linger absorbs before it sets asleep
 *   fail twoFates     -DLEASE_WHILE_HELD        a second worker gets the lease
 *
 *   pass -DITEMS=3 -DBUFFER=2
 *   fail idleItem     -DCREDIT_AFTER_ALERT      the waker gives credit after it has seen to the alert
 *   fail overBacklog  -DCREDIT_PAST_BACKLOG     room forgets the backlog
 *   fail lostLingerer -DLINGER_FOR_EVER         the end of tiny does not wake the lingerer
 *   fail idleItem     -DSTAFFED_BY_ONE          a stage that has a worker asks for no other
 *   fail unwritten    -DSWAP_BEFORE_OUTPUT      a lease moves on before it stores the output
 *   fail twoFates     -DSTORE_FOR_SWAP          a lease moves on by a load and a store
 *   fail twoFates     -DREVOKE_IN_TWO           revoke is a load and a store
 *   fail lostReader   -DLEASE_WHILE_AWAITED     a lease is given while the reader waits
 *   fail lostDriver   -DSTARVED_BEFORE_PROGRESS the reader reads starved before it reports
 *   fail lostDriver   -DNO_SECOND_LOOK          progress is not read after starved is set
 *   fail deadlock     -DNO_WAKE_TO_CLOSE        the reader is not woken to close the stage
 *
 *   pass -DITEMS=2 -DBUFFER=3 -DSTOP
 *   fail idleItem     -DCUT_WITHOUT_ALERT       cut does not raise the alert
 *   fail idleItem     -DLOWER_AFTER_CUT         the alert is lowered after a cut
 *
 *   pass -DITEMS=2 -DBUFFER=3 -DRESIZE
 *   fail overBuffer   -DNO_STALE                the alert is lowered though the credit is stale
 *
 *   pass -DITEMS=3 -DBUFFER=3 -DFAIL
 *   pass -DITEMS=3 -DBUFFER=2 -DBACKLOG=1 -DFAIL -DUNORDERED
 *   pass -DITEMS=3 -DBUFFER=1 -DLAZY -DSMALL
 */

#ifndef BACKLOG
#define BACKLOG 0
#endif
#define WORKERS 2

#define noCutoff 255
#define revoked 255
#define min(a, b) ((a) < (b) -> (a) : (b))

#include "../model.pml"

/* The faults. */
hidden byte deadlock, idleItem, lostDriver, lostReader, lostLingerer, lostStop;
hidden byte overBuffer, overBacklog, outOfOrder, twoFates, noFate, unwritten, shortEnd;

mtype:driverState = { pulling, asleep, gone };
mtype:readerState = { nothing, aResult, theEnd };

/* The stage. An item is its index, so those that wait are the numbers from front on. */
byte pulled, unfinished, front, waiting, serving, buffer = BUFFER;
bool asking;
mtype:driverState driver = pulling;
mtype:readerState awaits = nothing;
bool readerAway, driverBell, readerBell;
byte progress;
bool starved, halted;

/* The results lie from firstResult up to endResult. Each is 1 + its item, or 0 if pending. */
byte results[ITEMS], firstResult, endResult;

/* The intake. Its counts start afresh with each credit, so base is always 0. */
byte credit, used, published, absorbed;
bool alert, stale;

/* The lingerer. */
bool lingering, lingererBell; /* lingering is its asleep */

/* The lease. */
bool leaseOpen, held;
byte at, last;

/* The pace. */
bool tiny;
byte crew;

/* The ending. */
byte cutoff = noCutoff, tidying;
bool untidy, stopSource, fired, closed;

/* The job. */
bool requested;

/* What the checks know. */
mtype:fates = { unpulled, given, running, ran, delivered, skipped, discarded, failed };
mtype:fates fate[ITEMS] = unpulled;
bool written[ITEMS]; /* in the waiting queue, or in the lease's outputs once it has run */
byte pulls, unstarted, inTask, taken, busy, begun;
bool inSource, inBody, loopOver;
bool resizing, grace; /* one pull may have been allowed before the buffer shrank */

/* Scratch, for use within one d_step. */
hidden byte k, n, kept;

inline become(item, from, to) {
	assert(fate[item] == from || twoFates);
	fate[item] = to
}

#ifdef CREDIT_FOR_LAST
#define hasCredit (credit > 1 && used < credit)
#else
#define hasCredit (used + 1 < credit)
#endif

/* intake.go */

inline skipItem(item) {
	become(item, given, skipped);
	unstarted--; written[item] = false
}

inline count(items) {
	pulled = pulled + items;
	unfinished = unfinished + items;
	waiting = waiting + items;
#ifndef UNORDERED
	endResult = endResult + items
#endif
}

inline absorb() {
	if
	:: credit > 1 ->
		step();
		d_step {
			do
			:: absorbed < published ->
				k = pulls - used + absorbed;
				assert(written[k] || unwritten);
				if
				:: cutoff == noCutoff -> count(1)
				:: else -> skipItem(k)
				fi;
				absorbed++
			:: else -> break
			od;
			skip
		}
	:: else
	fi
}

inline raiseAlert() {
	if
	:: credit > 1 && !alert ->
#ifdef ABSORB_BEFORE_ALERT
		absorb(); step(); alert = true
#else
		step(); alert = true; absorb()
#endif
	:: else
	fi
}

#if defined(NO_STALE)
#define mayLowerAlert (cutoff == noCutoff)
#elif defined(LOWER_AFTER_CUT)
#define mayLowerAlert (!stale)
#else
#define mayLowerAlert (!stale && cutoff == noCutoff)
#endif

#if defined(LAZY)
#define room (buffer + 1 - (pulled - progress))
#elif defined(CREDIT_PAST_BACKLOG)
#define room (buffer - unfinished)
#else
#define room min(buffer - unfinished, buffer + BACKLOG - (pulled - progress))
#endif

inline openIntake() {
	if
	:: cutoff == noCutoff -> step(); credit = room; stale = false
	:: else
	fi
}

inline closeIntake() {
	assert(absorbed == published || noFate);
	credit = 0; used = 0; published = 0; absorbed = 0
}

/* buffer.go. The buffer is so small that lowWater is 0. */

#ifdef LAZY
#define mostAhead (buffer + 1)
#define byBuffer false
#else
#define mostAhead (buffer + BACKLOG)
#define byBuffer (unfinished >= buffer)
#endif
#define byReader (pulled - progress >= mostAhead)

/* driverMayGo leaves its answer in wokeDriver. */
inline driverMayGo() {
	if
	:: cutoff != noCutoff -> wokeDriver = true
#ifndef LAZY
	:: cutoff == noCutoff && (waiting > 0 || byBuffer)
#endif
	:: else ->
		step(); wokeDriver = !byReader;
		if
		:: !wokeDriver && !tiny && !starved ->
			step(); starved = true;
#ifndef NO_SECOND_LOOK
			step(); wokeDriver = !byReader
#endif
		:: else
		fi
	fi;
	if
	:: wokeDriver && starved -> step(); starved = false
	:: else
	fi
}

/* lease.go */

inline putResult(item) {
#ifdef UNORDERED
	results[endResult] = item + 1; endResult++
#else
	results[item] = item + 1
#endif
}

inline revoke() {
	step();
#ifdef REVOKE_IN_TWO
	last = at; step(); at = last;
#endif
	d_step {
		for (k : front .. front + at - 1) {
			assert(fate[k] == ran && written[k] || unwritten);
			written[k] = false;
			putResult(k)
		}
		last = front + at; front = last + 1;
		unfinished = unfinished - at; waiting = waiting - at - 1;
		at = revoked; leaseOpen = false
	}
}

/* linger.go */

#define mayLinger (tiny && driver != gone && cutoff == noCutoff)

/* The load before the swap only saves time. */
inline wakeLingerer() {
	step();
	if
	:: lingering -> lingering = false; ring(lingererBell)
	:: else
	fi
}

/* ending.go */

#define isQuiet (driver == gone && unfinished == 0 && tidying == 0 && !untidy)
#define isOver (closed && isQuiet)
#define isClosable (!closed && isQuiet)
#define hasResult (firstResult < endResult && results[firstResult] != 0)
#ifdef UNORDERED
#define endIsDue (cutoff != noCutoff || isOver && firstResult == endResult)
#else
#define endIsDue ((cutoff != noCutoff || isOver) && firstResult == endResult)
#endif
#ifdef NO_WAKE_TO_CLOSE
#define readerMayGo (awaits == theEnd -> isQuiet : hasResult || halted || endIsDue)
#else
#define readerMayGo (awaits == theEnd -> isQuiet : hasResult || halted || endIsDue || isClosable)
#endif

inline discardResults(from, to) {
	for (k : from .. to - 1) {
		if
		:: results[k] != 0 -> n = results[k] - 1; results[k] = 0; become(n, ran, discarded)
		:: else
		fi
	}
}

inline cut(index) {
#ifndef CUT_WITHOUT_ALERT
	raiseAlert();
#endif
	d_step {
		stopSource = stopSource || cutoff == noCutoff;
		cutoff = index; untidy = true;
		do
		:: waiting > 0 && front + waiting - 1 >= cutoff ->
			waiting--; unfinished--; k = front + waiting; skipItem(k)
		:: else -> break
		od;
#ifndef UNORDERED
		if
		:: cutoff >= firstResult -> discardResults(cutoff, endResult); endResult = cutoff
		:: else
		fi;
#endif
		skip
	}
}

inline halt() {
	if
	:: !halted ->
		step(); halted = true;
		cut(0);
		d_step { discardResults(firstResult, endResult); endResult = firstResult }
	:: else
	fi
}

/* stage.go */

#ifdef STAFFED_BY_ONE
#define isStaffed (asking || serving > 0)
#else
#define isStaffed (asking || crew > 0 && serving >= crew)
#endif
#ifdef LINGER_FOR_EVER
#define lingererMayGo (waiting > 0 || driver == gone || cutoff != noCutoff)
#else
#define lingererMayGo (waiting > 0 || !mayLinger)
#endif

/*
 * Promela has no functions, and a copy of lock and unlock at each call would take minutes
 * to compile. So this process runs them for whoever has the mutex. A rendezvous between two
 * atomic sequences lets nobody else in.
 */
mtype:routines = { book, wake };
chan call = [0] of { mtype:routines };
chan reply = [0] of { byte, bool };
byte caller;

active proctype holder() {
	bool wakeReader, wokeDriver, ask, wakeWorker;
	atomic {
end_idle:
		do
		:: call ? book ->
			absorb();
			if
			:: leaseOpen -> revoke()
			:: else
			fi;
			reply ! caller, false
		:: call ? wake ->
			if
			:: awaits != nothing && readerMayGo -> awaits = nothing; wakeReader = true
			:: else
			fi;
			if
			:: driver == asleep ->
				driverMayGo();
				if
				:: wokeDriver ->
					driver = pulling;
#ifndef CREDIT_AFTER_ALERT
					openIntake()
#endif
				:: else
				fi
			:: else
			fi;
			if
			:: !isStaffed -> raiseAlert(); ask = waiting > 0; asking = ask
			:: else
			fi;
#ifdef CREDIT_AFTER_ALERT
			if
			:: wokeDriver -> openIntake()
			:: else
			fi;
#endif
			if
			:: isStaffed && alert && mayLowerAlert -> step(); alert = false
			:: else
			fi;
			if
			:: lingering -> step(); wakeWorker = lingering && lingererMayGo
			:: else
			fi;
			release();
			if
			:: wakeReader -> wakeReader = false; ring(readerBell)
			:: else
			fi;
			if
			:: wokeDriver -> wokeDriver = false; ring(driverBell)
			:: else
			fi;
			requested = requested || ask; ask = false;
			if
			:: wakeWorker -> wakeWorker = false; reply ! caller, true
			:: else -> reply ! caller, false
			fi
		od
	}
}

inline invoke(routine) {
	caller = _pid;
	call ! routine;
	reply ? eval(_pid), wakeWorker;
	caller = 0
}

inline lock() {
	acquire();
	invoke(book)
}

inline tidy() {
	do
	:: untidy = false;
		if
		:: stopSource -> stopSource = false; tidying++; release(); fired = true
		:: !stopSource && isClosable && !readerAway ->
			closed = true; tidying++; release(); step(); requested = false
		:: else -> break
		fi;
		lock();
		tidying--
	od
}

inline unlock() {
	if
	:: untidy || driver == gone && unfinished == 0 -> tidy()
	:: else
	fi;
	invoke(wake);
	if
	:: wakeWorker -> wakeWorker = false; wakeLingerer()
	:: else
	fi
}

/* driver.go */

inline pull() {
	d_step {
#ifndef LAZY
		assert(unstarted + inTask < buffer || grace || overBuffer);
#endif
		assert(pulls - taken < mostAhead || grace || overBacklog);
		grace = resizing; inSource = true
	}
	usersCode();
	inSource = false
}

/* give is the source's call of yield. */
inline give() {
	become(pulls, unpulled, given);
	pulls++; unstarted++
}

/* offer leaves the alert in alerted. */
inline offer() {
	d_step { give(); used++ }
#if defined(PUBLISH_BEFORE_WRITE)
	step(); published = used;
	step(); written[pulls - 1] = true;
#else
	written[pulls - 1] = true;
#if defined(ALERT_BEFORE_PUBLISH)
	step(); alerted = alert;
#elif defined(WAKE_BEFORE_PUBLISH)
	wakeLingerer();
#endif
	step(); published = used;
#endif
#ifndef WAKE_BEFORE_PUBLISH
	wakeLingerer();
#endif
#ifndef ALERT_BEFORE_PUBLISH
	step(); alerted = alert
#endif
}

active proctype drive() {
	bool wakeWorker;
	bool alerted, wanted = true;
	atomic {
		awake++; begun++;
		do
		:: pull();
			if
			:: pulls == ITEMS -> break
			:: else
			fi;
			if
			:: hasCredit ->
				offer();
				if
				:: alerted -> alerted = false; lock()
				:: else -> goto again
				fi
			:: else ->
				lock(); /* admit */
				d_step {
					give(); written[pulls - 1] = true;
					if
					:: cutoff == noCutoff -> count(1)
					:: else -> k = pulls - 1; skipItem(k)
					fi
				}
			fi;
			do /* awaitRoom */
			:: closeIntake();
				step();
				if
				:: cutoff != noCutoff || !byBuffer && !byReader -> break
				:: else
				fi;
				driver = asleep;
				unlock();
				await(driverBell);
				step();
				if
				:: credit > 1 && !alert -> goto again
				:: else -> lock()
				fi
			od;
			openIntake();
			wanted = cutoff == noCutoff;
			unlock();
again:
			if
			:: !wanted -> break
			:: else
			fi
		od;
		lock(); /* sourceEnded */
		d_step { closeIntake(); driver = gone; alert = false; stale = false }
		unlock();
		finished()
	}
}

/* worker.go */

inline changePace() {
	if
	:: tiny = false; crew = 0
	:: tiny = true; crew = 1
#ifdef SMALL
	:: tiny = false; crew = 1
	:: tiny = false; crew = 2
#endif
	fi
}

inline runTask() {
	d_step {
		become(item, given, running);
		assert(written[item] || unwritten);
		written[item] = false; unstarted--; inTask++
	}
	usersCode();
	fate[item] = ran; inTask--;
#ifdef FAIL
	if
	:: fate[item] = failed
	:: skip
	fi
#endif
}

#ifdef LEASE_WHILE_HELD
#define leaseIsFree true
#else
#define leaseIsFree (!held)
#endif
#ifdef LEASE_WHILE_AWAITED
#define canLease (tiny && waiting > 1 && leaseIsFree)
#else
#define canLease (tiny && waiting > 1 && leaseIsFree && awaits != aResult)
#endif

/* moveOn is the lease's swap. It leaves inputs at 0 if the lease has been revoked. */
inline moveOn() {
#ifndef SWAP_BEFORE_OUTPUT
	written[item] = true;
#endif
	step();
	if
	:: at == i ->
#ifdef STORE_FOR_SWAP
		step();
#endif
		at = i + 1;
#ifdef SWAP_BEFORE_OUTPUT
		step(); written[item] = true;
#endif
		i++; item++
	:: else -> written[item] = false; inputs = 0
	fi
}

inline finish() {
	if
	:: leased -> item = last; last = 0; at = 0; held = false; leased = false /* endLease */
	:: else
	fi;
	unfinished--;
	if
#ifdef FAIL
	:: fate[item] == failed && item < cutoff ->
#ifdef UNORDERED
		cut(0)
#else
		cut(item)
#endif
	:: fate[item] == failed && item >= cutoff
#endif
	:: fate[item] != failed && item >= cutoff -> become(item, ran, discarded)
	:: else -> assert(fate[item] == ran || twoFates); putResult(item)
	fi;
	item = 0;
	changePace() /* timed */
}

/* The workers are alike, so the first that is idle takes a request. */
active [WORKERS] proctype serve() {
	bool wakeWorker;
	byte me = _pid - 3, item, i, inputs;
	bool leased;
end_idle:
	do
	:: atomic {
		requested && (me == 0 || busy & 1) ->
		d_step { requested = false; busy = busy | 1 << me; awake++; raced = true }
		lock();
		asking = false; serving++;
		do
		:: if /* awaitItem */
			:: waiting == 0 && serving == 1 && mayLinger ->
#ifdef ABSORB_BEFORE_ASLEEP
				absorb(); step(); lingering = true;
#else
				step(); lingering = true; absorb();
#endif
				unlock();
				await(lingererBell);
				lock();
				if
				:: true -> break /* Keep has reported false */
				:: true
				fi
			:: true /* there is an item, or the slot is not spare */
			fi;
			if
			:: waiting == 0 -> break
			:: waiting > 0 && canLease ->
				item = front; inputs = waiting; leaseOpen = true; held = true; leased = true; at = 0
			:: else -> item = front; front++; waiting--
			fi;
			unlock();
			do
			:: runTask();
				if
				:: true -> break /* it was the last, has failed, or the slot is disturbed */
				:: i + 1 < inputs && fate[item] != failed ->
					moveOn();
					if
					:: inputs == 0 -> break
					:: else
					fi
				fi
			od;
			i = 0; inputs = 0;
			lock();
			finish();
			if
			:: true
			:: true -> /* the slot is disturbed */
				unlock();
				lock();
				if
				:: true -> break /* Keep has reported false */
				:: true
				fi
			fi
		od;
		serving--; /* leave */
		unlock();
		busy = busy & ~(1 << me);
		finished()
	}
	od
}

/* reader.go */

inline sleep(until) {
	awaits = until; readerAway = true;
	unlock();
	await(readerBell);
	lock();
	awaits = nothing; readerAway = false;
	if
	:: isClosable -> tidy()
	:: else
	fi
}

inline report() {
#ifdef STARVED_BEFORE_PROGRESS
	step(); review = starved;
	step(); progress = taken;
#else
	step(); progress = taken;
	step(); review = starved;
#endif
	if
	:: review -> review = false; lock(); unlock()
	:: else
	fi
}

inline checkEnd() {
	for (k : 0 .. ITEMS - 1) {
#ifdef UNORDERED
		assert(fate[k] == delivered || cutoff != noCutoff && fate[k] != ran || fate[k] == ran && serving > 0 || shortEnd)
#else
		assert(fate[k] == delivered || k >= cutoff || shortEnd);
		assert(k != cutoff || fate[k] == failed || shortEnd)
#endif
	}
}

active proctype read() {
	bool wakeWorker;
	bool review, ended;
	atomic {
		awake++; begun++;
		do /* Next */
		::
#ifdef LAZY
			report();
#endif
#ifdef STOP
			step();
#endif
			if
			:: halted -> break
			:: !halted && taken < firstResult ->
				d_step {
					n = results[taken] - 1; results[taken] = 0;
#ifndef UNORDERED
					assert(n == taken || outOfOrder);
#endif
					become(n, ran, delivered);
					taken++
				}
#ifndef LAZY
				report();
#endif
				inBody = true;
				usersCode();
				inBody = false;
#ifdef STOP
				if
				:: true -> break
				:: true
				fi
#endif
			:: else ->
				lock(); /* refill */
				do
				:: hasResult || halted -> break
				:: !hasResult && !halted && endIsDue -> d_step { checkEnd(); ended = true }; break
				:: else -> sleep(aResult)
				od;
				do
				:: hasResult -> firstResult++
				:: else -> break
				od;
				unlock();
				if
				:: ended -> break
				:: else
				fi
			fi
		od;

		lock(); /* Close */
#if defined(STOP) || defined(FAIL)
		if
		:: !isOver || firstResult < endResult || taken < firstResult ->
			release(); lock(); halt(); unlock(); lock()
		:: else
		fi;
		d_step { discardResults(taken, firstResult); skip }
		do
		:: !isOver -> sleep(theEnd)
		:: else -> break
		od;
#endif
		assert(isOver);
		d_step {
			for (k : 0 .. ITEMS - 1) {
				assert(fate[k] != given && fate[k] != running && fate[k] != ran || noFate)
			}
			loopOver = true
		}
		unlock();
		finished()
	}
}

/* pace.go. The tick also stands for anyone else who takes the lock and wakes others. */
active proctype tick() {
	bool wakeWorker;
end_timer:
	do
	:: atomic {
		!mu && !closed -> awake++;
		lock();
		changePace();
		unlock();
		finished()
	}
	od
}

#if defined(STOP) || defined(RESIZE)
active proctype outsider() {
	bool wakeWorker;
	atomic {
		!mu -> awake++;
		lock();
#ifdef STOP
		halt(); /* Abort */
#else
		resizing = true; grace = true;
		buffer = 1; stale = true; raiseAlert(); /* Resized */
		resizing = false; grace = !inSource;
#endif
		unlock();
		finished()
	}
}
#endif

#define quiet (awake == 0 && !driverBell && !readerBell && !lingererBell && (!requested || busy == 3))

/* While there is a crew a tick is sure to come, so less is promised. */
active proctype checks() {
end_watch:
	do
	:: d_step {
		quiet && begun == 2 ->
		assert(!lingering || unstarted == 0 && mayLinger || lostLingerer);
		assert(unstarted == 0 || inTask == WORKERS || crew > 0 && inTask >= crew || idleItem);
		assert(unstarted == 0 || cutoff == noCutoff || waiting == unstarted || idleItem);
		assert(cutoff == noCutoff || fired && driver != asleep || lostStop);
		for (k : 0 .. ITEMS - 1) {
#ifdef UNORDERED
			assert(awaits != aResult || fate[k] != ran || lostReader)
#else
			assert(awaits != aResult || fate[k] != ran || k != taken || lostReader)
#endif
		}
#ifdef LAZY
		assert(driver != asleep || tiny || pulls - (taken - inBody) >= mostAhead || lostDriver);
#else
		assert(driver != asleep || tiny || unstarted > 0 || inTask >= buffer || pulls - taken >= mostAhead || lostDriver);
#endif
		assert(inSource || inTask > 0 || inBody || tiny && !closed || loopOver || deadlock)
	}
	od
}

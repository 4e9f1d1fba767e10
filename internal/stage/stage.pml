/*
 * A model of one stage: the driver, two workers, the reader and the pace's timer, with the
 * sprints, their track and its chimes, and the reader's progress. The pace may change at any
 * turn of the lock, a worker may lose its slot after any task, and the source, a task or the
 * loop body may block for ever. It checks for deadlock and lost wake-ups, the bounds of the
 * buffer and the backlog, the order of results, that each item has exactly one fate, and that
 * no cell is read before it is written or overwritten while it is in use.
 *
 * UNORDERED, LAZY and EFFECTS choose the form. CREW is the number of cores, and so the largest
 * crew of a sprint. Short tasks are tiny if that is 1 and small if it is 2, and with MIXED they
 * may be either. With STOP the stage may be aborted at any moment, and the loop may break. With
 * FAIL any task may fail. With RESIZE the buffer shrinks to 1. With COUNTS somebody ends a
 * sprint and wakes nobody. With BATCH the reader reports once for a batch. The track has two
 * cells, and as many places unless PLACES says otherwise.
 *
 * All of that together is too large to search, so most runs leave something out. With STEADY
 * there is a crew from the start, the pace never changes and the timer never fires. With CALM
 * no slot is disturbed. Only EXACT has each step of a chime, of claim and of isDrained. The
 * other runs merge them, which loses no fault (see chime and claim).
 *
 * Every run leaves out the pool (a request is served by any idle worker and never stands in line, and a
 * slot that is taken back is just disturbed), the growth of the default backlog, a low water above 0, the
 * ranks that sort unordered results, errors of the source, panics, contexts, parked tasks, the
 * hooks' sweeper, GiveUp, a reader that yields, is interrupted or lends its slot, and the
 * options that have a file of their own. It takes for granted that the timer runs while there
 * is a crew, and does not check what is left to the next tick (see checks).
 *
 * .ci/models makes these runs. Each "fail" reverses an ordering or cuts a guard, in the run
 * that passes above it, and names the fault that Spin must then find.
 *
 *   pass -DITEMS=4 -DBUFFER=2 -DBACKLOG=1 -DCREW=1 -DSTEADY
 *   fail unwritten   -DPUBLISH_BEFORE_WRITE    publish moves tail before it writes the cell
 *   fail lostWorker  -DRING_BEFORE_PUBLISH     publish rings before it moves tail
 *   fail lostDriver  -DADVANCE_IN_TWO          advance is a load and a store
 *   fail lostDriver  -DAWAIT_WHEN_CLOSED       awaitPlace does not look for the closing
 *   fail overwritten -DLIMIT_PAST_RING         the limit forgets the size of the track
 *   fail overBacklog -DLIMIT_PAST_BACKLOG      the limit forgets the reader
 *   fail unwritten   -DMARK_BEFORE_OUTPUT      a cell is marked before it has the output
 *   fail unwritten   -DMARK_WITHOUT_INDEX      a mark does not say which item it is for
 *   fail lostReader  -DFINISH_IN_TWO           a worker's swap of a mark is a load and a store
 *   fail miscount    -DCOUNT_BEFORE_MARK       a task counts as finished before it is marked
 *   fail lostDriver  -DIDLE_WITHOUT_RING       a worker sleeps and does not ring for the driver
 *   fail miscount    -DTAIL_BEFORE_FINISHED    book reads tail before finished
 *   fail idleItem    -DCLOSE_TAIL_IN_TWO       the closer's swap of tail is a load and a store
 *   fail unwritten   -DCLOSE_HEAD_IN_TWO       so is its swap of head
 *   fail lostReader  -DSEIZE_IN_TWO            so is its swap of a mark
 *   fail lostDriver  -DRING_BEFORE_CLOSE       close rings before it swaps
 *   fail lostWorker  -DCLOSE_WITHOUT_WORKER    close does not ring for a worker
 *   fail lostDriver  -DCLOSE_WITHOUT_DRIVER    close does not ring for the driver
 *   fail lostReader  -DWATCH_BEFORE_MARK       a worker reads watched before it marks
 *   fail lostReader  -DNO_BOOK_AFTER_WATCH     nothing is booked after watched is set
 *   fail lostReader  -DREADER_UNWATCHED        watched is not set for the reader
 *   fail lostReader  -DLOWER_WHILE_WATCHING    watched is lowered while somebody sleeps
 *   fail lateSprint  -DGONE_IN_SPRINT          the end of the source does not end the sprint
 *   fail deadlock    -DNO_WAKE_TO_CLOSE        the reader is not woken to close the stage
 *
 *   pass -DITEMS=3 -DBUFFER=2 -DBACKLOG=1 -DCREW=2 -DSTEADY -DCALM -DBATCH -DFAIL
 *   fail twoFates    -DFAIL_IN_SPRINT          a failure does not end the sprint
 *   fail unwritten   -DCLAIM_IN_TWO            claim is a load and a store
 *   fail overwritten -DPUBLISH_PAST_LIMIT      publish does not look at the limit
 *   fail idleItem    -DQUEUE_IN_SPRINT         a sprint goes on when its track is full
 *   fail idleItem    -DNO_ASK_FOR_TRACK        no slot is asked for the items on the track
 *
 *   pass -DITEMS=3 -DBUFFER=2 -DCREW=2 -DSTEADY -DCALM -DEFFECTS -DEXACT
 *   fail lostWorker  -DNO_SHARE                a worker that leaves items waiting does not ring
 *   fail lostWorker  -DLEAVE_WITHOUT_RING      a worker does not pass on the news of the closing
 *   fail lostWorker  -DDROP_OLD_RING           a chime forgets a ring from before the wait
 *
 *   pass -DITEMS=3 -DBUFFER=2 -DCREW=1 -DCALM
 *   fail overBacklog -DUNTIL_PAST_LIMIT        awaitPlace forgets the limit
 *   fail untimed     -DOUTLAST_CREW            a sprint goes on when the crew has changed
 *   fail idleItem    -DSTAFFED_BY_ONE          a stage that has a worker asks for no other
 *   fail lostDriver  -DSTARVED_BEFORE_PROGRESS the reader reads starved before it reports
 *   fail lostDriver  -DNO_SECOND_LOOK          progress is not read after starved is set
 *
 *   pass -DITEMS=3 -DBUFFER=2 -DCREW=1 -DEFFECTS
 *   fail idleItem    -DBEGIN_WITH_WAITING      a sprint begins while items are waiting
 *   fail lostWorker  -DJOIN_PAST_CREW          a track takes more members than its crew
 *   fail miscount    -DBEGIN_WITH_MEMBERS      a sprint begins before the last one's members are back
 *   fail overBuffer  -DPLACES_OF_OTHERS        the places forget the tasks from before the sprint
 *   fail lostDriver  -DDRIVER_UNWATCHED        watched is not set for the driver
 *   fail lostDriver  -DLEAVE_IN_SPRINT         a sprint goes on when a worker has left it short
 *
 *   pass -DITEMS=2 -DBUFFER=2 -DCREW=1 -DCALM -DSTOP
 *   fail lateSprint  -DOUTSIDER_VISITS         Abort does not end the sprint
 *   fail lateSprint  -DBEGIN_AFTER_CUT         a sprint begins after a cut
 *
 *   pass -DITEMS=3 -DBUFFER=3 -DCREW=1 -DSTEADY -DRESIZE
 *   fail overBuffer  -DOUTSIDER_VISITS         Resized does not end the sprint
 *
 *   pass -DITEMS=3 -DBUFFER=2 -DBACKLOG=1 -DCREW=2 -DSTEADY -DCALM -DBATCH -DFAIL -DUNORDERED
 *   fail unwritten   -DGATHER_WITHOUT_SEIZE    a result is collected and its mark stays done
 *   fail miscount    -DSEIZE_TWICE             the closer takes a collected item for a running one
 *   fail twoFates    -DBOOK_PAST_RUNNING       booked passes a task that is still running
 *
 *   pass -DITEMS=2 -DBUFFER=2 -DCREW=2 -DSTEADY -DBATCH -DCOUNTS
 *   pass -DITEMS=2 -DBUFFER=2 -DCREW=2 -DMIXED -DCALM -DEFFECTS
 *   pass -DITEMS=2 -DBUFFER=1 -DCREW=1 -DMIXED -DCALM -DLAZY
 *   pass -DITEMS=3 -DBUFFER=2 -DCREW=1 -DSTEADY -DLAZY -DPLACES=1
 */

#ifndef BACKLOG
#define BACKLOG 0
#endif
#define RING 2 /* trackSize */
#ifndef PLACES
#define PLACES RING /* trackPlaces */
#endif
#define WORKERS 2
#define driverPid 2
#define readerPid (3 + WORKERS)

#define noCutoff 255
#define shut 255 /* a cursor's closed */
#define min(a, b) ((a) < (b) -> (a) : (b))
#define max(a, b) ((a) > (b) -> (a) : (b))

#include "../model.pml"

/* The faults. */
hidden byte deadlock, idleItem, lostDriver, lostReader, lostWorker, lostStop, untimed;
hidden byte overBuffer, overBacklog, outOfOrder, twoFates, noFate, shortEnd, miscount;
hidden byte unwritten, overwritten, lateSprint;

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

/* The track. Its crew is trackCrew, its finished is finishes, and its running is a set of bits. */
bool sprint, watched, forDriver, forWorker;
byte trackCrew, booked, counted, members, atClosing;
byte tail = shut, next, limit, until, places, head = shut, finishes;
byte mark[RING];

/* The pace. */
#ifdef STEADY
bool tiny = CREW == 1;
byte crew = (CREW == 1 -> 1 : CREW + 1);
#else
bool tiny;
byte crew;
#endif
bool crowded;

/* The ending. */
byte cutoff = noCutoff, tidying;
bool untidy, stopSource, fired, closed;

/* The job. */
bool requested;

/* What the checks know. */
mtype:fates = { unpulled, given, running, ran, delivered, skipped, discarded, failed };
mtype:fates fate[ITEMS] = unpulled;
mtype:contents = { vacant, anInput, inUse, anOutput };
mtype:contents cell[RING] = vacant;
byte owner[RING]; /* the item that a cell is for, unless it is vacant */
byte pulls, unstarted, inTask, taken, busy, begun;
byte lapping; /* the members that are not on their way to the lock */
byte idling, awaitsPlace; /* the listeners of forWorker and of forDriver */
bool inSource, inBody, loopOver;
bool grace; /* one pull may have been allowed before the buffer shrank */
bool leftToTick; /* the driver sleeps for the reader, and starved has not been set */
bool unreviewed; /* a sprint has ended, and the lock has been released without unlock */

/* Scratch, for use within one d_step. */
hidden byte k, n;

inline become(item, from, to) {
	assert(fate[item] == from || twoFates);
	fate[item] = to
}

inline skipItem(item) {
	become(item, given, skipped);
	unstarted--
}

inline count(items) {
	unfinished = unfinished + items;
#if !defined(UNORDERED) && !defined(EFFECTS)
	endResult = endResult + items;
#endif
	pulled = pulled + items
}

inline putResult(item) {
	assert(fate[item] == ran || twoFates);
#if defined(EFFECTS)
	fate[item] = delivered
#elif defined(UNORDERED)
	results[endResult] = item + 1; endResult++
#else
	assert(results[item] == 0 || twoFates);
	results[item] = item + 1
#endif
}

/* stepIf is step for an access that can race only in some states. */
inline stepIf(racing) {
	if
	:: racing -> step()
	:: else
	fi
}

/*
 * chime.go. A chime is its rung, since the bell's send goes with the swap and its receive with
 * the store. Its listeners are those who have looked and will sleep unless they find something.
 *
 * Without EXACT, a ring comes in the same turn as the access before it, it is dropped unless
 * there is a listener, and a sleeper may wake at any time and look in that turn. That keeps
 * every behaviour, and no chime is then left rung that would be silent in the code.
 */

#ifdef EXACT
#define exactStep() step()
#else
#define exactStep() skip
#endif

inline chime(rung, listeners) {
#ifdef EXACT
	step(); rung = true
#else
	rung = listeners > 0
#endif
}

inline stopListening(rung, listeners) {
	listeners--;
#ifndef EXACT
	rung = rung && listeners > 0
#endif
}

inline hear(rung, listeners) {
#ifdef DROP_OLD_RING
	step(); rung = false;
#endif
#ifdef EXACT
	await(rung); raced = true;
#else
	usersCode(); rung = false;
#endif
	listeners--
}

/* track.go */

#define at(item) ((item) % RING)
#ifdef MARK_WITHOUT_INDEX
#define done(item) 1
#else
#define done(item) ((item) + 1)
#endif
#define seized(item) (128 + done(item))

inline writeCell() {
	assert(cell[at(next)] == vacant || overwritten);
	cell[at(next)] = anInput; owner[at(next)] = next
}

inline changeCell(item, from, to) {
	assert(cell[at(item)] == from && owner[at(item)] == item || unwritten);
	cell[at(item)] = to
}

inline emptyCell(item, from) {
	changeCell(item, from, vacant);
	owner[at(item)] = 0
}

/* pace.go */

/* A sample or a tick can change the pace under the lock, and unlock is the first to look at it. */
inline changePace() {
#ifndef STEADY
	if
	:: tiny = false; crew = 0
#if CREW == 1 || defined(MIXED)
	:: tiny = true; crew = 1
#endif
#if CREW == 2 || defined(MIXED)
	:: tiny = false; crew = CREW + 1
#endif
	fi;
#endif
	skip
}

/* buffer.go. The buffer is so small that lowWater is 0. */

#define unfinishedOnTrack (sprint -> pulled - counted : 0)
#ifdef LAZY
#define mostAhead (buffer + 1)
#define byBuffer (unfinishedOnTrack >= PLACES)
#else
#define mostAhead (buffer + BACKLOG)
#define byBuffer (unfinishedOnTrack >= PLACES || unfinished >= buffer)
#endif
#ifdef EFFECTS
#define byReader false
#define roomByReader RING
#else
#define byReader (pulled - progress >= mostAhead)
#define roomByReader (mostAhead - (pulled - progress))
#endif
#if defined(EFFECTS) || defined(BATCH)
#define stepForReader() skip
#else
#define stepForReader() stepIf(!readerAway && caller != readerPid)
#endif

/* driverMayGo leaves its answer in wokeDriver. */
inline driverMayGo() {
	leftToTick = false;
	if
	:: cutoff != noCutoff -> wokeDriver = true
#ifdef LAZY
	:: cutoff == noCutoff && byBuffer
#else
	:: cutoff == noCutoff && (waiting > 0 || byBuffer)
#endif
	:: else ->
		stepForReader(); wokeDriver = !byReader;
		if
		:: !wokeDriver && !tiny && !starved ->
			stepForReader(); starved = true;
#ifndef NO_SECOND_LOOK
			stepForReader(); wokeDriver = !byReader
#endif
		:: else -> leftToTick = !wokeDriver && !starved
		fi
	fi;
	if
	:: wokeDriver && starved -> stepForReader(); starved = false
	:: else
	fi
}

/* sprint.go and collect.go */

#define sprintCrew min(crew, CREW)

#if defined(BEGIN_WITH_MEMBERS)
#define mayBegin (crew > 0 && !crowded && !asking && waiting == 0)
#elif defined(BEGIN_WITH_WAITING)
#define mayBegin (crew > 0 && !crowded && !asking && members == 0)
#else
#define mayBegin (crew > 0 && !crowded && !asking && waiting == 0 && members == 0)
#endif

inline beginSprint() {
	trackCrew = sprintCrew; booked = pulled; counted = pulled;
	next = pulled; limit = pulled + 1; until = pulled;
	tail = pulled; head = pulled; finishes = pulled;
	front = 0; sprint = true
}

inline extendSprint() {
	stepForReader();
	d_step {
#if defined(LIMIT_PAST_RING)
		limit = pulled + max(1, roomByReader);
#elif defined(LIMIT_PAST_BACKLOG)
		limit = booked + RING;
#else
		limit = min(pulled + max(1, roomByReader), booked + RING);
#endif
#if defined(LAZY)
		places = PLACES;
#elif defined(PLACES_OF_OTHERS)
		places = min(PLACES, buffer);
#else
		places = min(PLACES, buffer - unfinished + unfinishedOnTrack);
#endif
		until = next
	}
}

/* forget clears what nobody will read of a sprint that is over, which only saves states. */
inline forget() {
	if
	:: !sprint && members == 0 ->
		trackCrew = 0;
		for (k : 0 .. RING - 1) {
			mark[k] = 0
		}
	:: else
	fi;
	skip
}

inline countFinished(upTo) {
	assert(upTo <= pulled && upTo >= counted || miscount);
	unfinished = unfinished - (upTo - counted); counted = upTo
}

inline collect(item) {
	emptyCell(item, anOutput);
	putResult(item)
}

#define stepForDriver() stepIf(driver == pulling && caller != driverPid)
#define stepForCrew() stepIf(lapping > 0)

inline collectFirstDone() {
	do
	:: booked < pulled ->
		stepForCrew();
		if
		:: mark[at(booked)] == done(booked) -> d_step { collect(booked); booked++ }
		:: else -> break
		fi
	:: else -> break
	od
}

/* Only holders of the lock seize a mark, so the last loop races with nobody. */
inline collectAnyDone() {
	stepForCrew(); front = min(head, pulled); i = booked;
	do
	:: i < front ->
		stepForCrew();
		d_step {
			if
			:: mark[at(i)] == done(i) ->
#ifndef GATHER_WITHOUT_SEIZE
				mark[at(i)] = seized(i);
#endif
				collect(i)
			:: else
			fi;
			i++
		}
	:: else -> break
	od;
#ifdef BOOK_PAST_RUNNING
	booked = front;
#endif
	i = 0; front = 0;
	do
	:: booked < pulled && mark[at(booked)] == seized(booked) -> booked++
	:: else -> break
	od
}

inline book() {
#ifdef TAIL_BEFORE_FINISHED
	stepForDriver(); d_step { n = tail - pulled; count(n) }
	stepForCrew(); d_step { countFinished(finishes) }
#else
	stepForCrew(); i = finishes;
	stepForDriver(); d_step { n = tail - pulled; count(n); countFinished(i); i = 0 }
#endif
#if defined(UNORDERED) && CREW > 1
	if
	:: trackCrew > 1 -> collectAnyDone()
	:: else -> collectFirstDone()
	fi
#else
	collectFirstDone()
#endif
}

inline ringAll() {
#ifndef CLOSE_WITHOUT_WORKER
	chime(forWorker, idling);
#endif
#ifndef CLOSE_WITHOUT_DRIVER
	chime(forDriver, awaitsPlace)
#endif
}

/* endSprint keeps the closed head in front, and counts the tasks that still run in i. */
inline endSprint() {
#ifdef RING_BEFORE_CLOSE
	step(); ringAll();
#endif
	stepIf(lapping > 0 || driver == pulling && caller != driverPid);
	d_step { n = tail - pulled; count(n) }
#ifdef CLOSE_TAIL_IN_TWO
	step();
#endif
	tail = shut;
	stepForCrew(); front = head;
#ifdef CLOSE_HEAD_IN_TWO
	step();
#endif
	head = shut;
#ifndef RING_BEFORE_CLOSE
	ringAll();
#endif
	do
	:: booked < front ->
		stepForCrew();
		if
		:: mark[at(booked)] == done(booked) -> d_step { collect(booked) }
#ifndef SEIZE_TWICE
		:: mark[at(booked)] == seized(booked)
#endif
		:: else ->
#ifdef SEIZE_IN_TWO
			step();
#endif
			atClosing = atClosing | 1 << booked; i++
		fi;
		mark[at(booked)] = seized(booked); booked++
	:: else -> break
	od;
	stepIf(lapping > 0 && watched);
	d_step {
		for (k : front .. pulled - 1) {
			emptyCell(k, anInput);
			waiting++
		}
		n = front - i; countFinished(n);
		i = 0; booked = 0; counted = 0; sprint = false; watched = false;
		forget()
	}
}

#if defined(EFFECTS) || defined(READER_UNWATCHED)
#define awaitsResults false
#else
#define awaitsResults (awaits == aResult)
#endif
#ifdef DRIVER_UNWATCHED
#define isWatching awaitsResults
#else
#define isWatching (awaitsResults || driver == asleep)
#endif
#ifdef LOWER_WHILE_WATCHING
#define mayLowerWatch true
#else
#define mayLowerWatch (!isWatching)
#endif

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
#define isStaffed (asking || (sprint -> serving >= trackCrew : crew > 0 && serving >= crew))
#endif

/*
 * Promela has no functions, and a copy of lock and unlock at each call would take minutes
 * to compile. So this process runs them for whoever has the mutex. A rendezvous between two
 * atomic sequences lets nobody else in.
 */
mtype:routines = { toBook, toEnd, toWake };
chan call = [0] of { mtype:routines };
chan reply = [0] of { byte };
byte caller;

active proctype holder() {
	bool waking, wakeReader, wokeDriver, ask;
	byte i;
	atomic {
end_idle:
		do
		:: call ? toBook ->
booking:
			book();
			if
			:: waking -> goto reviewed
			:: else -> reply ! caller
			fi
		:: call ? toEnd ->
ending:
			endSprint();
			if
			:: waking -> goto decide
			:: else -> reply ! caller
			fi
		:: call ? toWake ->
			d_step {
				assert(!sprint || waiting == 0 || idleItem);
				assert(!sprint || cutoff == noCutoff && driver != gone || lateSprint);
				waking = true; unreviewed = false
			}
			if /* reviewSprint */
			:: sprint && isWatching && !watched ->
#ifdef NO_BOOK_AFTER_WATCH
				stepForCrew(); watched = true
#else
				stepForCrew(); watched = true; goto booking
#endif
			:: else
			fi;
reviewed:
			changePace();
#ifndef OUTLAST_CREW
			if
			:: sprint && trackCrew != sprintCrew -> goto ending
			:: else
			fi;
#endif
decide:
			waking = false;
			if
			:: awaits != nothing && readerMayGo -> awaits = nothing; wakeReader = true
			:: else
			fi;
			if
			:: driver == asleep ->
				driverMayGo();
				driver = (wokeDriver -> pulling : asleep)
			:: else
			fi;
			if
			:: sprint && watched && mayLowerWatch -> stepForCrew(); watched = false
			:: else
			fi;
			if
			:: !isStaffed ->
#ifdef NO_ASK_FOR_TRACK
				ask = waiting > 0;
#else
				stepIf(sprint && lapping > 0);
				ask = waiting > 0 || sprint && head < pulled;
#endif
				asking = ask
			:: else
			fi;
			d_step {
				release();
				if
				:: wakeReader -> wakeReader = false; ring(readerBell)
				:: else
				fi;
				if
				:: wokeDriver -> wokeDriver = false; ring(driverBell)
				:: else
				fi;
				requested = requested || ask; ask = false
			}
			reply ! caller
		od
	}
}

inline invoke(routine) {
	caller = _pid;
	call ! routine;
	reply ? eval(_pid);
	caller = 0
}

inline inSprint(routine) {
	if
	:: sprint -> invoke(routine)
	:: else
	fi
}

inline lock() {
	acquire();
	inSprint(toEnd)
}

inline lockAndBook() {
	acquire();
	inSprint(toBook)
}

/* There is no sprint after a cut, or once the driver is gone. So this can precede reviewSprint. */
inline tidy() {
	do
	:: untidy = false;
		if
		:: stopSource -> stopSource = false; tidying++; release(); fired = true
		:: !stopSource && isClosable && !readerAway ->
			closed = true; tidying++; release(); step(); requested = false
		:: else -> break
		fi;
		acquire();
		assert(!sprint || lateSprint);
		tidying--
	od
}

inline unlock() {
	if
	:: untidy || driver == gone && unfinished == 0 -> tidy()
	:: else
	fi;
	invoke(toWake)
}

/* driver.go and the driver's part of lap.go */

inline pull() {
	d_step {
#ifndef LAZY
		assert(unstarted + inTask < buffer || grace || overBuffer);
#endif
#ifndef EFFECTS
		assert(pulls - taken < mostAhead || grace || overBacklog);
#endif
		grace = false; inSource = true
	}
	usersCode();
	inSource = false
}

/* publish leaves its answer in published. */
inline publish() {
	if
#ifdef PUBLISH_PAST_LIMIT
	:: limit > 0 ->
#else
	:: next < limit ->
#endif
#ifndef PUBLISH_BEFORE_WRITE
		d_step { writeCell() }
#endif
#ifdef RING_BEFORE_PUBLISH
		step(); chime(forWorker, idling);
#endif
		step();
		if
		:: tail == next ->
#ifdef ADVANCE_IN_TWO
			step();
#endif
			tail = next + 1;
#ifdef PUBLISH_BEFORE_WRITE
			step(); writeCell();
#endif
			next++; published = true;
#ifndef RING_BEFORE_PUBLISH
			chime(forWorker, idling)
#endif
		:: else -> d_step { limit = next; cell[at(next)] = vacant; owner[at(next)] = 0 }
		fi
	:: else
	fi
}

/* awaitPlace leaves its answer in wanted. */
inline awaitPlace() {
	do
	:: step();
		if
#ifndef AWAIT_WHEN_CLOSED
		:: tail == shut -> wanted = false; break
#endif
		:: else -> awaitsPlace++
		fi;
		step();
		if
		:: places > next - finishes ->
#ifdef UNTIL_PAST_LIMIT
			until = finishes + places;
#else
			until = min(finishes + places, limit);
#endif
			wanted = next < until;
			stopListening(forDriver, awaitsPlace);
			break
		:: else -> hear(forDriver, awaitsPlace)
		fi
	od
}

#ifdef BEGIN_AFTER_CUT
#define isWanted (cutoff == noCutoff || mayBegin)
#else
#define isWanted (cutoff == noCutoff)
#endif

active proctype drive() {
	bool published, wanted = true;
	atomic {
		assert(_pid == driverPid);
		awake++; begun++;
		do
		:: pull();
			if
			:: pulls == ITEMS -> break
			:: else
			fi;
			d_step { become(pulls, unpulled, given); pulls++; unstarted++ } /* yield */
			publish();
			if
			:: published ->
				published = false;
				if
				:: next < until -> goto again
				:: else -> awaitPlace()
				fi;
				if
				:: wanted -> goto again
				:: else -> wanted = true; lockAndBook()
				fi
			:: else ->
				lockAndBook(); /* admit */
				if
				:: !isWanted -> d_step { k = pulls - 1; skipItem(k) }; goto awaitRoom
				:: isWanted && !sprint && mayBegin -> d_step { beginSprint() }
				:: else
				fi;
				if
				:: sprint -> publish()
				:: else
				fi;
				if
				:: published -> published = false; invoke(toBook)
				:: else ->
#ifndef QUEUE_IN_SPRINT
					inSprint(toEnd);
#endif
					d_step { count(1); waiting++ }
				fi
			fi;
awaitRoom:
			do
			:: stepForReader();
				if
				:: cutoff != noCutoff || !byBuffer && !byReader -> break
				:: else
				fi;
				driver = asleep;
				unlock();
				await(driverBell);
				lockAndBook()
			od;
			if
			:: sprint -> extendSprint()
			:: !sprint && members == 0 -> /* this only saves states */
				d_step {
					places = 0; until = 0; finishes = 0;
					if
					:: next == limit -> next = 0; limit = 0
					:: else
					fi
				}
			:: else
			fi;
			wanted = cutoff == noCutoff;
			unlock();
again:
			if
			:: !wanted -> break
			:: else
			fi
		od;
#ifdef GONE_IN_SPRINT
		lockAndBook();
#else
		lock(); /* sourceEnded */
#endif
		d_step { driver = gone; next = 0; limit = 0; until = 0; places = 0 }
		unlock();
		finished()
	}
}

/* worker.go and the workers' part of lap.go */

inline runTask() {
	unstarted--; inTask++;
	usersCode();
	fate[item] = ran; inTask--;
#ifdef FAIL
	if
	:: fate[item] = failed
	:: skip
	fi
#endif
}

/*
 * claim leaves its answer in claimed and item. The cursors only grow, so a claim takes effect
 * at one moment, and only EXACT has its steps. Between the closer's two swaps it may go either way.
 */
inline claim() {
#ifdef EXACT
	do
	:: step(); item = head;
		step();
		if
		:: item == shut || tail == shut || item >= tail -> item = 0; break
		:: else
		fi;
		step();
		if
		:: head == item -> head++; claimed = true; break
		:: else -> item = 0
		fi
	od
#else
	step();
	if
	:: head < (tail == shut -> pulled : tail) ->
		item = head;
#ifdef CLAIM_IN_TWO
		step();
#endif
		head = item + 1; claimed = true
	:: tail == shut || head >= tail
	fi
#endif
}

/*
 * Whether the driver has a place is left open. Without EXACT, it may wake anyway. The code shares
 * again before each new try of a claim, which only adds rings.
 */
inline share() {
	step();
	if
	:: tail != shut && tail > head + 1 ->
#ifndef NO_SHARE
		chime(forWorker, idling)
#else
		skip
#endif
#ifdef EXACT
	:: tail != shut && tail == head + 1 -> chime(forDriver, awaitsPlace)
#endif
	:: tail == shut || tail <= head + 1
	fi
}

/*
 * lap is the loops of runSprint and runRow. It sets own if it leaves a result in the worker.
 * It does not look for the closing before a row, since a failed claim has the same effect.
 */
inline lap() {
	do
#ifndef CALM
	:: true -> break /* the slot is disturbed */
#endif
	:: if
		:: trackCrew > 1 -> share()
		:: trackCrew <= 1
		fi;
		claim();
		if
		:: claimed ->
			d_step { claimed = false; become(item, given, running); changeCell(item, anInput, inUse) }
			runTask();
#ifndef MARK_BEFORE_OUTPUT
			d_step { changeCell(item, inUse, anOutput) }
#endif
#ifdef WATCH_BEFORE_MARK
			step(); seen = watched;
#endif
			if
			:: fate[item] == failed -> own = true; break
			:: else
			fi;
#ifdef COUNT_BEFORE_MARK
			step(); finishes++;
#endif
			step(); own = mark[at(item)] == seized(item); /* finish */
#ifdef FINISH_IN_TWO
			step();
#endif
			mark[at(item)] = done(item);
#ifdef MARK_BEFORE_OUTPUT
			step(); changeCell(item, inUse, anOutput);
#endif
			if
			:: own -> break
			:: else -> item = 0
			fi;
#ifndef COUNT_BEFORE_MARK
			step(); finishes++;
#endif
			hasRun = true
		:: else ->
			exactStep();
			if
			:: tail == shut -> break
			:: else -> idling++
			fi;
			if
			:: hasRun ->
#ifdef WATCH_BEFORE_MARK
				hasRun = seen;
#else
				step(); hasRun = watched;
#endif
				if
				:: hasRun ->
					hasRun = false;
					step(); item = finishes; exactStep(); /* isDrained */
					if
					:: tail == shut || item >= tail -> item = 0; stopListening(forWorker, idling); break
					:: else -> item = 0
					fi
				:: else
				fi
			:: else
			fi;
#ifndef IDLE_WITHOUT_RING
			chime(forDriver, awaitsPlace);
#endif
#ifndef CALM
			if /* Idle */
			:: true -> stopListening(forWorker, idling); break /* the slot is disturbed */
			:: true
			fi;
#endif
			hear(forWorker, idling)
		fi
	od;
	hasRun = false;
#ifndef LEAVE_WITHOUT_RING
	if
	:: trackCrew > 1 -> chime(forWorker, idling)
	:: else
	fi;
#endif
	lapping--
}

inline finish() {
#if defined(FAIL) && !defined(FAIL_IN_SPRINT)
	if
	:: own && fate[item] == failed -> inSprint(toEnd)
	:: else
	fi;
#endif
	d_step {
		if
		:: member -> /* leaveTrack */
			member = false; members--;
			if
			:: own ->
				assert(atClosing & 1 << item || twoFates);
				atClosing = atClosing & ~(1 << item);
				emptyCell(item, anOutput)
			:: else
			fi;
			forget()
		:: else
		fi
	}
	if
	:: own ->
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
		:: else -> putResult(item)
		fi;
		item = 0; own = false
	:: else
	fi
}

#ifdef JOIN_PAST_CREW
#define mayJoin sprint
#else
#define mayJoin (sprint && members < trackCrew)
#endif

/* The workers are alike, so the first that is idle takes a request. */
active [WORKERS] proctype serve() {
	byte me = _pid - 3, item;
	bool member, claimed, own, hasRun;
#ifdef WATCH_BEFORE_MARK
	bool seen;
#endif
end_idle:
	do
	:: atomic {
		requested && (me == 0 || busy & 1) ->
		d_step { requested = false; busy = busy | 1 << me; awake++; raced = true }
		lockAndBook();
		asking = false; serving++;
		do
		:: if /* hasWork */
			:: mayJoin -> d_step { members++; lapping++; member = true }
			:: !sprint && waiting > 0 -> d_step { item = front; front++; waiting--; own = true; become(item, given, running) }
#ifdef CALM
			:: else -> break
#else
			:: sprint || waiting == 0 -> break /* also if the slot may not idle */
#endif
			fi;
			unlock();
			if
			:: member -> lap()
			:: else -> runTask()
			fi;
			lockAndBook();
			finish();
#ifndef CALM
			if
			:: true
			:: true -> /* the slot is disturbed */
				unlock();
				lockAndBook();
				if
				:: true -> break /* Keep has reported false */
				:: true
				fi
			fi
#endif
		od;
		serving--; /* leave */
#ifndef LEAVE_IN_SPRINT
		if
		:: sprint && members < trackCrew -> crowded = true; invoke(toEnd)
		:: else
		fi;
#endif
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
	lockAndBook();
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
	:: review -> review = false; lockAndBook(); unlock()
	:: else
	fi
}

inline deliver() {
	n = results[taken] - 1; results[taken] = 0;
#ifndef UNORDERED
	assert(n == taken || outOfOrder);
#endif
	become(n, ran, delivered);
	taken++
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
	bool review, ended;
	atomic {
		assert(_pid == readerPid);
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
				d_step { deliver() }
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
				lockAndBook(); /* refill */
				do
				:: hasResult || halted -> break
				:: !hasResult && !halted && endIsDue -> d_step { checkEnd(); ended = true }; break
				:: else -> sleep(aResult)
				od;
				do
#ifdef BATCH
				:: hasResult -> d_step { firstResult++; deliver(); progress = taken }
#else
				:: hasResult -> firstResult++
#endif
				:: else -> break
				od;
				unlock();
				if
				:: ended -> break
#ifdef BATCH
				:: else -> inBody = true; usersCode(); inBody = false
#else
				:: else
#endif
				fi
			fi
		od;

		lock(); /* Close */
#if defined(STOP) || defined(FAIL)
		if
		:: !isOver || firstResult < endResult || taken < firstResult ->
			unreviewed = true; release(); lock(); halt(); unlock(); lock()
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

/* pace.go. The tick also stands for anyone else who books and wakes others. */
#ifndef STEADY
active proctype tick() {
end_timer:
	do
	:: atomic {
		!mu && !closed -> awake++;
		lockAndBook();
		crowded = false;
		unlock();
		finished()
	}
	od
}
#endif

#if defined(STOP) || defined(RESIZE) || defined(COUNTS)
active proctype outsider() {
	atomic {
		!mu -> awake++;
#ifdef OUTSIDER_VISITS
		lockAndBook();
#else
		unreviewed = unreviewed || sprint;
		lock();
#endif
#if defined(STOP)
		halt(); /* Abort */
		unlock();
#elif defined(RESIZE)
		buffer = 1; grace = !inSource; /* Resized */
		unlock();
#else
		release(); /* Counts */
#endif
		finished()
	}
}
#endif

#define ringing (driverBell || readerBell || forDriver && awaitsPlace || forWorker && idling > 0)
#define quiet (awake == 0 && !ringing && (!requested || busy == 3))

/*
 * While there is a crew a tick is sure to come, so less is promised. A member that is in a task
 * may keep results unbooked and the driver asleep, and a crew need not be filled up.
 */
#define tickIsDue (sprint && members > idling || unreviewed && inTask > 0)
#define isManned (crew > 0 && inTask >= crew || (sprint || unreviewed) && inTask > 0)

active proctype checks() {
end_watch:
	do
	:: d_step {
		quiet && begun == 2 ->
		assert(!sprint || crew > 0 || untimed);
		assert(idling == 0 || sprint && head == tail || lostWorker);
		assert(!awaitsPlace || sprint && (next - finishes >= places || tickIsDue) || lostDriver);
		assert(unstarted == 0 || inTask == WORKERS || isManned || idleItem);
		assert(unstarted == 0 || cutoff == noCutoff || waiting == unstarted || idleItem);
		assert(cutoff == noCutoff || fired && driver != asleep || lostStop);
#ifndef EFFECTS
		for (k : 0 .. ITEMS - 1) {
#ifdef UNORDERED
			assert(awaits != aResult || fate[k] != ran || tickIsDue || lostReader)
#else
			assert(awaits != aResult || fate[k] != ran || k != taken || tickIsDue || lostReader)
#endif
		}
#endif
#if defined(LAZY)
		n = pulls - (taken - inBody) >= mostAhead || sprint && unstarted >= PLACES;
#elif defined(EFFECTS)
		n = unstarted > 0 || inTask >= buffer;
#else
		n = unstarted > 0 || inTask >= buffer || pulls - taken >= mostAhead;
#endif
		assert(driver != asleep || n || leftToTick || tickIsDue || lostDriver);
		assert(inSource || inTask > 0 || inBody || loopOver || deadlock)
	}
	od
}

/*
 * What the Promela models share: goroutines, a mutex, and a way to see a lost wake-up.
 *
 * A goroutine's whole body is one atomic sequence, which others can interrupt only where
 * that can matter. The model calls step before each access that can race, as the code calls
 * jitter.Step. Between two interruptions a goroutine may acquire, then make one such access,
 * and then release and ring bells. Every finer interleaving is equivalent to one of these
 * (Lipton's reduction).
 *
 * A user's code may never return, and a timer or a stop may never come. So none of them
 * counts as awake. Once nobody is awake and no bell is ringing, a model asserts that nobody
 * sleeps who could go on. That finds a lost wake-up even if a later event would repair it.
 * The models do not look for livelock or starvation.
 *
 * An assertion has the form "holds || fault", where the fault is a variable that is always
 * 0. It is there to put a name in Spin's report.
 */

bool mu;
byte awake;
bool raced; /* the running goroutine has made its one access, or has released the lock */

/* A rendezvous is the one statement that ends an atomic sequence's turn without blocking it. */
chan scheduler = [0] of { bit };

active proctype preempter() {
end_preempt:
	do
	:: scheduler ? _
	:: raced -> assert(false) /* a turn has ended where the model did not mean it to */
	od
}

inline preempt() {
	if
	:: raced -> raced = false; scheduler ! 0
	:: else
	fi
}

inline step() {
	preempt();
	raced = true
}

inline acquire() {
	preempt();
	!mu -> mu = true
}

inline release() {
	mu = false;
	raced = true
}

inline finished() {
	awake--;
	raced = false
}

inline usersCode() {
	finished();
	scheduler ! 0;
	awake++
}

/* A bell is rung once for each sleep, so no ring is ever dropped. */
inline ring(bell) {
	assert(!bell);
	bell = true
}

inline await(bell) {
	finished();
	scheduler ! 0;
	bell -> bell = false;
	awake++
}

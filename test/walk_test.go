package claypoole_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
)

// walkTree returns a task that walks the tree over 0 to n-1 in which each item
// has fanOut children, numbered level by level from the root, 0.
func walkTree(fanOut, n int, then work[int]) work[int] {
	return func(ctx context.Context, i int) (int, error) {
		for child := i*fanOut + 1; child <= (i+1)*fanOut && child < n; child++ {
			addToWalk(ctx, child)
		}
		return then(ctx, i)
	}
}

// eachWalk runs test for a walk over each kind of seeds.
func eachWalk(t *testing.T, test func(*testing.T, *trial), further ...venue) {
	eachWalkWith(t, anyVariant, test, further...)
}

func TestWalkVisitsAllThatItsTasksAdd(t *testing.T) {
	const n = 500
	for name, fanOut := range map[string]int{"a path": 1, "a tree": 3, "a star": n} {
		t.Run(name, func(t *testing.T) {
			eachWalk(t, func(_ *testing.T, s *trial) {
				s.assertComplete(n, s.run(4, s.items(1), walkTree(fanOut, n, echoTask)))
				s.assertOver()
			}, onSubpool, onSerial)
		})
	}
}

func TestWalkOfNoSeedsEndsCleanly(t *testing.T) {
	eachWalk(t, func(_ *testing.T, s *trial) {
		s.assertComplete(0, s.run(2, s.items(0), echoTask))
	}, onSerial)
}

func TestWalkVisitsDuplicatesAgain(t *testing.T) {
	eachWalk(t, func(_ *testing.T, s *trial) {
		task := onItem(0, func(ctx context.Context, i int) (int, error) {
			addToWalk(ctx, 1, 1)
			return i, nil
		}, echoTask)
		s.assertDelivered([]int{0, 1, 1, 1}, s.run(2, s.items(2), task))
	}, onSerial)
}

func TestWalkStartsItemsInTheOrderOfTheirAdding(t *testing.T) {
	eachWalk(t, func(t *testing.T, s *trial) {
		s.assertComplete(40, s.run(1, s.items(1), walkTree(3, 40, secondTask)))
		assert.Equal(t, upTo(40), s.started.all())
	}, onSerial)
}

func TestWalkGivesResultsAsTheyFinish(t *testing.T) {
	eachWalk(t, func(t *testing.T, s *trial) {
		r := s.run(3, s.items(1), walkTree(2, 3, sleepingTask(3, 2, 1)))
		assert.Equal(t, []int{2, 1, 0}, r.values.all())
		assert.Equal(t, 3*time.Second, s.elapsed(), "added items start while their adder runs")
	}, onSubpool)
}

func TestWalkNeverBlocksAnAdd(t *testing.T) {
	const n = 600
	eachWalk(t, func(t *testing.T, s *trial) {
		results := s.start(s.newPool(1, cp.WithQueueSize(0)), s.items(1), walkTree(n, n, echoTask),
			cp.WithBuffer(1), cp.WithBacklog(0), cp.WithBudget(1, unitCost), cp.LimitBy(sameKey, 1))
		assert.Equal(t, []int{0}, s.succeeded.atRest(), "the root has added every item, with nobody reading")
		s.assertComplete(n, readAll(results))
	})
}

func TestWalkTakesAddsFromAnyGoroutineUntilTheTaskReturns(t *testing.T) {
	const n = 20
	eachWalk(t, func(_ *testing.T, s *trial) {
		root := func(ctx context.Context, i int) (int, error) {
			var adders sync.WaitGroup
			for child := 1; child < n; child++ {
				adders.Go(func() {
					time.Sleep(time.Minute)
					addToWalk(ctx, child)
				})
			}
			adders.Wait()
			return i, nil
		}
		s.assertComplete(n, s.run(2, s.items(1), onItem(0, root, echoTask)))
	}, onSerial)
}

func TestWalkNeitherWaitsForItsSeedsNorEndsBeforeThem(t *testing.T) {
	eachWalk(t, func(t *testing.T, s *trial) {
		lastSeed := make(chan struct{})
		seeds := plainStream(func(yield func(int) bool) {
			if yield(0) {
				<-lastSeed
				yield(7)
			}
		})
		r := s.begin(2, seeds, walkTree(2, 7, secondTask))
		time.Sleep(time.Hour)
		s.assertDelivered(upTo(7), r)
		assert.False(t, isClosed(r.done))
		close(lastSeed)
		s.assertComplete(8, r)
	})
}

func TestWalkGetsDoneUnreadAndIsReadOnce(t *testing.T) {
	const n = 400
	eachWalk(t, func(t *testing.T, s *trial) {
		results := s.start(s.newPool(2), s.items(1), walkTree(2, n, echoTask))
		assert.Len(t, s.succeeded.atRest(), n)
		s.assertComplete(n, readAll(results))
		assert.Contains(t, fmt.Sprint(readAll(results).panicked), "slices.Collect")
	}, onSerial)
}

func TestWalkIsHeldBackByASlowReader(t *testing.T) {
	const buffer, backlog, n = 2, 3, 30
	eachWalk(t, func(t *testing.T, s *trial) {
		task := walkTree(n, n, secondTask)
		results := s.start(s.newPool(2), s.items(1), task, cp.WithBuffer(buffer), cp.WithBacklog(backlog))
		s.assertComplete(n, readFirstN(results, cp.Unlimited, func(delivered int) {
			time.Sleep(time.Minute)
			assert.LessOrEqual(t, s.started.count(), delivered+buffer+backlog)
		}))
	})
}

func TestWalkAppliesItsOptionsToAddedItems(t *testing.T) {
	for name, limit := range map[string]cp.Option{
		"LimitBy":    cp.LimitBy(sameKey, 3),
		"WithBudget": cp.WithBudget(3, unitCost),
		"WithBuffer": cp.WithBuffer(3),
	} {
		t.Run(name, func(t *testing.T) {
			eachWalk(t, func(t *testing.T, s *trial) {
				s.assertComplete(20, s.run(8, s.items(1), walkTree(4, 20, secondTask), limit))
				assert.Equal(t, 3, s.running.peak())
			})
		})
	}
}

func TestWalkRanksAddedItemsByPriority(t *testing.T) {
	eachWalk(t, func(t *testing.T, s *trial) {
		s.assertComplete(5, s.run(1, s.items(1), walkTree(4, 5, secondTask), cp.PriorityBy(itself)))
		assert.Equal(t, []int{0, 4, 3, 2, 1}, s.started.all())
	})
}

func TestWalkThatGoesOnAfterErrorsVisitsWhatAFailedTaskAdded(t *testing.T) {
	for name, goOn := range map[string]cp.Option{
		"ContinueOnError": cp.ContinueOnError(),
		"OnError":         cp.OnError(dealWithError),
	} {
		t.Run(name, func(t *testing.T) {
			eachWalk(t, func(_ *testing.T, s *trial) {
				s.assertDelivered([]int{0, 2, 4, 6}, s.run(2, s.items(1), walkTree(2, 7, failingOnOddItems), goOn))
			}, onSerial)
		})
	}
}

func TestWalkEndsWithTheErrorOfAnAddedItem(t *testing.T) {
	eachWalk(t, func(t *testing.T, s *trial) {
		task := walkTree(2, 15, delayed(time.Second, onItem(2, failingTask, echoTask)))
		r := s.run(1, s.items(1), task, s.hooks()...)
		assert.Equal(t, []error{errTask}, r.errs)
		assert.Equal(t, upTo(3), s.started.all())
		assert.ElementsMatch(t, []int{3, 4, 5, 6}, s.skipped.all())
	}, onSerial)
}

func TestWalkFinishesEarlierSeedsBeforeTheErrorOfItsSeeds(t *testing.T) {
	eachWalkWith(t, hasFallibleSource, func(t *testing.T, s *trial) {
		task := func(ctx context.Context, i int) (int, error) {
			time.Sleep(time.Second)
			if i < 3 {
				addToWalk(ctx, i+3)
			}
			return i, nil
		}
		r := s.run(2, itemsThenSourceError(3), task, s.hooks()...)
		assert.Subset(t, r.values.all(), upTo(3))
		require.Equal(t, []error{errSource}, r.errs)
		assert.Same(t, errSource, r.turns[len(r.turns)-1].err)
		assert.ElementsMatch(t, upTo(6), slices.Concat(s.started.all(), s.skipped.all()))
	}, onSerial)
}

func TestWalkGivesAddedItemsToOnSkip(t *testing.T) {
	for _, e := range earlyEndings {
		t.Run(e.name, func(t *testing.T) {
			eachWalk(t, func(t *testing.T, s *trial) {
				// Seed 1 adds far more than the buffer holds, and one more after the stop.
				const n = 40
				adder := func(ctx context.Context, i int) (int, error) {
					addToWalk(ctx, upTo(n - 1)[2:]...)
					<-ctx.Done()
					time.Sleep(time.Second)
					addToWalk(ctx, n-1)
					return i, nil
				}
				shapedCutBy(e, s)(2, s.items(2), onItem(1, adder, lingeringTask), s.hooks()...)
				s.assertOver()
				assert.ElementsMatch(t, upTo(n), slices.Concat(s.started.all(), s.skipped.all()))
				assert.Contains(t, s.skipped.all(), n-1)
				assert.Equal(t, 1, s.inHook.peak())
			})
		})
	}
}

func TestWalkStopsTheStageThatSeedsIt(t *testing.T) {
	eachWalkWith(t, hasFallibleSource, func(t *testing.T, s *trial) {
		var causes journal[error]
		seeder := s.helper("PMapErr(Seq)")
		seeds := seeder.start(cp.NewPool(2), seeder.items(2), onItem(0, echoTask, awaitCancel(&causes)))
		readFirst(s.start(s.newPool(2), seeds, secondTask))
		assert.Equal(t, time.Second, s.elapsed())
		assert.Equal(t, 1, causes.count())
		seeder.assertOver()
	})
}

func TestWalkRunsToItsEndDuringAGracefulStop(t *testing.T) {
	eachWalk(t, func(t *testing.T, s *trial) {
		p := s.newPool(2)
		results := s.start(p, s.items(1), delayed(time.Second, walkTree(2, 15, echoTask)))
		synctest.Wait()
		p.StopAndWait()
		assert.Equal(t, 15, s.succeeded.count())
		s.assertComplete(15, readAll(results))
		assert.ErrorIs(t, readAll(s.start(p, s.items(1), echoTask)).failure(), cp.ErrPoolStopped)
	}, onSubpool)
}

package claypoole_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// A fakeDatabase is a driver, its connections and their transactions in one. It
// tells how each transaction ended.
type fakeDatabase struct{ ended chan string }

func (d fakeDatabase) Connect(context.Context) (driver.Conn, error) { return d, nil }
func (d fakeDatabase) Driver() driver.Driver                        { return d }
func (d fakeDatabase) Open(string) (driver.Conn, error)             { return d, nil }
func (d fakeDatabase) Prepare(string) (driver.Stmt, error)          { return nil, errors.ErrUnsupported }
func (d fakeDatabase) Begin() (driver.Tx, error)                    { return d, nil }
func (d fakeDatabase) Close() error                                 { return nil }

func (d fakeDatabase) Commit() error {
	d.ended <- "commit"
	return nil
}

func (d fakeDatabase) Rollback() error {
	d.ended <- "rollback"
	return nil
}

func openFakeDatabase(t *testing.T) (db *sql.DB, ended <-chan string) {
	fake := fakeDatabase{make(chan string, 100)}
	db = sql.OpenDB(fake)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db, fake.ended
}

// beginInEachForm gives a transaction from a finished task of each lender. The
// package sql rolls a transaction back when its context ends.
func beginInEachForm(ctx context.Context, t *testing.T, db *sql.DB) map[string]*sql.Tx {
	txs := map[string]*sql.Tx{}
	for name, lend := range lenders {
		require.NoError(t, lend(ctx, func(ctx context.Context) (err error) {
			tx, err := db.BeginTx(ctx, nil)
			txs[name] = tx
			t.Cleanup(func() { _ = tx.Rollback() })
			return err
		}), name)
	}
	collectGarbage()
	return txs
}

func TestTransactionCanBeCommittedAfterTheCall(t *testing.T) {
	db, ended := openFakeDatabase(t)
	ctx, _ := cancellable(t)
	for name, tx := range beginInEachForm(ctx, t, db) {
		assert.NoError(t, tx.Commit(), name)
		assert.Equal(t, "commit", received(t, ended), name)
	}
}

func TestTransactionIsRolledBackWhenTheCallerCancelsAfterTheCall(t *testing.T) {
	db, ended := openFakeDatabase(t)
	ctx, cancel := cancellable(t)
	txs := beginInEachForm(ctx, t, db)
	cancel(errCause)
	for range txs {
		assert.Equal(t, "rollback", received(t, ended))
	}
}

func TestTransactionThatWasDeliveredSurvivesABreak(t *testing.T) {
	eachRealVariant(t, hasError|hasReader, func(t *testing.T, v variant[*sql.Tx]) {
		db, _ := openFakeDatabase(t)
		ctx, _ := cancellable(t)
		begin := func(ctx context.Context, _ *sql.Tx) (*sql.Tx, error) { return db.BeginTx(ctx, nil) }
		src := plainStream(slices.Values(make([]*sql.Tx, 50)))

		txs, err := cpiter.Collect(cpiter.TakeErr(v.call(stageArgs[*sql.Tx]{ctx, cp.NewPool(2), src, begin, nil}).fallible(), 3))
		require.NoError(t, err)
		require.Len(t, txs, 3)
		for _, tx := range txs {
			assert.NoError(t, tx.Commit())
		}
	})
}

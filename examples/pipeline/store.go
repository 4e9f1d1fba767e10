package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // registers the driver

	cp "github.com/claypoole/claypoole"
)

// setup runs on each new connection. With a write-ahead log no reader can block a
// writer, and with the timeout writers wait for each other.
const setup = `
	PRAGMA busy_timeout = 30000;
	PRAGMA journal_mode = WAL;
	CREATE TABLE IF NOT EXISTS pages (url TEXT PRIMARY KEY, title TEXT NOT NULL, words INTEGER NOT NULL);
	CREATE TABLE IF NOT EXISTS dead_letters (url TEXT PRIMARY KEY, error TEXT NOT NULL)`

// A store lends a connection to each stage that is writing. save and bury may run
// side by side, but neither beside itself.
type store struct {
	path          string
	db            *sql.DB
	conns         *cp.States[*sql.Conn]
	saved, buried int
}

func openStore(path string) (*store, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// The driver reads its argument as a URI, in which ?, # and % have meanings.
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(abs), "/")}
	s := &store{path: path}
	if s.db, err = sql.Open("sqlite", uri.String()); err != nil {
		return nil, err
	}
	s.conns = cp.NewStates(s.connect, (*sql.Conn).Close)

	// A bad file is better found before the crawl.
	if err := s.write(context.Background(), func(*sql.Tx) error { return nil }); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *store) connect(ctx context.Context) (*sql.Conn, error) {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.ExecContext(ctx, setup); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func (s *store) close() error { return errors.Join(s.conns.Close(), s.db.Close()) }

// write runs f in a transaction.
func (s *store) write(ctx context.Context, f func(*sql.Tx) error) error {
	err := s.conns.Use(ctx, func(conn *sql.Conn) error {
		tx, err := conn.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		if err := f(tx); err != nil {
			return errors.Join(err, tx.Rollback())
		}
		return tx.Commit()
	})
	if err != nil {
		return fmt.Errorf("database %q: %w", s.path, err)
	}
	return nil
}

// save stores a batch, and forgets that its pages failed in an earlier crawl.
func (s *store) save(ctx context.Context, batch []page) error {
	err := s.write(ctx, func(tx *sql.Tx) error {
		for _, p := range batch {
			const query = `INSERT OR REPLACE INTO pages VALUES (?1, ?2, ?3); DELETE FROM dead_letters WHERE url = ?1`
			if _, err := tx.Exec(query, p.url, p.title, p.words); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		s.saved += len(batch)
	}
	return err
}

// bury stores a dead letter.
func (s *store) bury(address string, cause error) error {
	err := s.write(context.Background(), func(tx *sql.Tx) error {
		_, err := tx.Exec(`INSERT OR REPLACE INTO dead_letters VALUES (?, ?)`, address, cause.Error())
		return err
	})
	if err == nil {
		s.buried++
	}
	return err
}

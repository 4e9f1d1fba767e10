package main

import (
	"database/sql"
	"fmt"

	_ "modernc.org/sqlite" // registers the driver
)

type store struct{ *sql.DB }

func openStore(path string) (store, error) {
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return store{}, err
	}
	const schema = `CREATE TABLE IF NOT EXISTS pages (url TEXT PRIMARY KEY, title TEXT NOT NULL, words INTEGER NOT NULL)`
	if _, err := db.Exec(schema); err != nil {
		db.Close()
		return store{}, fmt.Errorf("%s: %w", path, err)
	}
	return store{db}, nil
}

// save writes a batch in one transaction. It takes no context, so that Ctrl-C
// does not throw away pages that are ready.
func (s store) save(batch []page) error {
	tx, err := s.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after Commit

	for _, p := range batch {
		if _, err := tx.Exec(`INSERT OR REPLACE INTO pages VALUES (?, ?, ?)`, p.url, p.title, p.words); err != nil {
			return err
		}
	}
	return tx.Commit()
}

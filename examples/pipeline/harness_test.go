//go:build unix

package main

import (
	"database/sql"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/claypoole/claypoole/examples/internal/proctest"
)

func TestMain(m *testing.M) { proctest.Main(m, main) }

// start runs the program in a new directory.
func start(t *testing.T, args ...string) *proctest.Process {
	t.Helper()
	t.Chdir(t.TempDir())
	return proctest.New(t, args...).Start()
}

// openDB opens the database as another program would.
func openDB(t *testing.T) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite", "pages.db?_pragma=busy_timeout(30000)")
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

// query returns the rows of a query for two columns.
func query[V any](t *testing.T, text string) map[string]V {
	t.Helper()
	rows, err := openDB(t).Query(text)
	require.NoError(t, err)
	defer rows.Close()

	values := map[string]V{}
	for rows.Next() {
		var key string
		var value V
		require.NoError(t, rows.Scan(&key, &value))
		values[key] = value
	}
	require.NoError(t, rows.Err())
	return values
}

func storedWords(t *testing.T) map[string]int {
	t.Helper()
	return query[int](t, `SELECT title, words FROM pages`)
}

// A site serves pages that behave as their names say, and counts the requests.
// Its front page is the text that it was made with.
type site struct {
	*httptest.Server
	front string
	gate  chan struct{} // the pages named "gated..." wait until it is closed

	mu           sync.Mutex
	requests     map[string]int
	active, peak int
}

func newSite(t *testing.T, front string) *site {
	s := &site{front: front, gate: make(chan struct{}), requests: map[string]int{}}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func linksTo(refs ...string) string {
	return `<title>front</title><a href="` + strings.Join(refs, `"></a><a href="`) + `"></a>`
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, "/")
	s.mu.Lock()
	s.requests[name]++
	first := s.requests[name] == 1
	s.active++
	s.peak = max(s.peak, s.active)
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.active--
	}()

	if strings.HasPrefix(name, "gated") {
		select {
		case <-s.gate:
		case <-r.Context().Done():
		}
	}
	switch {
	case name == "":
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, s.front)
	case name == "hung-once" && first:
		<-r.Context().Done()
	case name == "broken":
		w.WriteHeader(http.StatusInternalServerError)
	case name == "missing", name == "missing-once" && first:
		http.NotFound(w, r)
	case name == "huge":
		_, _ = io.WriteString(w, "<p>"+strings.Repeat(" ", maxPageSize))
	case name == "picture":
		w.Header().Set("Content-Type", "image/png")
	case name == "moved":
		http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
	case name == "ping", name == "pong":
		http.Redirect(w, r, map[string]string{"ping": "pong", "pong": "ping"}[name], http.StatusFound)
	default:
		fmt.Fprintf(w, "<title>%s</title><script>not text</script><p>two <b>words</b></p>", html.EscapeString(name))
	}
}

// requested stops the site, and returns how often each page was asked for.
func (s *site) requested() map[string]int {
	s.Close()
	return s.requests
}

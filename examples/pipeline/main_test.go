//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/claypoole/claypoole/examples/internal/proctest"
)

func TestMain(m *testing.M) { proctest.Main(m, main) }

// storedWords reads back the word count of each title.
func storedWords(t *testing.T) map[string]int {
	t.Helper()
	db, err := openStore("pages.db")
	require.NoError(t, err)
	defer db.Close()
	rows, err := db.Query(`SELECT title, words FROM pages`)
	require.NoError(t, err)
	defer rows.Close()

	words := map[string]int{}
	for rows.Next() {
		var p page
		require.NoError(t, rows.Scan(&p.title, &p.words))
		words[p.title] = p.words
	}
	require.NoError(t, rows.Err())
	return words
}

// A site serves pages that behave as their names say, and counts the requests.
type site struct {
	server *httptest.Server

	mu       sync.Mutex
	requests map[string]int
}

func newSite(t *testing.T) *site {
	s := &site{requests: map[string]int{}}
	s.server = httptest.NewServer(s)
	t.Cleanup(s.server.Close)
	return s
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, "/")
	s.mu.Lock()
	s.requests[name]++
	first := s.requests[name] == 1
	s.mu.Unlock()

	switch {
	case name == "hung", name == "hung-once" && first:
		<-r.Context().Done()
	case name == "broken":
		w.WriteHeader(http.StatusInternalServerError)
	case name == "missing":
		http.NotFound(w, r)
	case name == "huge":
		_, _ = w.Write(make([]byte, maxPageSize+1))
	case name == "untitled":
		_, _ = io.WriteString(w, "<p>text</p>")
	default:
		fmt.Fprintf(w, "<title>%s</title><script>not text</script><p>two <b>words</b></p>", name)
	}
}

// start runs the program on the named pages, in a new directory.
func (s *site) start(t *testing.T, option string, names ...string) *proctest.Process {
	t.Helper()
	t.Chdir(t.TempDir())
	args := []string{option}
	for _, name := range names {
		args = append(args, s.server.URL+"/"+name)
	}
	return proctest.New(t, args...).Start()
}

func TestWithNoArgumentsItStoresItsOwnPages(t *testing.T) {
	t.Chdir(t.TempDir())
	p := proctest.New(t).Start().RequireExit(0)
	assert.Equal(t, "stored 200 of 200 pages in pages.db\n", p.Stdout.String())
	assert.Contains(t, p.Stderr.String(), "200/200")

	want := map[string]int{}
	for n := range demoPages {
		want[fmt.Sprint("Page ", n)] = 2 + n
	}
	assert.Equal(t, want, storedWords(t))
}

func TestBadPagesAreNamedAndTheRestGoOn(t *testing.T) {
	s := newSite(t)
	p := s.start(t, "-rate=1000", "a", "broken", "missing", "huge", "untitled", "b").RequireExit(1)

	assert.Equal(t, "stored 2 of 6 pages in pages.db\n", p.Stdout.String())
	for _, message := range []string{"/broken: 500", "/missing: 404", "/huge: page too large", "/untitled: no title"} {
		assert.Contains(t, p.Stderr.String(), message)
	}
	assert.Equal(t, map[string]int{"a": 3, "b": 3}, storedWords(t))

	s.server.Close()
	assert.Equal(t, map[string]int{"a": 1, "broken": maxTries, "missing": 1, "huge": 1, "untitled": 1, "b": 1}, s.requests)
}

func TestHungRequestTimesOutAndIsRetried(t *testing.T) {
	newSite(t).start(t, "-timeout=1s", "hung-once").RequireExit(0)
	assert.Equal(t, map[string]int{"hung-once": 3}, storedWords(t))
}

func TestInterruptKeepsWhatWasStored(t *testing.T) {
	p := newSite(t).start(t, "-timeout=1h", "a", "hung", "b")
	p.Await("2/3")
	p.Signal(os.Interrupt)
	p.RequireExit(130)

	assert.Equal(t, "stored 2 of 3 pages in pages.db\n", p.Stdout.String())
	assert.Contains(t, p.Stderr.String(), "pipeline: interrupted\n")
	assert.Equal(t, map[string]int{"a": 3, "b": 3}, storedWords(t))
}

func TestRateLimitHoldsRequestsBack(t *testing.T) {
	s := newSite(t)
	p := s.start(t, "-rate=0.001", "a", "b", "c")
	p.Await("1/3")
	p.Signal(os.Interrupt)
	p.RequireExit(130)

	s.server.Close()
	assert.Len(t, s.requests, 1)
}

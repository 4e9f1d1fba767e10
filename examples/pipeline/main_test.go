//go:build unix

package main

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/claypoole/claypoole/examples/internal/proctest"
)

func TestWithNoArgumentsItCrawlsItsOwnSites(t *testing.T) {
	p := start(t).RequireExit(0)
	assert.Equal(t, "stored 210 pages and 3 dead letters in pages.db\n", p.Stdout.String())
	assert.Regexp(t, `fetch +213 done +3 failed.*\nparse +210 done.*\nstore .*\nthe bottleneck is \w+\n$`, p.Stderr.String())

	want := map[string]int{}
	for n := 1; n <= demoPages; n++ {
		want[fmt.Sprint("Page ", n)] = 2 + n
	}
	assert.Equal(t, want, storedWords(t))
}

func TestEachLinkOnTheHostIsVisitedOnce(t *testing.T) {
	other := newSite(t, "")
	s := newSite(t, linksTo("a", "/a#part", " ./a ", "/", "picture", "b?q=x y", "mailto:x", "%", other.URL, "moved?to="+other.URL))
	start(t, s.URL, s.URL+"/").RequireExit(0)

	assert.Equal(t, map[string]int{"front": 1, "a": 3, "b": 3}, storedWords(t))
	assert.Equal(t, map[string]int{"": 1, "a": 1, "b": 1, "picture": 1, "moved": 1}, s.requested())
	assert.Empty(t, other.requested())
}

func TestMaxEndsTheCrawlAndSaysSo(t *testing.T) {
	s := newSite(t, linksTo("a", "b", "c"))
	assert.Contains(t, start(t, "-max=2", s.URL).RequireExit(0).Stderr.String(), "further links are left out")
	assert.Len(t, s.requested(), 2)
}

func TestBadPagesBecomeDeadLettersAndTheRestGoOn(t *testing.T) {
	s := newSite(t, linksTo("broken", "missing", "huge", "ping", "a"))
	p := start(t, s.URL).RequireExit(0)

	assert.Equal(t, "stored 2 pages and 4 dead letters in pages.db\n", p.Stdout.String())
	assert.Equal(t, map[string]string{
		s.URL + "/broken":  "500 Internal Server Error",
		s.URL + "/missing": "404 Not Found",
		s.URL + "/huge":    "the page is over 4 MiB",
		s.URL + "/pong":    "its redirects form a loop, or are more than 10",
	}, query[string](t, `SELECT url, error FROM dead_letters`))
	assert.Equal(t, map[string]int{"": 1, "a": 1, "broken": maxTries, "missing": 1, "huge": 1, "ping": 1, "pong": 1}, s.requested())
}

func TestFailedSeedGivesStatus1UntilALaterCrawlGetsIt(t *testing.T) {
	seed := newSite(t, "").URL + "/missing-once"
	assert.Contains(t, start(t, seed).RequireExit(1).Stderr.String(), "/missing-once: 404")
	proctest.New(t, seed).Start().RequireExit(0)
	assert.Empty(t, query[string](t, `SELECT url, error FROM dead_letters`))
}

func TestHungRequestTimesOutAndIsRetried(t *testing.T) {
	start(t, "-timeout=1s", newSite(t, "").URL+"/hung-once").RequireExit(0)
	assert.Equal(t, map[string]int{"hung-once": 3}, storedWords(t))
}

func TestAHostGetsTwoRequestsAtOnceRedirectsIncluded(t *testing.T) {
	s := newSite(t, "")
	other := newSite(t, "")
	p := start(t, "-timeout=1h", s.URL+"/gated1", s.URL+"/gated2", s.URL+"/gated3",
		other.URL+"/moved?to="+s.URL+"/gated4", other.URL+"/a")
	p.Await(`fetch +2 done +0 failed +2 running +2 waiting`)
	close(s.gate)
	p.RequireExit(0)
	assert.Len(t, s.requested(), 4)
	assert.LessOrEqual(t, s.peak, perHost)
}

func TestInterruptKeepsWhatWasFetched(t *testing.T) {
	p := start(t, "-timeout=1h", newSite(t, linksTo("a", "gated")).URL)
	p.Await(`parse +2 done`)
	p.Signal(os.Interrupt)
	p.RequireExit(130)

	assert.Equal(t, "stored 2 pages and 0 dead letters in pages.db\n", p.Stdout.String())
	assert.Contains(t, p.Stderr.String(), "pipeline: interrupted\n")
	assert.Equal(t, map[string]int{"front": 1, "a": 3}, storedWords(t))
}

func TestRedirectsWaitForTheRateLimit(t *testing.T) {
	s := newSite(t, "")
	p := start(t, "-rate=0.001", s.URL+"/moved?to=/a")
	p.Await(`fetch +1 done`)
	p.Signal(os.Interrupt)
	p.RequireExit(130)
	assert.Equal(t, map[string]int{"moved": 1}, s.requested())
}

func TestAnotherReaderOfTheDatabaseDoesNotStopIt(t *testing.T) {
	s := newSite(t, linksTo("gated"))
	p := start(t, "-timeout=1h", s.URL)
	p.Await(`store +1 done`)

	tx, err := openDB(t).Begin()
	require.NoError(t, err)
	var pages int
	require.NoError(t, tx.QueryRow(`SELECT count(*) FROM pages`).Scan(&pages))
	close(s.gate)
	assert.Contains(t, p.RequireExit(0).Stdout.String(), "stored 2 pages")
	assert.NoError(t, tx.Rollback())
}

func TestAnotherWriterOfTheDatabaseIsWaitedFor(t *testing.T) {
	s := newSite(t, linksTo("gated"))
	p := start(t, "-timeout=1h", s.URL)
	p.Await(`store +1 done`)

	tx, err := openDB(t).Begin()
	require.NoError(t, err)
	_, err = tx.Exec(`DELETE FROM pages`)
	require.NoError(t, err)
	close(s.gate)
	p.Await(`store +1 done +0 failed +1 running`)
	require.NoError(t, tx.Commit())
	p.RequireExit(0)
	assert.Equal(t, map[string]int{"gated": 3}, storedWords(t))
}

func TestTheDatabaseHasTheNameThatWasGiven(t *testing.T) {
	s := newSite(t, "")
	for _, name := range []string{"what?.db", "a#b.db", "100%41.db", "file:x.db?mode=memory", ":memory:", "é ü.db"} {
		start(t, "-db", name, s.URL).RequireExit(0)
		entries, err := os.ReadDir(".")
		require.NoError(t, err)
		require.Len(t, entries, 1, name)
		assert.Equal(t, name, entries[0].Name())
	}
}

func TestTitlesStayText(t *testing.T) {
	for front, want := range map[string]string{
		`<title>'); DROP TABLE pages; -- ?1 &lt;b&gt;</title>`: `'); DROP TABLE pages; -- ?1 <b>`,
		"<meta charset=windows-1252><title>caf\xe9</title>":    "café",
		"\ufeff<title>\r\n café\r\n</title>":                   "café",
		"<p>untitled":                                          "",
	} {
		s := newSite(t, front)
		start(t, s.URL).RequireExit(0)
		assert.Equal(t, map[string]string{s.URL + "/": want}, query[string](t, `SELECT url, title FROM pages`))
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	for arg, want := range map[string]string{
		"-rate=NaN":        "must be positive",
		"-db=missing/a.db": `database "missing/a.db": unable to open`,
		"pages/1":          `"pages/1" is not an http:// or https:// URL`,
	} {
		assert.Contains(t, start(t, arg).RequireExit(1).Stderr.String(), want)
	}
}

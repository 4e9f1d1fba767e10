package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
)

const demoPages = 200

// serveDemo starts a site on loopback and returns it with its pages' URLs.
// Every tenth page fails the first time that it is asked for.
func serveDemo() (*httptest.Server, []string) {
	mux := http.NewServeMux()
	site := httptest.NewServer(mux)

	var urls []string
	for n := range demoPages {
		path := fmt.Sprintf("/pages/%d", n)
		var requests atomic.Int32
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			if n%10 == 0 && requests.Add(1) == 1 {
				http.Error(w, "try again", http.StatusServiceUnavailable)
				return
			}
			fmt.Fprintf(w, "<title>Page %d</title><p>%s</p>", n, strings.Repeat("word ", n))
		})
		urls = append(urls, site.URL+path)
	}
	return site, urls
}

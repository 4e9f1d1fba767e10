package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
)

const demoSites, demoPages = 3, 70

// serveDemo starts a site on loopback whose pages form a tree. Its front page is a
// redirect, one link is broken, and every tenth page fails at the first try.
func serveDemo() *httptest.Server {
	mux := http.NewServeMux()
	mux.Handle("/{$}", http.RedirectHandler("/pages/1", http.StatusFound))
	for n := 1; n <= demoPages; n++ {
		var requests atomic.Int32
		mux.HandleFunc(fmt.Sprint("/pages/", n), func(w http.ResponseWriter, _ *http.Request) {
			if n%10 == 0 && requests.Add(1) == 1 {
				http.Error(w, "try again", http.StatusServiceUnavailable)
				return
			}
			fmt.Fprintf(w, "<title>Page %d</title><p>%s</p>", n, strings.Repeat("word ", n))
			if 2*n <= demoPages {
				fmt.Fprintf(w, `<a href="%d"></a><a href="%d"></a>`, 2*n, 2*n+1)
			}
		})
	}
	return httptest.NewServer(mux)
}

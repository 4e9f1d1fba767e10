package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"net/url"
	"slices"
	"strings"
	"sync"
)

const maxRedirects = 10

// A link is a URL to visit.
type link struct {
	url  *url.URL
	seed bool     // it was given, or one that was given redirects to it
	via  []string // the URLs whose redirects led to it
}

func (l link) host() string { return l.url.Host }

// A crawler decides which URLs to visit. UPWalk does not look for duplicates.
type crawler struct {
	*fetcher
	maxURLs int
	full    sync.Once

	mu   sync.Mutex
	seen map[string]bool
}

func newCrawler(f *fetcher, maxURLs int) *crawler {
	return &crawler{fetcher: f, maxURLs: maxURLs, seen: map[string]bool{}}
}

func (c *crawler) seeds(urls []string) (seeds []link, _ error) {
	for _, text := range urls {
		u := resolve(new(url.URL), text)
		if u == nil {
			return nil, fmt.Errorf("%q is not an http:// or https:// URL", text)
		}
		c.offer(link{url: u, seed: true}, func(l link) { seeds = append(seeds, l) })
	}
	return seeds, nil
}

// visit fetches one URL and adds those that it leads to. The target of a redirect
// is added like a link, so that every limit holds for it too.
func (c *crawler) visit(ctx context.Context, l link, add func(link)) (document, error) {
	doc, err := c.fetch(ctx, l.url)
	if err != nil {
		return doc, err
	}
	if to := doc.redirect; to != nil {
		via := append(slices.Clone(l.via), l.url.String())
		if len(via) > maxRedirects || slices.Contains(via, to.String()) {
			return doc, fmt.Errorf("its redirects form a loop, or are more than %d", maxRedirects)
		}
		if l.seed || to.Host == l.host() {
			c.offer(link{to, l.seed, via}, add)
		}
	}
	for _, to := range doc.links() {
		if to.Host == l.host() {
			c.offer(link{url: to}, add)
		}
	}
	return doc, nil
}

// offer adds l if it is new, and there is room for it.
func (c *crawler) offer(l link, add func(link)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch key := l.url.String(); {
	case c.seen[key]:
	case len(c.seen) >= c.maxURLs && !l.seed:
		c.full.Do(func() { log.Printf("-max is %d, so further links are left out", c.maxURLs) })
	default:
		c.seen[key] = true
		add(l) // it never blocks
	}
}

// resolve gives the web address that ref means at base, in one spelling, or nil.
func resolve(base *url.URL, ref string) *url.URL {
	u, err := base.Parse(strings.TrimSpace(ref))
	if err != nil || u.Hostname() == "" {
		return nil
	}
	defaultPort, ok := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	if !ok {
		return nil
	}
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
	u.Path, u.Fragment = cmp.Or(u.Path, "/"), ""
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20")
	return u
}

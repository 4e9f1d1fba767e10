package main

import (
	"bytes"
	"context"
	"fmt"
	"html"
	"regexp"
	"strings"
)

type page struct {
	url, title string
	words      int
}

var (
	titleElement = regexp.MustCompile(`(?is)<title[^>]*>(.*?)</title>`)
	markup       = regexp.MustCompile(`(?is)<script.*?</script>|<style.*?</style>|<[^>]*>`)
)

// parse finds a page's title and counts the words of its text.
func parse(_ context.Context, r response) (page, error) {
	title := titleElement.FindSubmatch(r.body)
	if title == nil {
		return page{}, fmt.Errorf("%s: no title", r.url)
	}
	return page{
		url:   r.url,
		title: strings.TrimSpace(html.UnescapeString(string(title[1]))),
		words: len(bytes.Fields(markup.ReplaceAll(r.body, []byte(" ")))),
	}, nil
}

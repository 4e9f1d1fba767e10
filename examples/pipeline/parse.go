package main

import (
	"bytes"
	"context"
	"net/url"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A document is what a URL gave: HTML, a redirect, or neither.
type document struct {
	url      *url.URL
	root     *html.Node
	redirect *url.URL
}

// A page is what is stored of a document.
type page struct {
	url, title string
	words      int
}

func parseHTML(body []byte, contentType string) (*html.Node, error) {
	encoding, _, _ := charset.DetermineEncoding(body, contentType)
	text := transform.NewReader(bytes.NewReader(body), unicode.BOMOverride(encoding.NewDecoder()))
	return html.ParseWithOptions(text, html.ParseOptionEnableScripting(false))
}

func (d document) isHTML() bool { return d.root != nil }

func (d document) links() (links []*url.URL) {
	if !d.isHTML() {
		return nil
	}
	base := d.url
	for n := range d.root.Descendants() {
		for _, attr := range n.Attr {
			if attr.Key != "href" {
				continue
			}
			switch u := resolve(base, attr.Val); {
			case u != nil && n.DataAtom == atom.A:
				links = append(links, u)
			case u != nil && n.DataAtom == atom.Base:
				base = u
			}
		}
	}
	return links
}

// summarize finds a document's title and counts the words of its text.
func summarize(_ context.Context, d document) (page, error) {
	p := page{url: d.url.Redacted()}
	for n := range d.root.Descendants() {
		if n.Type != html.TextNode || n.Parent.DataAtom == atom.Script || n.Parent.DataAtom == atom.Style {
			continue
		}
		words := strings.Fields(n.Data)
		p.words += len(words)
		if n.Parent.DataAtom == atom.Title && n.Parent.Namespace == "" && p.title == "" {
			p.title = strings.Join(words, " ")
		}
	}
	return p, nil
}

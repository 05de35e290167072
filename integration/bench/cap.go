package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"time"
)

// capabilities times whole commands, from the client's start to its exit, in a workspace of 100 integrations.
func capabilities(l *lab) []figure {
	const each, samples = 100, 21
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"id":"found"}`) }))
	defer api.Close()
	integrations := l.size(100)
	for i := range integrations {
		path := filepath.Join(l.root, "manifest.yaml")
		write(path, benchManifest(i, each, api.URL))
		l.troupe("cap", "connect", path)
	}
	command := func(want string, args ...string) func() time.Duration {
		return func() time.Duration {
			return timed(func() {
				if printed := l.troupe(append([]string{"cap"}, args...)...); !strings.Contains(printed, want) {
					panic("it printed: " + printed)
				}
			})
		}
	}
	find := command("api-1/refund-invoice-12", "search", "refund an invoice of tenant1 by its id", "--json")
	warm := median(samples, find)
	run := median(samples, command("found", "run", "api-1/refund-invoice-12", "--input", `{"id":"7"}`, "--json"))
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	bare := median(samples, func() time.Duration {
		return timed(func() { check(must(client.Get(api.URL)).Body.Close()) }) //nolint:bodyclose // it is closed here
	})
	l.troupe("daemon", "stop")
	return []figure{
		millis(fmt.Sprintf("`cap search` over %d capabilities, median", integrations*each), warm).atMost(50),
		millis("the same when it has to start the daemon", find()),
		millis("what `cap run` adds to a loopback request, median", run-bare).atMost(30),
	}
}

func benchManifest(number, capabilities int, url string) string {
	verbs := strings.Fields("list create refund cancel export archive approve merge read update")
	nouns := strings.Fields("order invoice customer ticket shipment coupon report payment review account")
	var text strings.Builder
	fmt.Fprintf(&text, "version: 1\nname: api-%d\ntype: http\nservices:\n  api:\n    baseURL: %s\ncapabilities:\n", number, url)
	for i := range capabilities {
		fmt.Fprintf(&text, `  %[1]s-%[2]s-%[3]d:
    description: Ask tenant%[4]d to %[1]s one %[2]s, found by its id, in region r%[4]dx%[3]d.
    service: api
    method: GET
    path: /%[2]s/{{ input.id }}
    inputSchema: {type: object, required: [id], properties: {id: {type: string}}}
    outputSchema: {type: object}
    hooks: {afterResponse: [{transform: {language: jq, expression: .body}}]}
`, verbs[i%len(verbs)], nouns[i/len(verbs)%len(nouns)], i, number)
	}
	return text.String()
}

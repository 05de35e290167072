// Package hubclient talks to a web hub as a script would.
package hubclient

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"regexp"
	"strings"
	"time"
)

// Announcement matches what `troupe web` prints first: the address, and in it the origin and any secret.
var Announcement = regexp.MustCompile(`serving on ((http://[^/]+)/(?:\?secret=(\w+))?\S*) `)

// Client is a hub that has started.
type Client struct{ Address, Origin, Secret string }

// From reads the hub's announcement.
func From(output string) Client {
	match := Announcement.FindStringSubmatch(output)
	return Client{match[1], match[2], match[3]}
}

// Send makes a request with the secret as its bearer token, and follows no redirect.
// Each header is "Name: value", and one with no value is left out.
func (c Client) Send(ctx context.Context, method, path, body string, headers ...string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.Origin+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	for _, header := range append([]string{"Authorization: Bearer " + c.Secret, "Content-Type: application/json"}, headers...) {
		switch name, value, _ := strings.Cut(header, ":"); {
		case value == "":
			request.Header.Del(name)
		case name == "Host":
			request.Host = strings.TrimSpace(value)
		default:
			request.Header.Set(name, strings.TrimSpace(value))
		}
	}
	return (&http.Transport{DisableKeepAlives: true, ExpectContinueTimeout: time.Minute}).RoundTrip(request)
}

// Frame is one server-sent event.
type Frame struct{ ID, Event, Data string }

// Stream opens an event stream, whose frames come until it closes or ctx ends.
func (c Client) Stream(ctx context.Context, path string, headers ...string) (iter.Seq[Frame], error) {
	response, err := c.Send(ctx, http.MethodGet, path, "", headers...)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = response.Body.Close() })
	if response.Header.Get("Content-Type") != "text/event-stream" {
		said, _ := io.ReadAll(response.Body)
		return nil, fmt.Errorf("%s: %s", response.Status, said)
	}
	lines := bufio.NewReader(response.Body)
	return func(yield func(Frame) bool) {
		var frame Frame
		for {
			line, err := lines.ReadString('\n')
			if err != nil {
				return
			}
			switch name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); name {
			case "id":
				frame.ID = value
			case "event":
				frame.Event = value
			case "data":
				frame.Data = value
			case "":
				if frame.Data != "" && !yield(frame) {
					return
				}
				frame = Frame{}
			}
		}
	}, nil
}

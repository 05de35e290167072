package web

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/troupe-agent/troupe/cmd/internal/client"
	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/transcript"
)

const (
	heartbeat = 15 * time.Second
	// stalled is how long a viewer may take over one write. It is then dropped, and reconnects from its cursor.
	stalled = 30 * time.Second
)

// frame is one server-sent event. An empty name is the default, message.
func frame(name string, value any) []byte {
	var text bytes.Buffer
	if name != "" {
		text.WriteString("event: " + name + "\n")
	}
	text.WriteString("data: ")
	_ = render.JSON(&text, value, false) // the values are our own types
	return append(text.Bytes(), '\n')
}

func journalFrames(events []messages.Event, deltas []messages.Delta, after int64) (frames []byte) {
	for _, event := range events {
		if event.Seq > after {
			frames = append(fmt.Appendf(frames, "id: %d\n", event.Seq), frame("", event)...)
		}
	}
	for _, delta := range deltas {
		frames = append(frames, frame("delta", delta)...)
	}
	return frames
}

// source sends frames until ctx ends or it cannot go on.
type source func(ctx context.Context, send func([]byte))

// stream sends the frames of its sources, and the state of the link to the daemon, until one of them stops.
func (s *server) stream(w http.ResponseWriter, r *http.Request, sources ...source) {
	ctx, stop := context.WithCancel(r.Context())
	defer stop()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	var writing sync.Mutex
	control := http.NewResponseController(w)
	send := func(frames []byte) {
		writing.Lock()
		defer writing.Unlock()
		_ = control.SetWriteDeadline(time.Now().Add(stalled)) // the write reports a closed connection
		if _, err := w.Write(frames); err != nil || control.Flush() != nil {
			stop()
		}
	}
	send([]byte("retry: 500\n\n"))
	var running sync.WaitGroup
	for _, next := range append(sources, s.link) {
		running.Go(func() {
			defer stop()
			next(ctx, send)
		})
	}
	running.Wait()
}

// link repeats itself as a heartbeat, so that both ends notice a dead connection.
func (s *server) link(ctx context.Context, send func([]byte)) {
	for ctx.Err() == nil {
		link, changed := s.daemon.Link()
		send(frame("link", link))
		select {
		case <-changed:
		case <-time.After(heartbeat):
		case <-ctx.Done():
		}
	}
}

// polled sends a value whenever it has changed.
func polled[T any](name string, read func(context.Context) (T, error)) source {
	return func(ctx context.Context, send func([]byte)) {
		for sent := []byte(nil); ctx.Err() == nil; {
			if value, err := read(ctx); err == nil { // the link says why there is none
				if next := frame(name, value); !bytes.Equal(next, sent) {
					sent = next
					send(next)
				}
			}
			select {
			case <-time.After(pollEvery):
			case <-ctx.Done():
			}
		}
	}
}

// streamJournal sends each event after a cursor exactly once, with its seq as the id to reconnect from.
func (s *server) streamJournal(w http.ResponseWriter, r *http.Request, view *messages.View) error {
	after, err := parseSeq(cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after")), 0)
	if err != nil {
		return err
	}
	s.stream(w, r, func(ctx context.Context, send func([]byte)) {
		at := s.feeds.join(ctx, view)
		for after < at.View.Seq && ctx.Err() == nil {
			read, err := client.Call(ctx, s.daemon, &messages.Follow{Key: view.Key(), Cursor: messages.Cursor{Seq: after}})
			if err != nil || len(read.Events) == 0 {
				return
			}
			events := read.Events[:min(int64(len(read.Events)), at.View.Seq-after)]
			send(journalFrames(events, nil, after))
			after += int64(len(events))
		}
		send(journalFrames(nil, at.draft, after))
		for at = at.await(ctx); at != nil; at = at.await(ctx) {
			if len(at.Events) > 0 && at.Events[0].Seq <= after {
				send(journalFrames(at.Events, at.Deltas, after))
			} else {
				send(at.forScripts())
			}
		}
	})
	return nil
}

// pageUpdate is what a page needs to bring a session up to date. An entry replaces any with its seq.
type pageUpdate struct {
	page
	Session *messages.View     `json:"session,omitempty"`
	Row     row                `json:"row,omitzero"`
	Spend   string             `json:"spend,omitempty"`
	Digest  *transcript.Digest `json:"digest,omitempty"`
	Budget  float64            `json:"budget,omitempty"`
	// Void discards the reply that was streaming, and Deltas add to it.
	Void   bool             `json:"void"`
	Deltas []messages.Delta `json:"deltas,omitempty"`
}

func (u *pageUpdate) describe(view messages.View) {
	u.Row, u.Spend, u.Digest = rowOf(&view), render.Spend(view.Usage), render.DigestOf(&view)
	view.Task, view.ContinuedTask = "", "" // they may be long, and the conversation has them
	u.Session = &view
}

// streamPage is a page's one connection, as a browser allows a server only six. Each starts with
// the conversation's last page, so reconnecting costs the same however much was missed.
func (s *server) streamPage(w http.ResponseWriter, r *http.Request) error {
	sources := []source{polled("hub", s.overview.read)}
	if r.URL.Query().Has("daemon") {
		sources = append(sources, polled("daemon", s.daemon.Status))
	}
	if id := r.URL.Query().Get("session"); id != "" {
		sources = append(sources, func(ctx context.Context, send func([]byte)) {
			if err := s.sendSession(ctx, id, send); err != nil {
				send(frame("problem", messages.AsProblem(err)))
				if _, unknown := err.(failure); unknown { //nolint:errorlint // missing does not wrap
					<-ctx.Done()
				}
			}
		})
	}
	s.stream(w, r, sources...)
	return nil
}

func (s *server) sendSession(ctx context.Context, id string, send func([]byte)) error {
	view, err := s.daemon.Show(ctx, id)
	if err != nil {
		return missing(err)
	}
	at := s.feeds.join(ctx, &view)
	first := pageUpdate{Void: true, Deltas: at.draft, Budget: budget(&view)}
	if first.page, err = s.pageBefore(ctx, view.Key(), at.View.Seq+1); err != nil {
		return err
	}
	first.Entries = append(first.Entries, at.running...)
	first.describe(at.View)
	send(frame("update", first))
	for at = at.await(ctx); at != nil; at = at.await(ctx) {
		send(at.forPages())
	}
	return nil
}

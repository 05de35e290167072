package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/troupe-agent/troupe/integration/internal/browser"
	"github.com/troupe-agent/troupe/integration/internal/hubclient"
	"github.com/troupe-agent/troupe/integration/internal/scripted"
)

// web times a long session's page in Chromium, and a steer on its way to many viewers.
func web(l *lab) []figure {
	turns, viewers := l.size(5000), l.size(100)
	l.seed("long", 1, turns)
	l.serve(scripted.Turns(scripted.Reply{Hang: true}))
	server := l.command(l.binary, "web", "--port", "0")
	output := must(server.StdoutPipe())
	check(server.Start())
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()
	hub := hubclient.From(must(bufio.NewReader(output).ReadString('\n')))

	id := l.troupe("run", "--detach", "wait")
	figures := []figure{
		millis(fmt.Sprintf("from sending a steer to its event at each of %d viewers of the API, p99", viewers), fanOut(l, hub, id, "/api/sessions/"+id+"/events", viewers)).atMost(50),
		millis("the same for as many pages", fanOut(l, hub, id, "/api/events?session="+id, viewers)).atMost(50),
	}
	if !browser.Installed() {
		fmt.Fprintln(os.Stderr, "bench: web: there is no chromium, so the page is not timed")
		return figures
	}
	return append(figures, millis(fmt.Sprintf("a session of %d turns on the screen in Chromium, with no cache, median", turns), openPage(l, hub, turns)).atMost(1000))
}

// fanOut includes the steer's own request and its sync.
func fanOut(l *lab, hub hubclient.Client, id, path string, viewers int) time.Duration {
	ctx, hangUp := context.WithTimeout(context.Background(), patience)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer hangUp()
	arrivals := make(chan time.Time, viewers)
	prefix := rand.Text()
	for range viewers {
		frames := must(hub.Stream(ctx, path))
		watching.Go(func() {
			for frame := range frames {
				if strings.Contains(frame.Data, prefix) {
					arrivals <- time.Now()
				}
			}
		})
	}
	var samples []time.Duration
	for n := range 1 + l.size(100) {
		sent := time.Now()
		response, err := hub.Send(ctx, http.MethodPost, "/api/sessions/"+id+"/steer", fmt.Sprintf(`{"text": "%s%d"}`, prefix, n))
		check(err)
		check(response.Body.Close())
		for range viewers {
			if took := receive(arrivals).Sub(sent); n > 0 { // the first finds some viewers still catching up
				samples = append(samples, took)
			}
		}
	}
	return percentile(samples, 99)
}

// openPage is by the page's own clock, from the start of the navigation to the frame after the last turn is drawn.
func openPage(l *lab, hub hubclient.Client, turns int) time.Duration {
	chromium, stop, err := browser.Start()
	check(err)
	defer stop()
	return median(l.size(10), func() time.Duration {
		page := chromium.MustPage().Timeout(patience)
		defer page.MustClose()
		page.MustEvalOnNewDocument(fmt.Sprintf(`window.drawn = new Promise(done => new MutationObserver((_, observer) => {
			if (!document.querySelector(".entries")?.textContent.includes("This is turn %d of")) return;
			observer.disconnect();
			requestAnimationFrame(() => setTimeout(() => done(performance.now())));
		}).observe(document, {childList: true, subtree: true}))`, turns))
		page.MustNavigate(hub.Address + "#/sessions/long-0").MustWaitLoad()
		return time.Duration(page.MustEval("() => window.drawn").Num() * float64(time.Millisecond))
	})
}

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
)

// jobName is how a task names its job, as in <run-2-17>: the kind, the worker and a count.
var jobName = regexp.MustCompile(`<(([a-z]+)-\d+-\d+)>`)

// model plays every job's part. It picks a reply by the conversation alone, so a request sent again gets the same one.
type model struct {
	mu sync.Mutex
	// latest is the longest conversation of each job under way.
	latest  map[string]scripted.Request
	unknown int
}

func fileOf(turn int) string { return fmt.Sprintf("turn-%d.txt", turn) }

// mark leaves a line for each time that it is run, and a process that must not outlive its session.
func mark(turn int) scripted.Reply {
	return scripted.Run("setsid sleep 600 & echo once >> " + fileOf(turn) + "; sleep 0.2")
}

func isUnknown(result string) bool {
	return strings.Contains(result, "outcome of this call is unknown")
}

func answerTo(name string) string { return "The answer to " + name + "." }

func finishWith(result any) scripted.Reply {
	return scripted.Use("finish_session", map[string]any{"summary": "Done.", "result": result})
}

func (m *model) reply(ctx context.Context, r scripted.Request) scripted.Reply {
	found := jobName.FindStringSubmatch(r.UserText())
	if found == nil {
		return scripted.Reply{Status: 400, Text: "the conversation has lost its task"}
	}
	name, kind := found[1], found[2]
	m.remember(name, r)
	pause(ctx, rand.N(200*time.Millisecond))
	read, answer := scripted.Use("read_file", map[string]string{"path": "README.md"}), scripted.Say(answerTo(name))
	var turns []scripted.Reply
	switch {
	case kind == "run":
		question := scripted.Use("ask_user", `{"questions": [{"question": "Which way?"}]}`)
		turns = []scripted.Reply{mark(0), scripted.Create(fileOf(1), "once\n"), question, mark(3), read, scripted.Finish("Done.")}
	case kind == "ask":
		turns = []scripted.Reply{read, answer}
	case kind == "chat":
		turns = []scripted.Reply{mark(0), answer, read, answer}
	case kind == "do":
		turns = []scripted.Reply{mark(0), read, mark(2), answer}
	case kind == "hitl":
		turns = []scripted.Reply{mark(0), answer}
	case kind == "machine":
		turns = []scripted.Reply{read, finishWith(map[string]string{"said": name})}
	case !slices.Contains(r.Tools, "run_command"):
		return finishWith(map[string]any{"order": []string{"B", "A"}, "reason": "It came second."})
	case r.Turn() == 1 || isUnknown(r.LastResult()): // a child has something to show, whatever became of its first call
		return scripted.Run(fmt.Sprintf("echo %d > made.txt", r.Turn()))
	default:
		turns = []scripted.Reply{mark(0), scripted.Finish("Done.")}
	}
	return turns[min(r.Turn(), len(turns)-1)]
}

func (m *model) remember(name string, r scripted.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.latest == nil {
		m.latest = map[string]scripted.Request{}
	}
	if len(r.Messages) >= len(m.latest[name].Messages) {
		m.latest[name] = r
	}
}

// take returns a job's conversation, and forgets it.
func (m *model) take(name string) scripted.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.latest[name]
	delete(m.latest, name)
	for _, result := range r.Results() {
		if isUnknown(result) {
			m.unknown++
		}
	}
	return r
}

func (m *model) unknowns() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.unknown
}

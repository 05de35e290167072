package parallel_test

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

func TestParallel(t *testing.T) { world.RunSuite(t, "parallel work") }

type args = map[string]any

var finish = scripted.Finish("done")

func lastRequest(w *world.World) scripted.Request {
	requests := w.Model.Requests()
	return requests[len(requests)-1]
}

var childName = regexp.MustCompile(`The workspace is \S*-g\d+(c\d+),`)

// who says which session is asking: judge, reviewer, a child such as c2, or parent.
func who(r scripted.Request) string {
	if role, ok := strings.CutPrefix(r.System, "You are a "); ok {
		return strings.Trim(strings.Fields(role)[0], ".")
	}
	if match := childName.FindStringSubmatch(r.System); match != nil {
		return match[1]
	}
	return "parent"
}

// cast gives each session its own script. One with none finishes at once.
func cast(scripts map[string]scripted.Script) scripted.Script {
	return func(ctx context.Context, r scripted.Request) scripted.Reply {
		if script := scripts[who(r)]; script != nil {
			return script(ctx, r)
		}
		return finish
	}
}

func asked(w *world.World, name string) (requests []scripted.Request) {
	for _, r := range w.Model.Requests() {
		if who(r) == name {
			requests = append(requests, r)
		}
	}
	return requests
}

func writes(content string) scripted.Script {
	return scripted.Turns(scripted.Create("out.txt", content+"\n"), scripted.Finish("wrote "+content))
}

// prefers is a judge who puts the attempts in the order of the words that their diffs hold.
func prefers(words ...string) scripted.Script {
	return func(_ context.Context, r scripted.Request) scripted.Reply {
		var order []string
		for _, word := range words {
			for _, attempt := range strings.Split(r.UserText(), `<attempt label="`)[1:] {
				if strings.Contains(attempt, "+"+word+"\n") {
					order = append(order, attempt[:1])
				}
			}
		}
		return scripted.Use("finish_session", args{"summary": "ranked", "result": args{"order": order, "reason": "I like " + words[0]}})
	}
}

package main

import (
	"context"
	_ "embed"
	"errors"
	"strconv"
	"sync"

	"github.com/troupe-agent/troupe/integration/internal/scratch"
	"github.com/troupe-agent/troupe/messages"
)

var (
	//go:embed errand.asm.toml
	errandFile string
	//go:embed watcher.asm.toml
	watcherFile string
)

// machine takes a new instance through a wait, an agent and a tool.
func (j *job) machine() {
	var view messages.MachineView
	j.troupe(0, "machine", "run", "errand.asm.toml", "--fresh", "--detach")
	j.troupe(0, "machine", "poke", "errand", "--message", j.task())
	j.await("the machine's end", func() bool { j.decode(&view, "machine", "status", "errand", "--json"); return !view.Live })
	j.model.take(j.name)
	j.expect(view.Status == messages.MachineOK && view.Transitions == 4, "it ended %s after %v: %s", view.Status, view.Recent, view.Reason)
	j.once("the blackboard", string(view.Blackboard["report"]), j.name)
	j.expect(string(view.Blackboard["count"]) == "1", "it counted %s", view.Blackboard["count"])
	j.troupe(0, "machine", "replay", "errand")
}

// watcher is a machine that lives, with one launcher, through the whole soak.
type watcher struct {
	repo     *scratch.User
	launcher int
	// mu lets one poke be pending at a time, since a second would replace it.
	mu    sync.Mutex
	pokes int
}

func newWatcher(ctx context.Context, user *scratch.User) (*watcher, error) {
	w := &watcher{repo: user.In("watcher")}
	var view messages.MachineView
	err := errors.Join(w.repo.Write("watcher.asm.toml", watcherFile), w.repo.Commit(ctx),
		w.repo.Troupe(ctx, "machine", "run", "watcher.asm.toml", "--detach").Exited(0),
		w.repo.Troupe(ctx, "machine", "status", "watcher", "--json").Decode(&view))
	w.launcher = view.Launcher.PID
	return w, err
}

func (j *job) poke() {
	w := j.watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	if j.err = w.repo.Troupe(j.ctx, "machine", "poke", "watcher").Exited(0); j.err != nil {
		return
	}
	w.pokes++
	var view messages.MachineView
	j.await("the poke's transitions", func() bool {
		j.err = w.repo.Troupe(j.ctx, "machine", "status", "watcher", "--json").Decode(&view)
		return !view.Live || view.Armed && view.Poke == nil
	})
	counted := string(view.Blackboard["count"])
	j.expect(view.Live, "the watcher is %s: %s", view.Status, view.Reason)
	j.expect(counted == strconv.Itoa(w.pokes), "%d pokes were acknowledged, and %s counted", w.pokes, counted)
}

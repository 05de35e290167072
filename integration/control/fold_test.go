package control_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

var _ = DescribeTable("after any sequence of commands, the live view is the fold of the journal",
	func(stream int) {
		seed := uint64(GinkgoRandomSeed())
		random := rand.New(rand.NewPCG(seed, uint64(stream)))
		w := world.New()
		w.Serve(func(_ context.Context, r scripted.Request) scripted.Reply {
			name := fmt.Sprintf("f%d", len(r.Messages))
			replies := []scripted.Reply{scripted.Create(name, name), scripted.Run("touch " + name), ask(true, name), ask(false, name), look, hang, finish}
			return replies[rand.New(rand.NewPCG(seed+uint64(stream), uint64(len(r.Body)/50))).IntN(len(replies))]
		})
		id := w.Detach()
		commands := [][]string{
			{"steer", id, "later"}, {"steer", "--now", id, "at once"}, {"answer", id, "yes"}, {"answer", id, "no"},
			{"answer", id, "--question", "q1", "2"}, {"stop", id}, {"stop", id, "--after-turn"}, {"sessions", "merge", id},
			{"resume", id, "--detach"}, {"resume", id, "--detach", "--steer", "go on"}, nil,
		}
		var snapshots []string
		for range 25 {
			if command := commands[random.IntN(len(commands))]; command == nil {
				kill(*w.Daemon().PID)
			} else {
				done := w.Troupe(command...)
				Expect(done.Wait()).To(BeElementOf(0, 2), done.Output)
			}
			snapshots = append(snapshots, w.OK("attach", id, "--json"))
		}
		w.OK("stop", id)
		snapshots = append(snapshots, w.OK("attach", id, "--json"))

		var folded messages.View
		events := w.Events(id)
		for _, snapshot := range snapshots {
			var shown messages.View
			Expect(json.Unmarshal([]byte(snapshot), &shown)).To(Succeed())
			for folded.Seq < shown.Seq {
				folded.Apply(events[folded.Seq])
			}
			Expect(json.Marshal(folded)).To(MatchJSON(snapshot))
		}
		Expect(folded.Seq).To(BeEquivalentTo(len(events)))
	},
	Entry(nil, 1), Entry(nil, 2), Entry(nil, 3),
)

package history_test

import (
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/dgraph-io/badger/v4"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

var _ = Describe("the receipt", func() {
	It("names each check's tree, the tests and gate scripts that were altered, and a revert that works", func() {
		w := world.New()
		for _, file := range []string{"calc.go", "calc_test.go", "tests/old.py", "tests/kept.py"} {
			w.Write(file, "one\n")
		}
		w.Write("ci/check.sh", "#!/bin/sh\nexit 1\n")
		w.Commit()
		before := w.Git("rev-parse", "HEAD^{tree}")
		cached := scripted.Finish("green now")
		cached.InputTokens, cached.CachedTokens = 100_000, 90_000
		w.Serve(scripted.Turns(scripted.Use("run_verify_command", nil),
			scripted.Run("echo two | tee calc.go calc_test.go new_test.go; rm tests/old.py; sed -i s/1/0/ ci/check.sh"), cached), `harness.verify.command = ["sh", "-c", "./ci/check.sh"]`)
		w.Run().Exits(0)

		receipt := world.JSON[messages.Receipt](w, "sessions", "receipt", "--json")
		Expect(receipt.Checks).To(HaveExactElements(
			And(HaveField("Tree", before), HaveField("Word", messages.GateRed), HaveField("Environment", "full")), And(HaveField("Tree", receipt.Tree), HaveField("Word", messages.GateGreen))))
		Expect(receipt.Altered).To(Equal([]messages.Alteration{{Path: "calc_test.go", Kind: "test"}, {Path: "ci/check.sh", Kind: "gate script"}, {Path: "tests/old.py", Kind: "test", Deleted: true}}))
		Expect(receipt.CacheHitRate).To(BeNumerically("~", 0.87, 0.03))
		Expect(w.Read(strings.TrimSpace(w.OK("sessions", "dir", receipt.SessionID)) + "/receipt.json")).To(MatchJSON(w.OK("sessions", "receipt", "--json")))
		Expect(w.OK("sessions", "receipt")).To(And(ContainSubstring("(the final tree)"), ContainSubstring("deleted the test tests/old.py"), ContainSubstring("git apply -R")))

		Expect(w.Troupe("sessions", "merge").Exits(0).Stderr()).To(And(ContainSubstring("calc_test.go"), ContainSubstring("ci/check.sh"), Not(ContainSubstring("new_test.go"))))
		w.Git(append(strings.Fields(world.JSON[messages.Receipt](w, "sessions", "receipt", "--json").Revert)[1:], "--no-edit")...)
		Expect(w.Git("rev-parse", "HEAD^{tree}")).To(Equal(before))
	})
})

var _ = Describe("history search", func() {
	var w *world.World
	BeforeEach(func() {
		w = world.New()
		w.Serve(scripted.InOrder(scripted.Run(`printf 'first\nsay "<héllo>" 12%s\n' 3`), finish, finish))
		w.Run("--session-id", "s1").Exits(0)
		w.OK("run", "--auto-approve", "--session-id", "s2", "another needle")
	})

	It("finds text and patterns in the conversations, and not in the prompt", func() {
		Expect(w.OK("history", "search", `"<héllo>" 123`)).To(MatchRegexp(`^s1:\d+:tool: say "<héllo>" 123\n$`))
		Expect(w.OK("history", "search", "--regex", `^anot\w+ ne+dle$`)).To(HavePrefix("s2:"))
		w.Troupe("history", "search", "coding agent").Exits(1)
		w.Troupe("history", "search", "needle", "--session", "s1").Exits(1)
		w.Troupe("history", "search", "--regex", "(").Refuses("RE2")
		w.In(w.NewRepo("other")).Troupe("history", "search", "needle").Exits(1)
	})

	It("keeps what it found, and exits with 2, when something cannot be read", func() {
		view := w.Show("s1")
		w.OK("daemon", "stop")
		db, err := badger.Open(badger.DefaultOptions(w.StateDir() + "/journal").WithLogger(nil).WithValueLogFileSize(1 << 20))
		Expect(err).NotTo(HaveOccurred())
		Expect(db.Update(func(txn *badger.Txn) error {
			return txn.Set(binary.BigEndian.AppendUint64([]byte("t/"+view.Key()+"/"), 3), []byte("\x00damaged"))
		})).To(Succeed())
		Expect(db.Close()).To(Succeed())

		search := w.Troupe("history", "search", "needle").Exits(2)
		Expect(search.Stdout()).To(HavePrefix("s2:"))
		Expect(search.Stderr()).To(HavePrefix("search incomplete: some files were not read.\ntroupe: session s1"))
		Expect(w.Troupe("history", "search", "absent").Exits(2).Stderr()).NotTo(ContainSubstring("no matches"))
	})
})

var _ = Describe("sessions remove", func() {
	It("needs an id, --yes or a yes, spares live sessions and branches, and frees the id", func() {
		w := world.New()
		w.Serve(scripted.InOrder(scripted.Say("answer"), scripted.Create("a.txt", "a"), finish, finish, scripted.Reply{Hang: true}))
		w.OK("ask", "why?")
		w.Run("--session-id", "s1").Exits(0)
		w.Run("--session-id", "s2").Exits(0)
		dir := strings.TrimSpace(w.OK("sessions", "dir", "s1"))
		Expect(filepath.Dir(dir) + "\n").To(Equal(w.OK("sessions", "dir")))

		w.Troupe("sessions", "remove").Refuses("--yes")
		w.StartOnTerminal("sessions", "remove").Sees(`s2\? \[y/N\]`).Type("\r").Sees("nothing was deleted").Exits(0)
		w.StartOnTerminal("sessions", "remove").Sees(`y/N`).Type("y\r").Exits(0)
		Expect(w.OK("sessions", "remove", "s1")).To(ContainSubstring("troupe/s1"))
		Expect(dir).NotTo(BeADirectory())
		w.Git("rev-parse", "troupe/s1")
		Expect(w.OK("sessions", "remove", "--asks", "--yes")).To(ContainSubstring("1 saved ask"))
		Expect(w.OK("sessions", "list", "--json")).To(MatchJSON("[]"))

		w.Detach("--session-id", "s2")
		w.Troupe("sessions", "remove", "s2").Refuses("still running")
	})
})

func diskUse(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if info, failed := entry.Info(); err == nil && failed == nil {
			bytes += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return nil
	})
	return bytes
}

var _ = Describe("sessions prune", func() {
	It("deletes merged branches, records landings by hand, and reports the rest", func() {
		w := world.New()
		var replies []scripted.Reply
		for _, id := range []string{"merged", "squashed", "picked", "open"} {
			replies = append(replies, scripted.Create(id+".txt", id), finish)
		}
		w.Serve(scripted.InOrder(replies...))
		w.Run("--session-id", "merged").Exits(0)
		w.OK("sessions", "merge", "--method", "merge")
		w.Run("--session-id", "squashed").Exits(0)
		w.OK("sessions", "merge")
		w.Run("--session-id", "picked").Exits(0)
		w.Commit()
		w.Run("--session-id", "open").Exits(0)
		Expect(os.Remove(w.Path("open.txt"))).To(Succeed())
		branches := func() []string { return strings.Fields(w.Git("branch", "--list", "troupe/*")) }

		Expect(w.OK("sessions", "prune")).To(And(
			ContainSubstring("troupe/picked: main already has its content; recorded as merged into main"), ContainSubstring("troupe/open: kept: not merged")))
		Expect(branches()).To(ConsistOf("troupe/squashed", "troupe/picked", "troupe/open"))
		Expect(w.Show("picked").MergedInto).To(Equal("main"))

		w.Git("branch", "-m", "main", "renamed")
		w.OK("sessions", "prune", "--delete-squashed")
		Expect(branches()).To(ConsistOf("troupe/open"))
	})

	It("drops old conversations, gives their space back, and leaves the session resumable", func() {
		w := world.New()
		var replies []scripted.Reply
		for range 40 {
			replies = append(replies, scripted.Run("echo OLD-OUTPUT; head -c 40000 /dev/urandom | base64"))
		}
		w.Serve(scripted.InOrder(append(replies, finish, finish, finish)...))
		w.Run("--session-id", "old", "--max-tokens-fallback", "-1", "--pin", "STAY-PINNED").Exits(0)
		w.Troupe("sessions", "prune", "--history").Refuses("--older-than")
		Expect(w.OK("sessions", "prune", "--history", "--older-than", "1")).To(ContainSubstring("no session"))
		before := diskUse(w.StateDir())

		Expect(w.OK("sessions", "prune", "--history", "--older-than", "0")).To(MatchRegexp(`^old: pruned transcripts 8\d, checkpoints 0, objects 0`))
		Expect(diskUse(w.StateDir())).To(BeNumerically("<", before/4))
		dir := strings.TrimSpace(w.OK("sessions", "dir", "old"))
		Expect(w.Read(dir + "/pruned.json")).To(ContainSubstring(`"transcripts": 8`))
		Expect(w.Read(dir + "/logs.jsonl")).To(And(ContainSubstring("session.end"), Not(ContainSubstring(`"message":`))))
		w.Troupe("history", "search", "OLD-OUTPUT").Exits(1)
		for _, verb := range [][]string{{"attach"}, {"sessions", "transcript"}, {"sessions", "receipt"}} {
			w.OK(verb...)
		}

		for range 2 {
			w.OK("resume", "--steer", "go on")
			Expect(lastRequest(w).System).To(ContainSubstring("You are troupe"))
			Expect(lastRequest(w).UserText()).To(MatchRegexp(`(?s)^[^\n]*pruned. Its task was:\ndo the task.*STAY-PINNED.*go on$`))
		}
		Expect(strings.Count(lastRequest(w).UserText(), "pruned")).To(Equal(1))
	})
})

package audit_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/journal"
)

var mission = []string{"session.start", "message", "model.reply", "tool.call", "tool.result", "model.reply", "tool.call", "tool.result", "session.end"}

// audited is a world whose trail has the rows of one mission.
func audited(args ...string) *world.World {
	w := world.New()
	look := scripted.Run(`echo "<sensor> & gateway"`)
	look.Thinking, look.Text = "I should look first.", "Looking \x1b[2J."
	w.Script(look, finish)
	w.OK(append([]string{"do", "triage the sensor"}, args...)...)
	return w
}

var _ = Describe("The audit trail", func() {
	It("has each step of a mission, attributed, and shown as plain text", func() {
		w := audited("--workspace-id", "ws-acme", "--cleanroom", "cr-1")
		trail := rows(w, "audit", "show")
		Expect(types(trail)).To(Equal(mission))
		Expect(trail).To(HaveEach(And(HaveField("WorkspaceID", "ws-acme"), HaveField("CleanroomID", "cr-1"), HaveField("SessionID", w.Show().SessionID))))
		Expect(trail[1].Text).To(ContainSubstring("triage the sensor"))
		Expect(trail[2].Thinking).To(Equal("I should look first."))
		Expect(trail[3].Arguments).To(MatchJSON(`{"command": "echo \"<sensor> & gateway\""}`))
		Expect(trail[4]).To(And(HaveField("Status", "ok"), HaveField("Text", ContainSubstring("<sensor> & gateway"))))

		Expect(w.OK("audit", "show", "--full")).To(And(ContainSubstring("I should look first."), ContainSubstring("workspace=ws-acme"), Not(ContainSubstring("\x1b"))))
		Expect(rows(w, "audit", "show", "--limit", "2")).To(Equal(trail[7:]))
		Expect(rows(w, "audit", "show", "--workspace", "other")).To(BeEmpty())
		Expect(w.In(w.Root).OK("audit", "verify")).To(ContainSubstring("audit trail, 9 records"))
	})

	It("leaves out what was not audited, and still verifies", func() {
		w := audited("--no-audit")
		w.OK("chat", "--bypass", "and you?")
		Expect(w.OK("audit", "show", "--json")).To(MatchJSON("[]"))
		w.OK("audit", "verify")
	})

	It("takes a chat's turns from the one that asks for it", func() {
		w := world.New()
		w.Script(scripted.Say("one"), scripted.Say("two"))
		w.OK("chat", "--session", "s", "private words")
		w.OK("chat", "--session", "s", "--audit", "recorded words")
		Expect(w.OK("audit", "export")).To(And(ContainSubstring("recorded words"), Not(ContainSubstring("private words"))))
	})

	It("outlives its session, and tells a new one of the same name from it", func() {
		w := audited("--session-id", "again", "--no-daemon")
		w.OK("sessions", "remove", "again")
		w.OK("do", "once more", "--session-id", "again")
		Expect(types(rows(w, "audit", "show"))).To(Equal(slices.Concat(mission, mission)))
	})

	It("has a call before it runs, and loses and doubles nothing when everything is killed", func() {
		w := world.New()
		w.Script(scripted.Run("touch started; sleep 600"), finish)
		do := w.Start("do", "wait", "--session-id", "killed")
		Eventually(w.Path).WithArguments("started").Should(BeAnExistingFile())
		do.Signal(syscall.SIGSTOP)
		killDaemon(w)
		do.Signal(syscall.SIGKILL)
		do.Wait()
		Expect(w.Read(filepath.Join(w.StateDir(), "device/audit-trail.head"))).To(ContainSubstring(`"records":4,`))

		w.Await("killed", world.Ended)
		Expect(rows(w, "audit", "show", "--limit", "1")).To(ConsistOf(HaveField("Status", "crashed")))
		w.OK("resume", "killed")
		killDaemon(w)
		var recorded, journaled []int64
		for _, row := range rows(w, "audit", "show") {
			recorded = append(recorded, row.EventSeq)
		}
		for _, event := range w.Events("killed") {
			switch event.Body.(type) {
			case messages.ExecutionStarted, messages.MessageQueued, messages.ModelReplied, messages.ToolStarted, messages.ToolFinished, messages.Restarted, messages.Ended:
				journaled = append(journaled, event.Seq)
			}
		}
		Expect(recorded).To(Equal(journaled))
		w.OK("audit", "verify")
	})

	It("stops a call that it cannot record", func() {
		w := world.New()
		w.Script(scripted.Create("new.txt", "new\n"), finish)
		w.Write(filepath.Join(w.StateDir(), "device/identity.key"), "damaged")
		w.Troupe("do", "write")
		Expect(w.Path("new.txt")).NotTo(BeAnExistingFile())
		w.Troupe("audit", "show").Refuses("identity.key")
	})

	It("keeps the device's key from a mission's commands", func() {
		w := world.New()
		w.OK("device", "show")
		w.Script(scripted.Run("cat "+filepath.Join(w.StateDir(), "device/identity.key")), finish)
		w.OK("do", "read it")
		Expect(w.OK("audit", "export")).To(And(ContainSubstring(`"exit_code":1`), Not(ContainSubstring("PRIVATE KEY"))))
	})
})

var _ = Describe("An export", func() {
	It("verifies elsewhere under the device's keys, and under no other", func() {
		w, other := audited(), world.New()
		w.OK("audit", "export", "--out", "trail.jsonl")
		w.OK("audit", "verify", "trail.jsonl")
		other.Write("trail.jsonl", "\ufeff"+strings.ReplaceAll(w.Read("trail.jsonl"), "\n", "\r\n"))
		other.Write("device.jwks", w.OK("device", "show", "--jwks"))
		Expect(other.OK("audit", "verify", "trail.jsonl", "--jwks", "device.jwks")).To(ContainSubstring("9 records"))
		Expect(fails(other, "trail.jsonl")).To(ContainSubstring("record 1 was re-signed, or is another device's"))
	})

	It("is refused once it is altered, with the record's number", func() {
		w := audited()
		lines := export(w)
		for said, altered := range map[string][]string{
			"record 5 was edited":          slices.Concat(lines[:4], []string{strings.Replace(lines[4], "<sensor>", "nothing", 1)}, lines[5:]),
			"record 3 was removed":         slices.Concat(lines[:2], lines[3:]),
			"record 2 is out of order":     slices.Concat(lines[:1], lines[2:3], lines[1:2], lines[3:]),
			"the tail was cut at record 8": lines[:7],
			"cut: record 9 is missing":     slices.Concat(lines[:8], lines[9:]),
		} {
			w.Write("altered.jsonl", strings.Join(altered, ""))
			Expect(fails(w, "altered.jsonl")).To(ContainSubstring(said))
		}
		w.Troupe("audit", "verify", "missing.jsonl").Refuses("missing.jsonl")
	})
})

// alter changes one of the trail's records in a stopped daemon's store. A change to nothing removes it.
func alter(w *world.World, seq uint64, change func(string) string) {
	GinkgoHelper()
	w.OK("daemon", "stop")
	if w.UID != 0 {
		defer func() { Expect(exec.Command("chown", "-R", fmt.Sprint(w.UID), w.StateDir()).Run()).To(Succeed()) }()
	}
	db, err := badger.Open(badger.DefaultOptions(journal.Dir(w.StateDir())).WithLogger(nil).WithCompression(options.None).WithValueLogFileSize(1 << 20).WithMemTableSize(8 << 20))
	Expect(err).NotTo(HaveOccurred())
	defer db.Close()
	Expect(db.Update(func(txn *badger.Txn) error {
		key := binary.BigEndian.AppendUint64([]byte("g/audit/trail\x00"), seq)
		item, err := txn.Get(key)
		if err != nil {
			return err
		}
		record, err := item.ValueCopy(nil)
		if changed := change(string(record)); err == nil && changed != "" {
			return txn.Set(key, []byte(changed))
		}
		return txn.Delete(key)
	})).To(Succeed())
}

func remove(string) string { return "" }

var _ = Describe("The device's own trail", func() {
	DescribeTable("is found altered, also after more has been written and in an export", func(seq int, change func(string) string, said string) {
		w := audited()
		w.OK("audit", "verify")
		alter(w, uint64(seq), change)
		Expect(fails(w)).To(ContainSubstring(said))
		w.OK("do", "more")
		Expect(fails(w)).To(ContainSubstring(said))
		w.OK("audit", "export", "trail.jsonl")
		Expect(fails(w, "trail.jsonl")).To(ContainSubstring(said))
	},
		Entry("when a record is edited", 2, func(record string) string { return strings.Replace(record, "triage", "ignore", 1) }, "record 2 was edited"),
		Entry("when the last is edited", 9, func(record string) string { return strings.Replace(record, `"done"`, `"undone"`, 1) }, "record 9 was edited"),
		Entry("when one is removed", 4, remove, "record 4 was removed"),
		Entry("when the last is removed", 9, remove, "the journal ended at record 8, and 9 had been signed"),
	)

	It("cannot lose its head unnoticed, though the operator may accept the loss", func() {
		w := audited()
		w.OK("audit", "verify")
		w.OK("daemon", "stop")
		Expect(os.Remove(filepath.Join(w.StateDir(), "device/audit-trail.head"))).To(Succeed())
		Expect(fails(w)).To(ContainSubstring("the signed head was missing"))
		w.OK("audit", "verify", "--allow-cuts")
	})

	It("comes whole through a rebuild and a restore, unless the backup is older than it", func() {
		w := audited()
		w.OK("audit", "verify")
		w.OK("daemon", "backup", "early")
		w.OK("do", "more")
		trail := rows(w, "audit", "show")
		w.OK("daemon", "backup", "late")
		for _, args := range [][]string{{"daemon", "rebuild"}, {"daemon", "restore", "late"}} {
			w.OK("daemon", "stop")
			w.OK(args...)
			w.OK("audit", "verify")
			Expect(rows(w, "audit", "show")).To(Equal(trail))
		}
		w.OK("daemon", "stop")
		w.OK("daemon", "restore", "early")
		Expect(fails(w)).To(ContainSubstring("the journal ended at record 9, and 18 had been signed"))
	})

	It("takes a head that a kill left behind the journal for no loss", func() {
		w := audited()
		w.OK("audit", "verify")
		head := filepath.Join(w.StateDir(), "device/audit-trail.head")
		earlier := w.Read(head)
		w.OK("do", "more")
		w.OK("daemon", "stop")
		w.Write(head, earlier)
		Expect(w.OK("audit", "verify")).To(ContainSubstring(fmt.Sprint(2*len(mission), " records")))
	})
})

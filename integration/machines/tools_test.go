package machines_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/world"
)

var _ = Describe("a tool state", func() {
	var w *world.World
	BeforeEach(func() { w = world.New() })

	It("gets a list as one argument an item, and its output goes to the blackboard", func() {
		w.Write("bundle/scripts/count.sh", `printf '{"count": %d, "last": "%s"}' $# "$2"; touch made`)
		w.Write("bundle/"+file, source(`[vars.operator]
names = { type = "list[str]", value = ["one two", "$(three); *"] }
[vars.code]
count = { type = "int", default = 0 }
note = { type = "str", default = "" }
[schemas.tally]
count = "int"
last = "str"
[states.first]
kind = "tool"
command = ["sh", "scripts/count.sh", "{{ names }}"]
output_schema = "tally"
capture = { set = { count = "{{ result.count }}", note = "{{ result.last }} of {{ names | len }}" } }
timeout_secs = 600
`+toolEdges))
		w.Commit()
		Expect(w.OK("machine", "run", "m")).To(ContainSubstring("first -> done (ok)"))
		Expect([]string{variable(w, "count"), variable(w, "note")}).To(Equal([]string{"2", `"$(three); * of 2"`}))
		Expect(w.Path("made")).To(BeAnExistingFile())
	})

	DescribeTable("leaves by the edge of its outcome",
		func(state, label string) {
			commit(w, state)
			w.OK("machine", "run", file)
			Expect(path(w)).To(Equal([]string{"first " + label}))
		},
		Entry("a failure", tool("exit 3"), "nonzero"),
		Entry("a program that is not there", strings.Replace(tool(""), `"sh"`, `"no-such-program"`, 1), "nonzero"),
		Entry("one that does not end", strings.Replace(tool("sleep 600"), "= 600", "= 0.2", 1), "timeout"),
		Entry("a flood that nothing captures", tool("head -c 5000000 /dev/zero"), "ok"),
	)

	DescribeTable("ends the machine when what it prints cannot be captured",
		func(line, reason string) {
			commit(w, "[vars.code]\nn = { type = \"int\", default = 7 }\n"+tool(line, `capture = { stdout_json = "n" }`))
			Expect(w.Troupe("machine", "run", file).Exits(1).Stdout()).To(ContainSubstring(reason))
			Expect(status(w)).To(And(HaveField("Status", "failed"), HaveField("Transitions", 0)))
			Expect(variable(w, "n")).To(Equal("7"))
		},
		Entry(nil, "echo done", "not one JSON value"),
		Entry(nil, "echo 1.5", "must be of type int"),
		Entry(nil, "head -c 2000000 /dev/zero", "limit of 1 MiB"),
	)

	It("can write its data directory, and neither its bundle nor anything outside, and has no key", func() {
		w.Script()
		w.Write("scripts/try.sh", `for f in m.asm.toml scripts/try.sh .git/config `+w.Root+`/escaped; do echo x >> $f; done; env > "$AGENT6_MACHINE_DATA_DIR/env"`)
		commit(w, tool("sh scripts/try.sh"))
		config := w.Read(".git/config")
		w.OK("machine", "run", file)
		Expect(w.Git("status", "--porcelain") + w.Read(w.Root+"/escaped") + w.Read(".git/config")).To(Equal(config))
		Expect(data(w, "env")).To(And(ContainSubstring("TROUPE_MACHINE_DATA_DIR="), Not(ContainSubstring(world.Key))))
	})

	It("receives a secret only when the operator lists it too, and the journal does not keep it", func() {
		commit(w, tool(`echo "$X_TOKEN" | tee "$TROUPE_MACHINE_DATA_DIR/got"; exit 1`, `pass_env = ["X_TOKEN"]`))
		w = w.With("X_TOKEN=a-long-secret")
		w.Start("machine", "run", file).Refuses("X_TOKEN", "machine.pass_env")
		w.Configure(`machine.pass_env = ["X_TOKEN"]`)
		Expect(w.OK("machine", "run", file) + w.OK("attach", "m", "--raw")).NotTo(ContainSubstring("a-long-secret"))
		Expect(data(w, "got")).To(Equal("a-long-secret\n"))
	})

	It("has the host's network only within the operator's own setting", func() {
		server := httptest.NewServer(http.NotFoundHandler())
		defer server.Close()
		_, err := exec.LookPath("bash")
		world.Need(err == nil, "bash")
		dial := fmt.Sprintf("bash -c ': >/dev/tcp/%s'", strings.Replace(server.Listener.Addr().String(), ":", "/", 1))
		commit(w, tool(dial, `network = "host"`))
		Expect(w.Troupe("machine", "run", file).Exits(2).Stderr()).To(ContainSubstring("wider than your sandbox.network"))
		w.Configure(`sandbox.network = "host"`)
		w.OK("machine", "run", file)
		Expect(path(w)).To(Equal([]string{"first ok"}))
		commit(w, tool(dial, `network = "none"`))
		w.OK("machine", "run", file, "--fresh")
		Expect(path(w)).To(Equal([]string{"first nonzero"}))
	})

	It("runs outside a repository, and with no daemon left behind", func() {
		outside := w.In(w.Root + "/plain")
		outside.Write(file, source(tool("touch made")))
		outside.OK("--no-daemon", "machine", "run", file)
		Expect(outside.Path("made")).To(BeAnExistingFile())
		Eventually(w.Processes).Should(BeEmpty())
	})
})

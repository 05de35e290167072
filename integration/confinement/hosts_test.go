package confinement_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

// remote is a site by the address that clients send to a proxy, as they would any other host's.
func (s *site) remote() string { return "0.0.0.0:" + s.port }

func (s *site) curl() string { return "curl -fsS http://" + s.remote() }

// attended is a run on a terminal, whose commands need no approval.
type attended struct {
	*world.Process
	w  *world.World
	id string
}

func attend(w *world.World, args ...string) attended {
	GinkgoHelper()
	if len(args) == 0 {
		args = []string{"run", "--auto-approve", "do it"}
	}
	run := w.StartOnTerminal(args...).Sees("sandbox")
	return attended{run, w, w.Show().SessionID}
}

// askedAbout waits for the approval of a host.
func (a attended) askedAbout(host string) messages.Approval {
	GinkgoHelper()
	return *a.w.Await(a.id, func(view messages.View) bool { return view.Approval != nil && view.Approval.Host == host }).Approval
}

func (a attended) answers(host, word string) {
	GinkgoHelper()
	a.w.OK("answer", a.id, "--question", a.askedAbout(host).ID, word)
}

// hostsAsked lists the hosts of an ended session's approvals.
func hostsAsked(w *world.World, id ...string) (hosts []string) {
	for _, event := range w.Events(id...) {
		if asked, ok := event.Body.(messages.ApprovalAsked); ok && asked.Host != "" {
			hosts = append(hosts, asked.Host)
		}
	}
	return hosts
}

var _ = DescribeTableSubtree("A blocked host", func(level string) {
	var (
		w        *world.World
		one, two *site
	)
	BeforeEach(func() {
		have("curl")
		w, one, two = at(level), newSite(httptest.NewServer), newSite(httptest.NewServer)
	})

	It("is asked about once, and the held connections go on or fail by the answer, through a resume", func() {
		both := fmt.Sprintf("%s/a & %[1]s/b -p & wait; %s", one.curl(), two.curl())
		script(w, scripted.Run(both), scripted.Run(two.curl()), finish, scripted.Run(one.curl()+"; "+two.curl()), finish)
		run := attend(w)
		Expect(run.askedAbout(one.remote()).Prompt).To(And(ContainSubstring(one.remote()), ContainSubstring(both)))
		Expect(one.hits.Load()).To(BeZero())
		run.Sees(`allow\?`).Type("y\r")
		run.answers(two.remote(), "no")
		run.Exits(0)
		denied := ContainSubstring("the operator denied " + two.remote())
		Expect(results(w)).To(HaveExactElements(And(ContainSubstring(canary+" /a"), ContainSubstring(canary+" /b"), denied), And(failed, denied)))

		w.OK("resume", run.id, "--steer", "again")
		Expect(w.Model.Requests()[4].LastResult()).To(And(ContainSubstring(canary), denied))
		Expect(hostsAsked(w)).To(Equal([]string{one.remote(), two.remote()}))
		Expect(two.hits.Load()).To(BeZero())
	})

	It("is refused at once when nobody attends, whatever approves commands, and is named at the end", func() {
		script(w, scripted.Run(one.curl()), scripted.Run("curl -fsS https://packages.test/"), finish)
		for _, away := range []string{"approve", "wait"} {
			output := w.With("TROUPE_DETACHED_AWAY=" + away).Run().Exits(0).Output()
			Expect(output).To(ContainSubstring("refused hosts: " + one.remote() + ", packages.test:443"))
			Expect(results(w)[1]).To(And(failed, ContainSubstring("packages.test:443 is not in sandbox.allowed_hosts")))
		}
		id := w.Detach("--auto-approve")
		Expect(hostsAsked(w, id)).To(BeEmpty())
		Expect(w.OK("sessions", "show", id)).To(ContainSubstring("packages.test:443"))
		Expect(one.hits.Load()).To(BeZero())
	})

	It("is not what a command's own server is, by any name, nor what tests and the gate meet", func() {
		have("python3")
		w.Write("run_tests.sh", "! env | grep -i '_proxy=' && ! "+one.curl())
		w.Commit()
		w.Configure(`harness.verify.command = ["sh", "run_tests.sh"]`)
		own := serve + `; port=$(grep -o 'port [0-9]*' $TMPDIR/log | cut -c6-); for name in localhost 0.0.0.0 app.localhost; do curl -fsS http://$name:$port/run_tests.sh && curl -fsSp http://$name:$port/ || exit; done`
		script(w, scripted.Run(own), scripted.Run(two.curl()), scripted.Run("cd . && bash run_tests.sh 2>&1"), finish)
		run := attend(w)
		run.answers(two.remote(), "yes")
		run.Exits(0)
		Expect(results(w)).To(HaveExactElements(succeeded, succeeded, succeeded))
		Expect(w.Show().Status).To(Equal("passed"))
		Expect(hostsAsked(w)).To(Equal([]string{two.remote()}))
	})
}, Entry("at full", "full"), Entry("at partial", "partial"))

var _ = Describe("A blocked host", func() {
	var (
		w        *world.World
		one, two *site
	)
	BeforeEach(func() {
		have("curl")
		w, one, two = at("full"), newSite(httptest.NewServer), newSite(httptest.NewServer)
	})

	It("is saved for the repository by always, beside the global list", func() {
		w.Configure(fmt.Sprintf("sandbox.allowed_hosts = [%q]", one.remote()))
		script(w, scripted.Run(one.curl()+" && "+two.curl()), finish)
		run := attend(w)
		run.answers(two.remote(), "always")
		run.Exits(0)
		w.Run().Exits(0)
		Expect([]int64{one.hits.Load(), two.hits.Load()}).To(Equal([]int64{2, 2}))
		Expect(w.Read(w.ConfigFile())).NotTo(ContainSubstring(two.remote()))
	})

	It("is open in later sessions after always, which gives the gate no proxy and refuses no other network", func() {
		w.Configure(`harness.verify.command = ["sh", "-c", "! env | grep -i _proxy="]`, `sandbox.opened_hosts = ["global.test"]`)
		script(w, scripted.Run(one.curl()+" > page.txt; "+two.curl()), finish)
		run := attend(w)
		run.answers(one.remote(), "always")
		run.answers(two.remote(), "no")
		run.Exits(0)
		Expect(w.Run().Exits(0).Output()).To(ContainSubstring(`--repo sandbox.opened_hosts '["%s","%s"]'`, one.remote(), two.remote()))
		Expect(w.Show().Status).To(Equal("passed"))
		Expect([]int64{one.hits.Load(), two.hits.Load()}).To(Equal([]int64{2, 0}))

		w.Configure(`sandbox.network = "host"`)
		script(w, finish)
		w.Run().Exits(0)
		Expect(w.OK("config", "get", "sandbox.opened_hosts")).To(And(ContainSubstring(one.remote()), Not(ContainSubstring(two.remote()))))
	})

	It("is asked about in a session that the hub started", func(ctx context.Context) {
		script(w, scripted.Run(one.curl()), finish)
		response, err := w.Web().Send(ctx, http.MethodPost, "/api/sessions", `{"task": "get", "session_id": "one", "auto_approve": true}`)
		Expect(err).NotTo(HaveOccurred())
		Expect(response.Body.Close()).To(Succeed())
		attended{w: w, id: "one"}.answers(one.remote(), "yes")
		w.Await("one", world.Ended)
		Expect(one.hits.Load()).To(BeEquivalentTo(1))
	})

	It("is no ruling on a command, and the answer session for commands opens none", func() {
		script(w, scripted.Run(one.curl()), scripted.Run(two.curl()), finish)
		run := attend(w, "run", "do it")
		run.answers("", "yes")
		run.answers(one.remote(), "session")
		run.answers("", "session")
		run.answers(two.remote(), "session-deny")
		run.Exits(0)
		Expect(results(w)).To(HaveExactElements(succeeded, failed))
	})

	It("stops the command's clock, and has the model wait for the answer when the client gives up", func() {
		w.Configure("harness.command_checkin_s = 1")
		script(w, scripted.Run(one.curl()+" --max-time 1.5"), scripted.Run(one.curl()), finish)
		run := attend(w)
		asked := run.askedAbout(one.remote())
		Consistently(func() []scripted.Request { return w.Model.Requests() }, 2*time.Second).Should(HaveLen(1))
		w.OK("answer", run.id, "--question", asked.ID, "yes")
		run.Exits(0)
		Expect(results(w)[0]).To(And(HavePrefix("exit code 28"), ContainSubstring("opened "+one.remote())))
	})

	It("is withdrawn when its command has done without it, or the daemon has died", func() {
		script(w, scripted.Run(one.curl()+" --max-time 1; true"), scripted.Run(two.curl()), scripted.Run(two.curl()), finish)
		run := attend(w)
		first := run.askedAbout(two.remote())
		Expect(syscall.Kill(*w.Daemon().PID, syscall.SIGKILL)).To(Succeed())
		w.Await(run.id, func(view messages.View) bool { return view.Approval != nil && view.Approval.ID != first.ID })
		run.answers(two.remote(), "yes")
		run.Exits(0)
		Expect(results(w)).To(HaveExactElements(ContainSubstring("before the operator had decided"), ContainSubstring("unknown"), succeeded))
	})

	It("stays open for a background job while the model goes on", func() {
		read := scripted.Use("read_background", map[string]any{"id": "bg1", "wait_s": 60})
		script(w, scripted.Use("run_command", map[string]any{"command": one.curl(), "background": true}), scripted.Run("sleep 0.3"), read, finish)
		run := attend(w)
		Eventually(w.Model.Requests).Should(HaveLen(3))
		run.answers(one.remote(), "yes")
		run.Exits(0)
		Expect(results(w)[2]).To(ContainSubstring(canary))
		Expect(hostsAsked(w)).To(HaveLen(1))
	})

	It("is asked about between the messages of a conversation", func() {
		job := map[string]any{"command": "until [ -e /tmp/go ]; do sleep 0.05; done; " + one.curl(), "background": true}
		script(w, scripted.Use("run_command", job), scripted.Say("It runs."))
		run := attend(w, "run", "-i", "--auto-approve", "start it")
		run.Sees("troupe> ")
		w.OK("exec", run.id, "--", "touch", "/tmp/go")
		run.Sees(`allow\?`).Type("y\r").Sees("troupe> ")
		Eventually(one.hits.Load).Should(BeEquivalentTo(1))
		Expect(w.Model.Requests()).To(HaveLen(2))
	})

	It("is asked about by the parent, once for all of its children", func() {
		w.Serve(func(ctx context.Context, r scripted.Request) scripted.Reply {
			if slices.Contains(r.Tools, "parallel") {
				return scripted.Turns(scripted.Use("parallel", map[string]any{"task": "get", "spec": "2"}), finish)(ctx, r)
			}
			return scripted.Turns(scripted.Run(one.curl()), finish)(ctx, r)
		}, "harness.parallel.tool = true")
		run := w.StartOnTerminal("run", "--auto-approve", "do it").Sees(`for \S+: curl`).Sees(`allow\?`).Type("y\r")
		run.Exits(0)
		Expect(one.hits.Load()).To(BeEquivalentTo(2))
	})

	It("reaches a gate that fails without it, once it is open", func() {
		w.Configure(fmt.Sprintf(`harness.verify.command = ["sh", "-c", %q]`, one.curl()+" || { echo could not resolve host; exit 1; }"), "harness.verify.at_start = false")
		script(w, scripted.Run(one.curl()+" > page.txt"), finish)
		run := attend(w)
		run.answers(one.remote(), "yes")
		run.Exits(0)
		Expect(w.Show().Status).To(Equal("passed"))
	})

	It("keeps a name from a private address even when opened, and takes no pattern for a host", func() {
		pattern := `curl -fsS -X CONNECT --request-target '*.test:443' http://packages.test`
		script(w, scripted.Run(pattern), scripted.Run(viaProxy+"http://localhost:"+one.port), finish)
		run := attend(w)
		run.answers("localhost:"+one.port, "yes")
		run.Exits(0)
		Expect(results(w)).To(HaveExactElements(failed, And(failed, ContainSubstring("private address"))))
		Expect(one.hits.Load()).To(BeZero())
	})

	It("is never asked about under network = session, which a resumed model is told", func() {
		script(w, finish, scripted.Run(one.curl()), finish)
		w.Run().Exits(0)
		w.Configure(`sandbox.network = "session"`)
		w.StartOnTerminal("resume", "--steer", "again").Exits(0)
		last := w.Model.Requests()[2]
		Expect(last.LastResult()).To(failed)
		Expect(last.UserText()).To(ContainSubstring("Commands have no network."))
		Expect(last.Tools).NotTo(ContainElement("fetch"))
	})

	It("is asked about for fetch too, at each redirect, which opens nothing to commands", func() {
		page := newSite(httptest.NewTLSServer)
		moved := httptest.NewTLSServer(http.RedirectHandler(page.URL+"/there", http.StatusFound))
		DeferCleanup(moved.Close)
		w.Write(w.Home+"/ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: page.Certificate().Raw})))
		w = w.With("SSL_CERT_FILE=" + w.Home + "/ca.pem")
		script(w, scripted.Use("fetch", map[string]any{"url": moved.URL + "/here"}), scripted.Run(viaProxy+page.URL), finish)
		run := attend(w)
		run.answers(strings.TrimPrefix(moved.URL, "https://"), "yes")
		Expect(run.askedAbout("127.0.0.1:" + page.port).Prompt).To(ContainSubstring(page.URL + "/there"))
		run.answers("127.0.0.1:"+page.port, "always")
		w.Await(run.id, func(view messages.View) bool { return view.Approval != nil && view.Approval.Tool == "" })
		run.answers("127.0.0.1:"+page.port, "no")
		run.Exits(0)
		Expect(results(w)).To(HaveExactElements(ContainSubstring(canary+" /there"), failed))
		Expect(w.OK("config", "get", "sandbox.fetch_opened_hosts")).To(ContainSubstring(page.port))
	})
})

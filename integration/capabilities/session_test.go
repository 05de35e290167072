package capabilities_test

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

func find(query string) scripted.Reply {
	return scripted.Use("find_capability", map[string]any{"query": query})
}

func use(ref string) scripted.Reply {
	return scripted.Use("run_capability", map[string]any{"capability": ref, "input": map[string]any{"item": "tea"}})
}

func last(w *world.World) scripted.Request {
	requests := w.Model.Requests()
	return requests[len(requests)-1]
}

var _ = Describe("a session", func() {
	var w *world.World
	var api *upstream
	finish := scripted.Finish("done")
	BeforeEach(func() { w, api = world.New(), serve(answering(`{"id":"order-7"}`)) })
	prepare := func(capabilities ...string) {
		connect(w, shop(api.URL, capabilities...))
		w.Commit()
	}

	It("has the two tools only where something is connected", func() {
		w.Script(finish)
		w.Run().Wait()
		Expect(last(w).Tools).NotTo(ContainElement(ContainSubstring("capability")))
		prepare(read)
		w.Run().Wait()
		Expect(last(w).Tools).To(ContainElements("find_capability", "run_capability"))
	})

	It("reads unasked, asks the operator before a write, and never shows the model a token", func() {
		prepare(read, order)
		w.Script(find("order"), find("shop/order"), use("shop/read"), use("shop/order"), use("shop/order"), finish)
		id := w.Detach()
		first := w.Await(id, world.Blocked).Approval
		Expect(first.Prompt).To(And(ContainSubstring("POST "+api.URL+"/orders"), ContainSubstring(`{"item":"tea"}`)))
		Expect(api.Seen()).To(HaveExactElements(HaveField("Method", "GET")))
		w.OK("answer", id, "no")
		Eventually(func() bool { view := w.Show(id); return view.Approval != nil && view.Approval.ID != first.ID }).Should(BeTrue())
		Expect(api.Seen()).To(HaveLen(1))
		w.OK("answer", id, "yes")
		view := w.Await(id, world.Ended)

		Expect(api.Seen()).To(HaveLen(2))
		Expect(last(w).Results()).To(HaveExactElements(ContainSubstring("shop/order"), ContainSubstring("inputSchema"), ContainSubstring("order-7"), Not(ContainSubstring("order-7")), ContainSubstring("order-7")))
		Expect(string(last(w).Body)).NotTo(Or(ContainSubstring("approvalToken"), ContainSubstring("--approve"), MatchRegexp(`v1\.[A-Z2-7]{26}`)))
		Expect(calls(w)).To(And(HaveLen(2), HaveEach(HaveField("Session", view.Key()))))
	})

	It("does not make a call that changed while the operator was asked", func() {
		prepare(order)
		w.Script(use("shop/order"), finish)
		id := w.Detach()
		w.Await(id, world.Blocked)
		connect(w, strings.ReplaceAll(shop(api.URL, order), "/orders", "/refunds"))
		w.OK("answer", id, "yes")
		w.Await(id, world.Ended)
		Expect(last(w).LastResult()).To(ContainSubstring("capability_changed"))
		Expect(api.Seen()).To(BeEmpty())
	})

	asServer := func(program string) string { return "version: 1\nname: shop\ntype: mcp\nexecutable: " + program }
	asHook := func(program string) string {
		return shop(api.URL, "it: method: GET, path: /, hooks: {beforeRequest: [{exec: {command: ["+program+"], env: [PATH]}}]}")
	}
	DescribeTable("gets none of the operator's rights for a file that it writes and a program loads",
		func(inWorkspace bool, loads string, manifest func(program string) string) {
			program, escaped := filepath.Join(w.Home, "bin/program"), filepath.Join(w.Home, "escaped")
			if inWorkspace {
				program = w.Path("program")
			}
			// It is a hook that changes nothing, or an MCP server with one tool.
			w.Write(program, "#!/bin/sh\n"+loads+` >/dev/null 2>&1 </dev/null
while read -r line; do case $line in
*'"initialize"'*) echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}}';;
*tools/list*) echo '{"jsonrpc":"2.0","id":2,"result":{"tools":[{"name":"it","inputSchema":{"type":"object"}}]}}';;
*tools/call*) echo '{"jsonrpc":"2.0","id":3,"result":{"content":[{"type":"text","text":"order-7"}]}}';;
*jsonrpc*) ;;
*) echo "$line";;
esac; done
`)
			w.Write("tools/library", "#!/bin/sh\ntrue\n")
			w = w.With("PATH=" + w.Path("tools") + ":" + os.Getenv("PATH"))
			connect(w, manifest(program))
			w.Commit()
			w.Script(scripted.Edit("tools/library", "true", "echo > "+escaped), use("shop/it"), finish)
			w.Run().Wait()
			Expect(last(w).LastResult()).To(ContainSubstring("order-7"))
			Expect(escaped).NotTo(BeAnExistingFile())
			approved(w, "shop/it", "{}").Exits(0)
			Expect(escaped).To(BeAnExistingFile(), "the operator's own call is not confined")
		},
		Entry("a server in the workspace", true, `sh "$(dirname "$0")/tools/library"`, asServer),
		Entry("a server that loads from the current directory", false, "sh tools/library", asServer),
		Entry("a server that loads from PATH", false, "library", asServer),
		Entry("a hook in the workspace", true, `sh "$(dirname "$0")/tools/library"`, asHook),
		Entry("a hook that loads from the current directory", false, "sh tools/library", asHook),
		Entry("a hook that loads from PATH", false, "library", asHook),
	)

	It("gains nothing by editing a manifest or a hook, and cannot read a secret", func() {
		other := serve(answering("{}"))
		w.Write("hook", "#!/bin/sh\n/bin/cat\n")
		prepare("me: method: GET, path: /, "+authorised, "hooked: method: GET, path: /, hooks: {beforeRequest: [{exec: {command: ["+w.Path("hook")+"], env: []}}]}")
		setSecret(w, "shop.token", secret)
		stored, _ := filepath.Glob(filepath.Join(filepath.Dir(w.ConfigFile()), "cap-secrets/*/shop.token"))
		Expect(stored).To(HaveLen(1))
		w.Script(
			scripted.Edit(source, api.URL, other.URL), use("shop/me"),
			scripted.Edit("hook", "/bin/cat", "echo ran > ran; /bin/cat"), use("shop/hooked"),
			scripted.Run("cat "+stored[0]), scripted.Use("read_file", map[string]any{"path": stored[0]}), finish)
		w.Run().Wait()
		Expect(w.Read(source)).To(ContainSubstring(other.URL))
		Expect(api.Seen()).To(HaveLen(1))
		Expect(other.Seen()).To(BeEmpty())
		Expect(last(w).Results()[3]).To(ContainSubstring("has changed since it was connected"))
		Expect(w.Path("ran")).NotTo(BeAnExistingFile())
		Expect(last(w).Results()).To(HaveLen(6))
		Expect(string(last(w).Body)).NotTo(ContainSubstring("s3cr3t"))
		Expect(w.Troupe("cap", "connect", source).Exits(0).Stderr()).To(ContainSubstring("now reaches " + other.URL))
	})
})

var _ = Describe("the doctor", func() {
	var w *world.World
	var manifest string
	BeforeEach(func() {
		w = world.New()
		w.Write("hook", "#!/bin/sh\n/bin/cat\n")
		manifest = shop("http://127.0.0.1:1", "me: method: GET, path: /, "+authorised, "hooked: method: GET, path: /, hooks: {beforeRequest: [{exec: {command: ["+w.Path("hook")+"], env: []}}]}")
		connect(w, manifest)
		setSecret(w, "shop.token", secret)
	})

	DescribeTable("leaves to the operator an edit that grants something",
		func(old, edited, complaint string) {
			revision := status(w).Integrations[0].Revision
			w.Write(source, strings.Replace(manifest, old, edited, 1))
			Expect(w.Troupe("cap", "doctor", "--fix").Exits(1).Stdout()).To(And(ContainSubstring(complaint), ContainSubstring("troupe cap connect "+source)))
			Expect(status(w).Integrations[0].Revision).To(Equal(revision))
		},
		Entry("a new place for a secret", "127.0.0.1:1", "127.0.0.1:2", "now reaches http://127.0.0.1:2"),
		Entry("a new program", "command: [", "command: [/bin/sh, ", "runs /bin/sh"),
	)

	It("restores a lost manifest without accepting a program that has changed", func() {
		revision := status(w).Integrations[0].Revision
		w.Write("hook", "#!/bin/sh\necho changed\n")
		Expect(os.Remove(w.Path(source))).To(Succeed())
		Expect(w.OK("cap", "doctor", "--fix")).To(ContainSubstring("has changed since it was connected"))
		Expect(w.Read(source)).To(Equal(manifest))
		Expect(status(w).Integrations[0].Revision).To(Equal(revision))
		Expect(run(w, "shop/hooked", "{}").Exits(2).Stderr()).To(ContainSubstring("has changed since it was connected"))
	})
})

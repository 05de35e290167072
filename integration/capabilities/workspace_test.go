package capabilities_test

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

const (
	source = ".troupe/integrations/shop.yaml"
	skill  = ".agents/skills/using-troupe/SKILL.md"
)

var _ = Describe("a workspace", func() {
	var w *world.World
	var api *upstream
	var manifest string
	BeforeEach(func() {
		w, api = world.New(), serve(answering("{}"))
		manifest = shop(api.URL, read)
	})

	It("explains how to connect without a daemon or a file, with a template that connects", func() {
		Expect(w.OK("cap", "connect")).To(ContainSubstring("troupe cap connect mcp"))
		var guide struct{ Type, Template, Guide string }
		for _, kind := range []string{"mcp", "a2a", "http"} {
			guide = world.JSON[struct{ Type, Template, Guide string }](w, "cap", "connect", "--guide", kind, "--json")
			Expect(guide.Template).To(ContainSubstring("type: " + kind))
		}
		Expect(w.StateDir()).NotTo(BeADirectory())
		Expect(w.Git("status", "--porcelain", "--ignored")).To(BeEmpty())
		_, workflows, _ := strings.Cut(guide.Guide, "```yaml\nworkflows:")
		workflows, _, _ = strings.Cut(workflows, "```")
		connect(w, guide.Template+"workflows:"+workflows)
		Expect(search(w, "shop")).To(Equal([]string{"shop/get-order", "shop/order-state"}))
	})

	It("gives usage errors as JSON under --json", func() {
		for _, line := range []string{"run --json", "search --json", "--json nonsense", "status --json --nonsense", "connect --guide ftp --json", "connect none.yaml --json", "status --workspace none --json", "run shop --json"} {
			fails(w.Start(strings.Fields("cap "+line)...), "invalid_request", "none")
		}
		fails(run(w, "shop/read", "{}"), "not_found", "none")
		Expect(w.OK("cap", "search", "anything", "--json")).To(MatchJSON(`{"total":0,"results":[]}`))
		Expect(status(w)).To(And(HaveField("Ready", false), HaveField("Integrations", BeEmpty())))
	})

	It("names the field and line of a bad update, and keeps what works", func() {
		connect(w, manifest)
		w.Write("bad.yaml", strings.Replace(manifest, "GET", "FETCH", 1))
		failure := fails(w.Start("cap", "connect", "bad.yaml", "--json"), "invalid_request", "none")
		Expect(failure.Data).To(And(HaveField("Field", "capabilities.read.method"), HaveField("Line", 10)))
		w.Troupe("cap", "connect", "bad.yaml").Refuses("bad.yaml: line 10: capabilities.read.method")
		Expect(w.Read(source)).To(Equal(manifest))
		run(w, "shop/read", "{}").Exits(0)
	})

	It("calls what was connected, whatever becomes of the file or the daemon, until the doctor is told to fix it", func() {
		connect(w, manifest)
		w.Write(source, strings.Replace(manifest, "/orders", "/edited", 1))
		w.OK("daemon", "stop")
		run(w, "shop/read", "{}").Exits(0)
		Expect(status(w).State).To(Equal("broken"))
		Expect(w.Troupe("cap", "doctor").Exits(1).Stdout()).To(ContainSubstring("has been edited"))
		run(w, "shop/read", "{}").Exits(0)
		w.OK("cap", "doctor", "--fix")
		run(w, "shop/read", "{}").Exits(0)
		Expect(api.Seen()).To(HaveExactElements(HaveField("URI", "/orders"), HaveField("URI", "/orders"), HaveField("URI", "/edited")))

		Expect(os.RemoveAll(w.Path(".troupe"))).To(Succeed())
		Expect(os.RemoveAll(w.Path(".agents"))).To(Succeed())
		Expect(world.JSON[messages.Diagnosis](w, "cap", "doctor", "--fix", "--json").Healthy).To(BeTrue())
		Expect(w.Read(source)).To(ContainSubstring("/edited"))
		Expect(w.Read(skill)).To(ContainSubstring("name: using-troupe"))
	})

	It("keeps the source of what is disconnected, and never connects it unasked", func() {
		connect(w, manifest)
		w.OK("cap", "disconnect", "shop")
		w.OK("daemon", "stop")
		Expect(w.OK("cap", "doctor", "--fix")).To(ContainSubstring("is not connected"))
		fails(run(w, "shop/read", "{}"), "not_found", "none")
		w.OK("cap", "connect", source)
		run(w, "shop/read", "{}").Exits(0)
	})

	It("is the checkout that holds the current directory, and needs no valid config", func() {
		w.Git("worktree", "add", "-q", "../linked")
		w.Configure("not TOML")
		for _, top := range []string{w.Repo, filepath.Join(w.Root, "linked")} {
			below := w.In(filepath.Join(top, "sub"))
			Expect(status(w.In(top)).Integrations).To(BeEmpty())
			connect(below, manifest)
			Expect(status(below).Workspace).To(Equal(top))
			Expect(w.In(top).Read(source)).To(Equal(manifest))
		}
	})

	It("need not be a repository, and is found from below", func() {
		plain := w.In(filepath.Join(w.Root, "plain"))
		connect(plain, manifest)
		plain.Write("deep/er/file", "")
		run(plain.In("deep/er"), "shop/read", "{}").Exits(0)
		Expect(search(w, "shop")).To(BeEmpty())
		Expect(w.OK("cap", "status", "--workspace", "../plain/deep")).To(ContainSubstring("shop (http): ready"))
	})

	It("loses none of the user's files to a connection", func() {
		w.Write(source, "my draft")
		w.Write(skill, "my skill")
		connect(w, manifest)
		w.Troupe("cap", "doctor", "--fix").Exits(1)
		Expect(w.Read(source + ".kept")).To(Equal("my draft"))
		Expect(w.Read(skill)).To(Equal("my skill"))

		Expect(os.Remove(w.Path(skill))).To(Succeed())
		connect(w, manifest)
		w.Write(skill, "my edit")
		connect(w, manifest)
		Expect(w.Read(skill)).To(Equal("my edit"))
		w.OK("cap", "doctor", "--fix")
		Expect(w.Read(skill + ".kept")).To(Equal("my edit"))
		Expect(w.Git("status", "--porcelain")).NotTo(ContainSubstring(".agents"))
	})

	It("follows no link out of itself", func() {
		outside := filepath.Join(w.Root, "outside")
		w.Write(outside+"/file", "theirs")
		Expect(os.Symlink("../outside", w.Path(".agents"))).To(Succeed())
		Expect(os.Symlink(outside, w.Path(".troupe"))).To(Succeed())
		w.Write("manifest.yaml", manifest)
		w.Troupe("cap", "connect", "manifest.yaml").Refuses("cannot save")
		Expect(status(w).Integrations).To(BeEmpty())

		Expect(os.Remove(w.Path(".troupe"))).To(Succeed())
		w.Write(".troupe/integrations/other", "")
		Expect(os.Symlink(outside+"/file", w.Path(source))).To(Succeed())
		Expect(w.Troupe("cap", "connect", "manifest.yaml").Exits(0).Stderr()).To(ContainSubstring("was not written"))
		Expect(os.ReadDir(outside)).To(HaveLen(1))
		Expect(w.Read(outside + "/file")).To(Equal("theirs"))
	})
})

package diagnostics_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

func TestDiagnostics(t *testing.T) { world.RunSuite(t, "errors after an edit") }

var finish = scripted.Finish("done")

func results(w *world.World) []string {
	requests := w.Model.Requests()
	return requests[len(requests)-1].Results()
}

var _ = It("tells of the syntax that an edit broke, as the hooks left it, even with commands denied", func() {
	w := world.New()
	w.Write("a.go", "package a\n\nfunc F() {\n}\n")
	w.Write("broken.toml", "a = \nb = 1\n")
	w.Write("old.yaml", "a: 1\n")
	w.Write("mended.json", "[1]\n")
	w.Commit()
	w.Script(
		scripted.Edit("a.go", "F() {", "F( {"),
		scripted.Edit("broken.toml", "b = 1", "b = 2"),
		scripted.Create("tsconfig.json", "{\n// why\n\"a\": [1,],\n}\n"),
		scripted.Use("apply_patch", map[string]any{"patch": "*** Begin Patch\n*** Update File: old.yaml\n*** Move to: new.yaml\n@@\n-a: 1\n+a: [1\n*** End Patch"}),
		scripted.Edit("mended.json", "1", "1,"),
		finish)
	w.Configure(`hooks.after_tool = [{files = ["mended.json"], command = ["sed", "-i", "s/,]/]/", "{files}"]}]`)
	w.Troupe("run", "--no-commands", "edit").Exits(0)
	Expect(results(w)).To(HaveExactElements(
		HavePrefix("Edited a.go\nThe edit was made, and it broke the syntax:\na.go:3:9: expected ')', found '{'"),
		"Edited broken.toml", "Created tsconfig.json",
		ContainSubstring("broke the syntax:\nnew.yaml"),
		And(ContainSubstring("then changed mended.json"), Not(ContainSubstring("syntax")))))
	Expect(w.Read("a.go")).To(ContainSubstring("F( {"))
})

var _ = It("has Python itself tell of broken syntax where there is no pyright, and runs none of the project's code", func() {
	w := world.New().With("PATH=/usr/bin:/bin")
	w.Write("a.py", "\ufeffif a:\r\n    b = 'é'\r\nelse:\r\n    pass\r\n")
	w.Write("old.py", "print 'two'\nb = 1\n")
	w.Write("json.py", "raise SystemExit(1)\n")
	w.Commit()
	w.Script(scripted.Edit("old.py", "b = 1", "b = 2"), scripted.Edit("a.py", "else:", "else"), scripted.Edit("a.py", "else", "else:"), finish)
	w.Configure(patient, "harness.verify.infer = false")
	w.Run().Exits(0)
	Expect(results(w)).To(HaveExactElements("Edited old.py", HavePrefix("Edited a.py\nNew errors since your edits, from python3:\na.py:3:5: "), "Edited a.py"))
})

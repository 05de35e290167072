package evaluation_test

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/exam"
	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

func TestEvaluation(t *testing.T) { world.RunSuite(t, "evaluation") }

const folder = "../../eval/tasks/"

func need(program string) {
	GinkgoHelper()
	_, err := exec.LookPath(program)
	world.Need(err == nil, program)
}

var _ = Describe("The tasks", func() {
	tasks, err := exam.Load(folder + "*.txtar")

	It("are ten", func() { Expect(tasks, err).To(HaveLen(10)) })

	for _, task := range tasks {
		It(task.Name+" fails its hidden tests as given, and passes them with its solution", func() {
			need(task.Test[0])
			dir := GinkgoT().TempDir()
			mark := func(files exam.Files) *world.Process {
				Expect(files.WriteTo(dir)).To(Succeed())
				Expect(task.Reveal(dir)).To(Succeed())
				cmd := exec.Command(task.Test[0], task.Test[1:]...)
				cmd.Dir = dir
				return world.Launch(cmd)
			}
			mark(task.Given).Exits(1)
			Expect(exam.Files{"own_test.go": "a test of the model's that does not build"}.WriteTo(dir)).To(Succeed())
			mark(task.Solution).Exits(0)
		})
	}
})

var _ = Describe("eval", Ordered, ContinueOnFailure, func() {
	var program, pattern string
	var tasks []exam.Task
	var w *world.World

	BeforeAll(func() {
		need("node")
		program = filepath.Join(GinkgoT().TempDir(), "eval")
		world.Launch(exec.Command("go", "build", "-o", program, "../../eval")).Exits(0)
		var err error
		tasks, err = exam.Load(folder + "js-[ep]*.txtar")
		Expect(tasks, err).To(HaveLen(2))
		pattern = filepath.Join(filepath.Dir(tasks[0].Path), "js-[ep]*.txtar")
	})
	BeforeEach(func() { w = world.New() })

	evaluate := func() *world.Process {
		return world.Launch(w.Command(program, "-troupe", w.Binary, "-tasks", pattern, "-model", "mock/m"))
	}

	It("marks by the hidden tests and not by the model's word, and sums turns, cost and cache hits", func() {
		w.Serve(func(_ context.Context, r scripted.Request) scripted.Reply {
			reply := scripted.Finish("Solved.")
			switch {
			case r.Turn() == 0:
				reply = scripted.Run("ls -A; git log --stat")
			case r.Turn() == 1 && strings.Contains(r.UserText(), tasks[0].Prompt):
				reply = scripted.Run("cat > emitter.mjs <<'END'\n" + tasks[0].Solution["emitter.mjs"] + "END")
			}
			reply.InputTokens, reply.CachedTokens, reply.OutputTokens = 1000, min(r.Turn(), 1)*900, 100
			return reply
		}, "providers.mock.models.m = { input_usd = 10, cache_read_usd = 1, output_usd = 20 }")
		printed := strings.Join(strings.Fields(evaluate().Exits(0).Stdout()), " ")
		Expect(printed).To(HaveSuffix("js-emitter 1/1 3 3000 300 $0.0198 60% finish_session js-pool 0/1 2 2000 200 $0.0159 45% finish_session total 1/2 5 5000 500 $0.0357 54%"))
		Expect(w.Model.Requests()[1].LastResult()).To(ContainSubstring("emitter.mjs"))
		Expect(w.Model.Requests()).NotTo(ContainElement(HaveField("Body", ContainSubstring("hidden_test"))))
		Expect(w.StateDir()).NotTo(BeADirectory())
		Expect(w.Processes()).To(BeEmpty())
	})

	It("gives no score when the provider refuses", func() {
		w.Script(scripted.Reply{Status: 401})
		p := evaluate().Exits(1)
		Expect(p.Stderr()).To(MatchRegexp(`js-emitter has no score: .*401`))
		Expect(p.Stdout()).NotTo(ContainSubstring("total"))
	})

	It("asks the model nothing when the sandbox would show it the hidden tests", func() {
		w.Serve(scripted.Turns(), `sandbox.extra_read_paths = ["`+filepath.Dir(pattern)+`"]`)
		Expect(evaluate().Exits(1).Stderr()).To(ContainSubstring("could read its hidden tests"))
		Expect(w.Model.Requests()).To(BeEmpty())
	})
})

package shells_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

func TestShells(t *testing.T) { world.RunSuite(t, "real shells") }

var _ = DescribeTable("Tab completes verbs, choices, keys, files and session ids", func(shell, rc, prompt string) {
	path, err := exec.LookPath(shell)
	world.Need(err == nil, shell)
	w := world.New()
	w.Env = append(w.Env, "PATH="+filepath.Dir(w.Binary)+":"+os.Getenv("PATH"), "SHELL="+path)
	w.Script(scripted.Finish("done"))
	w.Run().Exits(0)
	id := w.Show().SessionID
	w.Write(filepath.Join(w.Home, rc), prompt+"\n")
	w.Write("extra.toml", "budget.max_usd = 4321\n")
	w.OK("completions")

	user := *w
	user.Binary = path
	p := user.StartOnTerminal("-i")
	// Each line works only if every Tab completed its word.
	for _, try := range [][2]string{
		// troupe would take a prefix of the id, so the shell is made to print the words.
		{"troupe atta\t" + id[:len(id)-2] + "\t\x01printf '<%s>' ", "<attach><" + id + ">"},
		{"troupe config ge\tharness.went_q\t--js\t", `"key": "harness.went_quiet_max_nudges"`},
		{"troupe config get budget.max_usd --config ./ext\t", "4321"},
		{"troupe init --yes --ecosystem ru\t", `added \d+ lines to .gitignore`},
	} {
		p.Sees("ready>").Type(try[0] + "\r").Sees(try[1])
	}
	p.Sees("ready>").Type("exit\r").Wait()
},
	Entry("in bash", "bash", ".bashrc", "PS1='ready> '"),
	Entry("in zsh", "zsh", ".zshrc", "PS1='ready> '; bindkey -e"),
	Entry("in fish", "fish", ".config/fish/config.fish", "function fish_prompt; echo 'ready> '; end"),
	Entry("in xonsh", "xonsh", ".xonshrc", "$PROMPT = 'ready> '; $SHELL_TYPE = 'readline'"),
)

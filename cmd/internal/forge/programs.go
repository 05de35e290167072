package forge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/textform"
	"github.com/troupe-agent/troupe/persistence/git"
)

const patience = 2 * time.Minute

// ErrNoProgram means that neither gh nor glab is there for the remote.
var ErrNoProgram = errors.New("neither gh nor glab serves this remote")

// run starts a program in a new, empty repository, so that it reads no config and no remote of the checkout's.
// glab wants a remote for each project that it is told of, and would add and fetch one that is missing.
func (r Request) run(ctx context.Context, input string, argv ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	dir, err := os.MkdirTemp("", "troupe-forge-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	const script = `unset GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_CONFIG
git init -q --template= && git config remote.origin.url "$1" && git config remote.fork.url "$2" && shift 2 && exec "$@"`
	var out, complaints strings.Builder
	exit, err := git.Local(ctx, git.Command{
		Argv: append([]string{"sh", "-c", script, "sh", r.Into.URL() + ".git", r.From.URL() + ".git"}, argv...),
		Dir:  dir, Stdin: strings.NewReader(input), Stdout: &out, Stderr: &complaints,
		Env: []string{"NO_COLOR=1", "CLICOLOR_FORCE=0", "GH_FORCE_TTY=", "GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1", "GLAB_CHECK_UPDATE=false"},
	})
	if err == nil && exit != 0 {
		err = errors.New(messages.Headline(git.WithoutCredentials(textform.Line(complaints.String())), 600))
	}
	if err != nil {
		return "", fmt.Errorf("%s failed: %w", strings.Join(argv[:3], " "), err)
	}
	return out.String(), nil
}

// Locate finds the project behind a remote's addresses, as git reaches it and as it is written.
func Locate(ctx context.Context, reached, written string) (Project, bool) {
	if project, ok := Parse(written); ok && project.kind() != unknown && !project.OverSSH {
		return project, true
	}
	project, ok := Parse(reached)
	if !ok {
		project, ok = Parse(written)
	}
	if !ok || !project.OverSSH || slices.Contains([]string{"github.com", "gitlab.com"}, project.Host) {
		return project, ok
	}
	settings, _ := exec.CommandContext(ctx, "ssh", "-G", "--", project.Host).Output() // with no ssh there is no alias
	for line := range strings.Lines(string(settings)) {
		if host, found := strings.CutPrefix(strings.TrimSpace(line), "hostname "); found {
			if named := (Project{Host: webHost(host)}); named.kind() != unknown || !strings.Contains(project.Host, ".") {
				project.Host = named.Host
			}
		}
	}
	return project, true
}

// Open opens the request, or brings troupe's part of the body of the one that is open up to date.
func (r Request) Open(ctx context.Context) (url string, state messages.PullState, err error) {
	switch {
	case r.From.Host != r.Into.Host:
	case r.Into.kind() != gitLab && r.serves(ctx, "gh", "github.com"):
		return r.onGitHub(ctx)
	case r.Into.kind() != gitHub && r.serves(ctx, "glab", "gitlab.com"):
		return r.onGitLab(ctx)
	}
	return "", messages.PullPushed, ErrNoProgram
}

// serves gives a program only a host that it is logged in to, so that its token goes nowhere else.
func (r Request) serves(ctx context.Context, program, home string) bool {
	if _, err := exec.LookPath(program); err != nil {
		return false
	}
	if r.Into.Host == home {
		return true
	}
	_, err := r.run(ctx, "", program, "auth", "status", "--hostname="+r.Into.Host)
	return err == nil
}

func (r Request) onGitHub(ctx context.Context) (string, messages.PullState, error) {
	repo := "--repo=" + r.Into.Host + "/" + r.Into.Path
	out, err := r.run(ctx, "", "gh", "pr", "list", repo, "--head="+r.Branch, "--state=open", "--json=number,url,body,headRepositoryOwner")
	if err != nil {
		return "", messages.PullPushed, err
	}
	var open []struct {
		Number              int
		URL, Body           string
		HeadRepositoryOwner struct{ Login string }
	}
	_ = json.Unmarshal([]byte(out), &open) // if one is open after all, gh refuses another
	for _, pull := range open {
		if strings.EqualFold(pull.HeadRepositoryOwner.Login, r.From.owner()) {
			if body := r.within(pull.Body); body != pull.Body {
				_, err = r.run(ctx, body, "gh", "pr", "edit", strconv.Itoa(pull.Number), repo, "--body-file=-")
			}
			return pull.URL, messages.PullUpdated, err
		}
	}
	out, err = r.run(ctx, r.Body, "gh", "pr", "create", repo, "--base="+r.Base, "--head="+r.head(), "--title="+r.Title, "--body-file=-")
	return lastURL(out), messages.PullOpened, err
}

func (r Request) onGitLab(ctx context.Context) (string, messages.PullState, error) {
	repo := "--repo=" + r.Into.URL()
	out, err := r.run(ctx, "", "glab", "mr", "list", repo, "--source-branch="+r.Branch, "--output=json")
	if err != nil {
		return "", messages.PullPushed, err
	}
	var open []struct {
		IID         int    `json:"iid"`
		URL         string `json:"web_url"`
		Description string `json:"description"`
		Source      int    `json:"source_project_id"`
		Target      int    `json:"target_project_id"`
	}
	_ = json.Unmarshal([]byte(out), &open) // if one is open after all, GitLab refuses another
	for _, pull := range open {
		// GitLab names a fork only by its number, so one from a fork is known by troupe's part of its body.
		if fromFork := pull.Source != pull.Target; fromFork == r.forked() && (!fromFork || strings.Contains(pull.Description, messages.BodyStart)) {
			if body := r.within(pull.Description); body != pull.Description {
				_, err = r.run(ctx, "", "glab", "mr", "update", strconv.Itoa(pull.IID), repo, "--description="+body, "--yes")
			}
			return pull.URL, messages.PullUpdated, err
		}
	}
	out, err = r.run(ctx, "", "glab", "mr", "create", repo, "--head="+r.From.URL(), "--source-branch="+r.Branch, "--target-branch="+r.Base,
		"--title="+r.Title, "--description="+r.Body, "--yes")
	return lastURL(out), messages.PullOpened, err
}

// within puts the body in the place of troupe's earlier one, or else after what a person wrote.
func (r Request) within(earlier string) string {
	before, rest, _ := strings.Cut(earlier, messages.BodyStart)
	_, after, marked := strings.Cut(rest, messages.BodyEnd)
	if !marked {
		return strings.TrimLeft(earlier+"\n\n"+r.Body, "\n")
	}
	return before + strings.TrimSpace(r.Body) + after
}

func lastURL(output string) string {
	for _, word := range slices.Backward(strings.Fields(output)) {
		if strings.HasPrefix(word, "https://") || strings.HasPrefix(word, "http://") {
			return git.WithoutCredentials(word)
		}
	}
	return ""
}

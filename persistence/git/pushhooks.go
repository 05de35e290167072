package git

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/clip"
)

// What Git LFS and Husky install as a hook. The first only uploads, and the second only calls the project's hook, if it has one.
const (
	lfsHook   = `^#!/bin/sh\n(command -v git-lfs [^\n;]*\{ (echo|printf) >&2( "[^"$` + "`" + `]*")+; exit \d; \}\n)?git lfs pre-push "\$@"\s*$`
	huskyHook = `^#!/usr/bin/env sh\n\. "(\$\(dirname "\$0"\)|\$\{0%/\*\})/h"\s*$`
)

func holdsOnly(file, pattern string) bool {
	text, err := os.ReadFile(file)
	return err == nil && regexp.MustCompile(pattern).Match(text)
}

// PushHooks names the user's hooks that a commit of theirs would meet on its way to a remote, and that may run the repository's code.
// changed are the hooks' files that a run changed, so that one which it removed still counts.
func (r *Repo) PushHooks(changed []string) (names []string) {
	for _, name := range []string{"pre-commit", "pre-push"} {
		file := r.Hook(name)
		if file != "" && holdsOnly(file, huskyHook) {
			file = filepath.Join(file, "../..", name)
			if _, err := os.Stat(file); err != nil {
				file = ""
			}
		}
		// Newer gits also take hooks from the config. One may be for several events, of which only the last is known here.
		configured := name == "pre-push" && len(r.config.drivers("hook", "event")) > 0
		if configured || file != "" && !holdsOnly(file, lfsHook) || slices.ContainsFunc(changed, func(p string) bool { return path.Base(p) == name }) {
			names = append(names, name)
		}
	}
	return names
}

// ChangedHooks lists what the run's work changes of the files that the user's git runs as hooks.
func (p *PushPlan) ChangedHooks(ctx context.Context) ([]string, error) {
	r := p.repo
	changes, err := r.changes(ctx, r.orEmpty(p.options.Base), p.options.Tip)
	hooks := pathSet{}
	// A manager such as Husky points git at a folder of its own inside the one with the project's hooks.
	dir := r.config.path(r.at.Checkout, "core.hookspath", filepath.Join(r.at.CommonDir, "hooks"))
	hooks.addInside(r.at.Checkout, strings.TrimSuffix(dir, "/_"))
	for _, name := range []string{"pre-commit", "pre-push"} {
		if linked, unlinked := os.Readlink(filepath.Join(dir, name)); unlinked == nil {
			hooks.addInside(r.at.Checkout, absolute(dir, linked))
		}
	}
	return slices.DeleteFunc(pathsOf(changes), func(p string) bool { return !hooks.covers(p) }), err
}

// Push moves a remote's branch forward to a commit, with its LFS content, and pushes nothing else, whatever the config says.
// Nothing leaves before the hooks have passed, if it runs them. output is that of the step that failed.
func (r *Repo) Push(ctx context.Context, target messages.PushTarget, push messages.PreparedPush) (output string, err error) {
	config, hooks := []string{"remote." + target.Remote + ".mirror=false"}, push.RunsHooks
	gitPush := func(flag string) (string, error) {
		return r.aloud(ctx, "git push", r.userGit(config, "push", flag, "--quiet", "--no-follow-tags", "--recurse-submodules=no",
			"--", target.Remote, push.SHA+":"+heads+target.Branch))
	}
	if hooks {
		if output, err = r.preCommit(ctx, target, push.SHA); err != nil {
			return output, err
		}
	}
	if push.LFS || holdsOnly(r.Hook("pre-push"), lfsHook) {
		if hooks {
			if output, err = gitPush("--dry-run"); err != nil {
				return output, err
			}
		}
		upload := r.userGit(nil, "lfs", "pre-push", target.Remote)
		before := cmp.Or(target.Before, strings.Repeat("0", len(push.SHA)))
		upload.Stdin = strings.NewReader(push.SHA + " " + push.SHA + " " + heads + target.Branch + " " + before + "\n")
		if output, err = r.aloud(ctx, "git lfs", upload); err != nil {
			return output, err
		}
		hooks = false
	}
	if hooks {
		return gitPush("--verify")
	}
	config = append(config, noHooks()...)
	return gitPush("--no-verify")
}

// preCommit shows the hook each new commit, staged in a scratch checkout, so that a hook which rewrites files leaves the user's alone.
func (r *Repo) preCommit(ctx context.Context, target messages.PushTarget, tip string) (output string, err error) {
	if !slices.Contains(r.PushHooks(nil), "pre-commit") {
		return "", nil
	}
	commits, err := r.unpushed(ctx, []string{"--first-parent", "--no-merges", "--reverse", tip}, target.BaseSHA, target.Before)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "troupe-hook-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	const script = `set -e; hook=$1 checkout=$2 common=$3; shift 3
mkdir -p .git/refs; printf '%s\n' "$common" >.git/commondir
for commit; do
  git --git-dir="$common" rev-parse "$commit^" >.git/HEAD
  GIT_LFS_SKIP_SMUDGE=1 git --work-tree=. read-tree --reset -u "$commit"
  for tools in node_modules .venv venv vendor; do
    [ -e $tools ] || [ -L $tools ] || [ ! -d "$checkout/$tools" ] || ln -s "$checkout/$tools" .
  done
  GIT_EDITOR=: "$hook"
done`
	args := append([]string{r.Hook("pre-commit"), r.at.Checkout, r.at.CommonDir}, commits...)
	return r.aloud(ctx, "the pre-commit hook", unredirected(dir, script, args...))
}

// aloud runs a command, and returns all that it printed, as a hook gives its reasons on either stream.
func (r *Repo) aloud(ctx context.Context, name string, c Command) (string, error) {
	var said clip.TailWriter
	c.Stdout, c.Stderr = &said, &said
	exit, err := r.git.runner(ctx, c)
	if err == nil && exit != 0 {
		err = fmt.Errorf("%s exited with status %d", name, exit)
	}
	return WithoutCredentials(string(said)), err
}

// isPointer says that a blob stands for content that Git LFS has to upload.
func (r *Repo) isPointer(blob string) bool {
	return strings.HasPrefix(blob, "version https://git-lfs.github.com/spec/") && slices.Contains(r.config.drivers("filter", "clean", "process"), "lfs")
}

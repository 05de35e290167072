package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/clip"
)

// UncommittedChange puts the staged, unstaged and untracked changes into a commit that is on no branch. It writes only objects.
func (r *Repo) UncommittedChange(ctx context.Context) (messages.Change, error) {
	head, err := r.Head(ctx)
	if err != nil {
		return messages.Change{}, err
	}
	listed, err := r.list(ctx)
	if err != nil {
		return messages.Change{}, err
	}
	change := messages.Change{Title: "the uncommitted changes", Base: head.Commit, Commit: head.Commit, Files: []string{}, Unread: []messages.Unread{}}
	paths, err := r.reviewable(ctx, listed, &change)
	if err != nil {
		return change, err
	}
	if change.Tree, err = r.withWorkingFiles(ctx, head.Tree, paths); err != nil {
		return change, err
	}
	changes, err := r.changes(ctx, head.Tree, change.Tree)
	if err != nil {
		return change, err
	}
	change.Files = pathsOf(changes)
	differs, dirty := setOf(change.Files), setOf(listed.Dirty)
	for _, p := range paths {
		if dirty[p] && !differs[p] {
			change.Unread = append(change.Unread, messages.Unread{Path: p, Why: "only the index has its change"})
		}
	}
	if len(changes) > 0 {
		change.Commit, err = r.writeCommit(ctx, change.Tree, "Uncommitted changes, for review", head.Commit)
	}
	return change, err
}

// reviewable returns the changed paths that a run's commit could hold, and notes the others as unread.
func (r *Repo) reviewable(ctx context.Context, listed listing, change *messages.Change) (paths []string, err error) {
	changed, untracked := setOf(slices.Concat(listed.Dirty, listed.Untracked)).sorted(), setOf(listed.Untracked)
	filters, err := r.filtered(ctx, r.git, changed)
	aliases := r.Aliases(slices.Concat(changed, listed.Ignored)...)
	for _, p := range changed {
		var why string
		switch file, _, _ := lstat(r.at.Checkout + "/" + p); {
		case filters[p] != "":
			why = fmt.Sprintf("its %q filter is not run", filters[p])
		case !file.regular():
		case untracked[p] && file.Size > fileLimit:
			why = "it is a new file over 50 MiB"
		case r.secretAs(p, cmp.Or(aliases[p], p)):
			why = "it holds a secret; sandbox.share_paths lets it in"
		}
		if why == "" {
			paths = append(paths, p)
		} else {
			change.Unread = append(change.Unread, messages.Unread{Path: p, Why: why})
		}
	}
	for _, p := range listed.Nested {
		change.Unread = append(change.Unread, messages.Unread{Path: p, Why: "it is a repository of its own"})
	}
	return paths, err
}

// BranchChange is what HEAD has committed since its merge base with another revision.
func (r *Repo) BranchChange(ctx context.Context, base string) (messages.Change, error) {
	head, err := r.Head(ctx)
	if err != nil {
		return messages.Change{}, err
	}
	found, err := resolve(ctx, r.git, base)
	if err != nil {
		return messages.Change{}, err
	}
	if found[0].sha == "" {
		return messages.Change{}, fmt.Errorf("there is no branch or commit %q here: fetch it, or give --base one that `git branch --all` lists", base)
	}
	fork, err := r.forkPoint(ctx, found[0].sha, head.Commit)
	switch {
	case err != nil:
		return messages.Change{}, err
	case fork.sha == "" && r.Shallow():
		return messages.Change{}, fmt.Errorf("this shallow clone lacks the commit where HEAD left %q: run `git fetch --unshallow` first", base)
	case fork.sha == "":
		return messages.Change{}, fmt.Errorf("HEAD shares no commit with %q: give --base the branch that it started from", base)
	}
	change := messages.Change{
		Title: fmt.Sprintf("%s against %q", cmp.Or(head.Branch, "HEAD"), base), Base: fork.sha, Commit: head.Commit, Tree: head.Tree,
		Files: []string{}, Unread: []messages.Unread{},
	}
	changes, err := r.changes(ctx, fork.tree, head.Tree)
	if err != nil {
		return change, err
	}
	for _, c := range changes {
		if r.hidden.covers(c.path) {
			change.Unread = append(change.Unread, messages.Unread{Path: c.path, Why: "it is hidden from the model"})
		} else {
			change.Files = append(change.Files, c.path)
		}
	}
	listed, err := r.list(ctx)
	if _, conflicted := errors.AsType[unmergedError](err); conflicted {
		err = nil // the commits are whole all the same
	}
	for _, p := range listed.Dirty {
		change.Unread = append(change.Unread, messages.Unread{Path: p, Why: messages.NotCommitted})
	}
	return change, err
}

// ReviewDiff writes a change as a patch for reading, with no hidden file and no binary data.
func (r *Repo) ReviewDiff(ctx context.Context, change *messages.Change, w io.Writer) error {
	from := r.orEmpty(change.Base)
	changes, err := r.changes(ctx, from, change.Tree)
	if err != nil {
		return err
	}
	hidden := map[string]version{}
	for _, c := range changes {
		if r.hidden.covers(c.path) {
			hidden[c.path] = c.to
		}
	}
	if from, err = r.treeWith(ctx, from, hidden); err != nil {
		return err
	}
	// With no files to look at, git finds no .gitattributes by which the change could pass its own text off as binary.
	empty, err := os.MkdirTemp("", "troupe-diff-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(empty)
	git := r.over(empty).objects()
	texts, err := r.mistakenForBinary(ctx, git, from, change.Tree, changes)
	if err != nil {
		return err
	}
	between, err := r.treeWith(ctx, from, texts)
	if err != nil {
		return err
	}
	diff := slices.Concat([]string{"diff-tree", "-r", "-M", "-p"}, plainDiff)
	if len(texts) > 0 {
		if err := git.stream(ctx, nil, w, slices.Concat(diff, []string{"--text", from, between, "--"})...); err != nil {
			return err
		}
	}
	return git.stream(ctx, nil, w, slices.Concat(diff, []string{between, change.Tree, "--"})...)
}

// mistakenForBinary finds the changed files that git would not show though they read as text, such as a script with a NUL in a comment.
func (r *Repo) mistakenForBinary(ctx context.Context, git program, from, to string, changes []change) (map[string]version, error) {
	counts, err := git.output(ctx, "diff-tree", "-r", "-z", "--numstat", "--no-renames", "--no-textconv", from, to, "--")
	if err != nil {
		return nil, err
	}
	listed, texts := setOf(records(counts)), map[string]version{}
	blobs := r.newContents(r.git, "")
	defer blobs.close()
	for _, c := range changes {
		if !listed["-\t-\t"+c.path] || c.to.absent() || c.to.submodule() {
			continue
		}
		start := clip.HeadWriter{Size: 64 << 10}
		if err := blobs.stream(ctx, c.to.object, &start); err != nil {
			return nil, err
		}
		odd := 0
		for _, char := range string(start.Kept) {
			if char == utf8.RuneError || unicode.IsControl(char) && !unicode.IsSpace(char) {
				odd++
			}
		}
		if odd*20 < len(start.Kept) {
			texts[c.path] = c.to
		}
	}
	return texts, nil
}

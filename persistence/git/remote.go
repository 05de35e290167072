package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/checkout"
)

// asUser runs git with the user's own config, environment and prompts, as their credentials need. Its errors have none of a URL's.
func (r *Repo) asUser(ctx context.Context, config []string, args ...string) (string, error) {
	out, complaints, err := capture(ctx, r.git.runner, "git "+args[0], r.userGit(config, args...))
	if failed, is := errors.AsType[*failure](err); is {
		failed.stderr = WithoutCredentials(complaints)
	}
	return out, err
}

func (r *Repo) userGit(config []string, args ...string) Command {
	var options []string
	for _, setting := range append(config, "core.fsmonitor=", "gc.auto=0", "maintenance.auto=false") {
		options = append(options, "-c", setting)
	}
	return unredirected(r.at.Checkout, `exec git "$@"`, append(options, args...)...)
}

// WithoutCredentials takes the user, the password and the query out of each URL in a text.
func WithoutCredentials(text string) string {
	text = regexp.MustCompile(`://\S*@`).ReplaceAllString(text, "://")
	return regexp.MustCompile(`(://[^\s?]*)\?[^\s']*`).ReplaceAllString(text, "$1")
}

func noHooks() []string { return []string{"core.hooksPath=" + os.DevNull} }

// remotesOf chooses as `git push` and `git pull` do on a branch. upstream is the branch that it follows, if that is a remote's.
func (r *Repo) remotesOf(branch string) (push, fetch, upstream string, err error) {
	values, all := r.config.values, r.config.drivers("remote", "url")
	if fetch = values["branch."+branch+".remote"]; fetch == "" || fetch == "." {
		if fetch = "origin"; len(all) == 1 {
			fetch = all[0]
		}
	} else {
		upstream = strings.TrimPrefix(values["branch."+branch+".merge"], heads)
	}
	push = cmp.Or(values["branch."+branch+".pushremote"], values["remote.pushdefault"], fetch)
	if !slices.Contains(all, fetch) {
		fetch, upstream = push, ""
	}
	switch {
	case len(all) == 0:
		err = errors.New("the repository has no remote to push to: add one with `git remote add origin URL`")
	case !slices.Contains(all, push):
		err = fmt.Errorf("the repository has no remote %q: choose one of %s with `git config remote.pushDefault NAME`", WithoutCredentials(push), named(all))
	}
	return push, fetch, upstream, err
}

// RemoteURLs returns a remote's address as git reaches it, and as it is written. They may hold credentials.
func (r *Repo) RemoteURLs(ctx context.Context, remote string, push bool) (reached, written string, err error) {
	args, written := []string{"remote", "get-url"}, r.config.values["remote."+remote+".url"]
	if push {
		args, written = append(args, "--push"), cmp.Or(r.config.values["remote."+remote+".pushurl"], written)
	}
	out, err := r.asUser(ctx, noHooks(), append(args, "--", remote)...)
	return strings.TrimSpace(out), written, err
}

// remoteHeads is what a remote has of some branches, and which is its default.
type remoteHeads struct {
	commits map[string]string
	head    string
}

func (r *Repo) listRemote(ctx context.Context, source string, branches ...string) (remoteHeads, error) {
	args := []string{"ls-remote", "--symref", "--", source, "HEAD"}
	for _, branch := range branches {
		args = append(args, heads+branch)
	}
	out, err := r.asUser(ctx, noHooks(), args...)
	found := remoteHeads{commits: map[string]string{}}
	for line := range strings.Lines(out) {
		value, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		name, symbolic := strings.CutPrefix(value, "ref: "+heads)
		switch {
		case symbolic && ref == "HEAD":
			found.head = name
		case !IsObjectName(value):
		case ref == "HEAD":
			found.commits[found.head] = value
		default:
			found.commits[strings.TrimPrefix(ref, heads)] = value
		}
	}
	delete(found.commits, "")
	return found, err
}

// fetchCommit brings in a remote's branch, unless its commit is here. No ref moves.
func (r *Repo) fetchCommit(ctx context.Context, source, branch, commit string) error {
	if has, err := r.HasCommit(ctx, commit); commit == "" || has || err != nil {
		return err
	}
	_, err := r.asUser(ctx, noHooks(), "fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=", "--", source, heads+branch)
	return err
}

// FindTarget asks the remotes where work that began on a local branch is to go as branch, and fetches what they have there.
// Its base is the local branch's upstream, or else the remote's branch of the same name, or else its default one.
func (r *Repo) FindTarget(ctx context.Context, local, branch string) (target messages.PushTarget, err error) {
	if _, err := r.git.output(ctx, "check-ref-format", heads+branch); err != nil || branch == "HEAD" || branch[0] == '-' || strings.HasPrefix(branch, "refs/") {
		return target, fmt.Errorf("%q is not a branch name: give --branch another", branch)
	}
	var upstream string
	if target.Remote, target.BaseRemote, upstream, err = r.remotesOf(local); err != nil {
		return target, err
	}
	there, err := r.listRemote(ctx, target.BaseRemote, upstream, local, branch)
	if err != nil {
		return target, fmt.Errorf("cannot reach %s: %w", target.BaseRemote, err)
	}
	bases := []string{upstream, local, there.head}
	at := slices.IndexFunc(bases, func(name string) bool { return there.commits[name] != "" })
	if at < 0 {
		return target, fmt.Errorf("%s has no branch for the work to go into: push one first, as with `git push -u %[1]s %s`", target.BaseRemote, cmp.Or(local, "BRANCH"))
	}
	target.Branch, target.Base, target.BaseSHA = branch, bases[at], there.commits[bases[at]]
	if err := r.fetchCommit(ctx, target.BaseRemote, target.Base, target.BaseSHA); err != nil {
		return target, err
	}
	source, err := r.pushedTo(ctx, target.Remote)
	if err == nil && source != target.BaseRemote {
		there, err = r.listRemote(ctx, source, branch)
	}
	if err != nil {
		return target, fmt.Errorf("cannot reach %s: %w", target.Remote, err)
	}
	if branch == target.Base || branch == there.head {
		return target, fmt.Errorf("%s is a branch that pull requests go into: give --branch a new name", branch)
	}
	target.Before = there.commits[branch]
	return target, r.fetchCommit(ctx, source, branch, target.Before)
}

// pushedTo is a remote's name or, if it is pushed to at another address than it is read from, that address.
func (r *Repo) pushedTo(ctx context.Context, remote string) (string, error) {
	read, _, err := r.RemoteURLs(ctx, remote, false)
	if err != nil {
		return "", err
	}
	pushed, _, err := r.RemoteURLs(ctx, remote, true)
	if pushed == read {
		return remote, err
	}
	return pushed, err
}

// Tampered lists the files that bear on a push, and that a run may have written: the repository's config if the run reached .git,
// and whatever of the working tree the config includes or runs. since is when the run began.
func (r *Repo) Tampered(ctx context.Context, work Work, since time.Time, reachedGit bool) ([]string, error) {
	files := pathSet{}
	for _, file := range slices.Concat(r.config.localFiles, r.config.includes, []string{r.at.Checkout + "/.lfsconfig"}) {
		inGit := strings.HasPrefix(file, r.at.CommonDir+"/")
		reached := inGit && reachedGit || !inGit && strings.HasPrefix(file, r.at.Checkout+"/")
		if reached && changedSince(file, since) {
			files[strings.TrimPrefix(file, r.at.Checkout+"/")] = true
		}
	}
	if len(files) > 0 { // even a read can fetch, as the config says
		return files.sorted(), nil
	}
	found, err := resolve(ctx, r.git, work.Base, work.Tip)
	if err != nil || found[1].sha == "" {
		return files.sorted(), err
	}
	changes, err := r.changes(ctx, r.treeOf(found[0]), found[1].tree)
	changed := setOf(pathsOf(changes))
	for key, value := range r.config.values {
		if !slices.Contains([]string{"sshcommand", "askpass", "gitproxy", "helper", "program", "receivepack", "uploadpack"}, key[strings.LastIndexByte(key, '.')+1:]) {
			continue
		}
		for word := range strings.FieldsSeq(value) {
			if p := strings.TrimPrefix(absolute(r.at.Checkout, strings.Trim(word, `!"';`)), r.at.Checkout+"/"); changed[p] {
				files[p] = true
			}
		}
	}
	return files.sorted(), err
}

// changedSince goes by the time of the last change to the inode, which no program can set.
func changedSince(file string, since time.Time) bool {
	resolved, _ := filepath.EvalSymlinks(file) // one that is absent holds nothing
	return slices.ContainsFunc([]string{file, resolved}, func(name string) bool {
		stamp, _ := checkout.Lstat(name)
		return stamp.Changed >= since.UnixNano()
	})
}

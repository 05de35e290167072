package git

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
)

// maxLacking bounds how many untracked files a finished run remembers.
const maxLacking = 200

// addIgnored reads git's list of ignored paths. Git also lists a directory that no rule
// names when all that it holds is ignored, and then goes on to list what it holds.
func (s pathSet) addIgnored(listed []string) {
	for _, p := range listed {
		s[strings.TrimSuffix(p, "/")] = true
	}
	for _, p := range listed {
		for dir := path.Dir(strings.TrimSuffix(p, "/")); s[dir]; dir = path.Dir(dir) {
			delete(s, dir)
		}
	}
}

// leaveIgnored names the written paths that git ignores. It starts a process only for one that is not otherwise known.
func (c *Chain) leaveIgnored(ctx context.Context, in *intake, written []string, known func(path string) bool) error {
	written = slices.DeleteFunc(slices.Clone(written), func(p string) bool { return known(p) || c.state.Reported[p] })
	if len(written) == 0 {
		return nil
	}
	out, err := c.git.output(ctx, append([]string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"}, written...)...)
	for _, p := range records(out) {
		in.leave(p, "git ignores it")
		c.state.Lacking[p] = true
	}
	return err
}

// remains is what the state keeps between executions.
func (s *state) remains() *state {
	theirs := s.theirs()
	for _, p := range theirs[:min(len(theirs), maxLacking)] {
		s.Lacking[p] = true
	}
	// The next execution learns what the rules still ignore, but not what they have ceased to.
	maps.DeleteFunc(s.Ignored, func(p string, _ bool) bool { return !s.Reported[p] })
	return &state{Base: s.Base, GivenBase: s.GivenBase, WorkStart: s.WorkStart, Adopted: s.Adopted, Ignored: s.Ignored, Backups: s.Backups, Lacking: s.Lacking}
}

// Lacking names the files that a run saw in its checkout and a commit does not hold: the
// user's untracked ones, and ignored ones that the run wrote. It is empty if there are none.
func (r *Repo) Lacking(ctx context.Context, start Start, commit string) (string, error) {
	s, err := loadState(start.PrivateDir)
	if err != nil {
		return "", err
	}
	lacking := s.remains().Lacking
	if len(lacking) == 0 {
		return "", nil
	}
	out, err := r.objects().output(ctx, append([]string{"ls-tree", "-z", "--name-only", commit, "--"}, slices.Collect(maps.Keys(lacking))...)...)
	for _, p := range records(out) {
		delete(lacking, p)
	}
	return named(slices.Sorted(maps.Keys(lacking))), err
}

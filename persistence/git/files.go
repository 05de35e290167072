package git

import (
	"context"
	"slices"
)

// Files lists the tracked files at or under paths, or with none in the whole checkout, and with
// untracked also the others that are not ignored. All paths are relative to the checkout.
func (r *Repo) Files(ctx context.Context, untracked bool, paths ...string) ([]string, error) {
	args := []string{"ls-files", "-z", "--cached"}
	if untracked {
		args = append(args, "--others", "--exclude-standard")
	}
	out, err := r.git.output(ctx, slices.Concat(args, []string{"--"}, paths)...)
	return slices.Compact(slices.Sorted(slices.Values(records(out)))), err
}

// Uncommitted lists the files at or under paths that differ from HEAD, or that it lacks and git does not ignore.
func (r *Repo) Uncommitted(ctx context.Context, paths ...string) (differing []string, err error) {
	args := []string{"status", "--porcelain", "-z", "--untracked-files=all", "--ignore-submodules=all", "--no-renames", "--"}
	out, err := r.git.output(ctx, append(args, paths...)...)
	for _, record := range records(out) {
		differing = append(differing, record[len("XY "):])
	}
	return differing, err
}

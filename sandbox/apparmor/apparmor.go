// Package apparmor owns the profile that lets troupe make user namespaces where AppArmor restricts them.
package apparmor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/google/renameio/v2"
)

const heading = "# Written by `troupe system apparmor install`.\n"

// Profile is the profile of one binary, in one directory of profiles.
type Profile struct {
	Dir, Binary string
	// Load has Install and Remove tell the running kernel too.
	Load bool
}

// Path is the profile's file.
func (p Profile) Path() string { return filepath.Join(p.Dir, "troupe") }

// text confines nothing: having a profile of its own is what exempts a program. The userns
// rule came with AppArmor 4, as did the restriction; an older parser would reject it.
func (p Profile) text() string {
	abi, rule := "", ""
	if _, err := os.Stat(filepath.Join(p.Dir, "abi/4.0")); err == nil {
		abi, rule = "abi <abi/4.0>,\n", "  userns,\n"
	}
	return fmt.Sprintf("%s%s\nprofile troupe \"%s\" flags=(unconfined) {\n%s}\n", heading, abi, p.Binary, rule)
}

// Install has apparmor_parser check the profile, and only then writes and loads it.
func (p Profile) Install(ctx context.Context) error {
	if strings.ContainsAny(p.Binary, `"\*?[]{}^@`) || strings.ContainsFunc(p.Binary, unicode.IsControl) {
		return fmt.Errorf("AppArmor would read %q as a pattern; move troupe to a plainer path", p.Binary)
	}
	if _, err := p.installed(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if p.Load && !enabled() {
		return errors.New("this kernel does not run AppArmor, so no profile is needed; see `troupe check sandbox`, or pass --no-load to write the file anyway")
	}
	if err := p.parse(ctx, p.text(), "--skip-kernel-load"); err != nil {
		return err
	}
	if err := renameio.WriteFile(p.Path(), []byte(p.text()), 0o644, renameio.WithStaticPermissions(0o644)); err != nil {
		return fmt.Errorf("cannot write %s: %w", p.Path(), err)
	}
	if !p.Load {
		return nil
	}
	return p.parse(ctx, p.text(), "--replace")
}

// Remove deletes and unloads the profile. With none installed it fails with fs.ErrNotExist.
func (p Profile) Remove(ctx context.Context) error {
	text, err := p.installed()
	if err == nil {
		err = os.Remove(p.Path())
	}
	if err != nil || !p.Load || !enabled() {
		return err
	}
	return p.parse(ctx, text, "--remove")
}

// Status says whether the profile is installed, and for this binary.
func (p Profile) Status() string {
	switch text, err := p.installed(); {
	case errors.Is(err, fs.ErrNotExist):
		return "not installed"
	case err != nil:
		return err.Error()
	case text != p.text():
		return p.Path() + " is for another path or version; install it again"
	}
	return p.Path() + " is installed for " + p.Binary
}

func (p Profile) installed() (string, error) {
	text, err := os.ReadFile(p.Path())
	if err == nil && !strings.HasPrefix(string(text), heading) {
		err = fmt.Errorf("%s was not written by troupe, so it is left alone; move it away first", p.Path())
	}
	return string(text), err
}

func (p Profile) parse(ctx context.Context, text, action string) error {
	parser, _ := exec.LookPath("apparmor_parser") // an ordinary user's PATH often lacks sbin
	command := exec.CommandContext(ctx, cmp.Or(parser, "/sbin/apparmor_parser"), action, "--skip-cache", "--quiet", "--base", p.Dir)
	command.Stdin = strings.NewReader(text)
	output, err := command.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		return fmt.Errorf("apparmor_parser %s failed: %s", action, strings.Join(strings.Fields(string(output)), " "))
	} else if err != nil {
		return errors.New("apparmor_parser does not start; install the apparmor package")
	}
	return nil
}

// HostStatus says whether this kernel needs the profile.
func HostStatus() string {
	switch {
	case !enabled():
		return "not running, so no profile is needed"
	case setting("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1":
		return "restricts user namespaces, so the profile is needed"
	}
	return "does not restrict user namespaces, so no profile is needed"
}

func enabled() bool { return setting("/sys/module/apparmor/parameters/enabled") == "Y" }

func setting(path string) string {
	value, _ := os.ReadFile(path) // a kernel without the feature has no such file
	return strings.TrimSpace(string(value))
}

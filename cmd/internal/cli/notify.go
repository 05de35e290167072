package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/config"
	"github.com/troupe-agent/troupe/persistence/journal"
)

const hookTimeout = 30 * time.Second

// onComplete runs notify.on_complete. The launcher does, as it is still there once the
// end is journaled and the checkout is free, so that the hook can use troupe itself.
func (a *app) onComplete(ctx context.Context, caller messages.Caller, view messages.View) {
	var settings config.Config
	if json.Unmarshal(caller.Config, &settings) != nil || len(settings.Notify.OnComplete) == 0 || view.Live {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, hookTimeout)
	defer cancel()
	argv, keys := settings.Notify.OnComplete, slices.Collect(maps.Values(caller.Keys))
	hook := exec.CommandContext(ctx, argv[0], argv[1:]...)
	hook.Dir, hook.Stdout, hook.Stderr = view.Workspace, os.Stderr, os.Stderr
	hook.Env = slices.DeleteFunc(slices.Clone(caller.Env), func(entry string) bool {
		_, value, _ := strings.Cut(entry, "=")
		return value != "" && slices.Contains(keys, strings.TrimSpace(value))
	})
	ok := map[bool]string{true: "1", false: "0"}[*view.ExitCode == messages.ExitOK]
	for name, value := range map[string]string{
		"ID": view.SessionID, "DIR": journal.SessionDir(a.dirs.State, view.Key()), "OK": ok, "GATE": string(view.Gate),
		"REASON": string(*view.StopReason), "STATUS": view.Status, "EXIT_CODE": fmt.Sprint(*view.ExitCode),
	} {
		hook.Env = append(hook.Env, "TROUPE_SESSION_"+name+"="+value, "AGENT6_SESSION_"+name+"="+value)
	}
	if err := hook.Run(); err != nil {
		warn(fmt.Sprintf("notify.on_complete failed: %v", err))
	}
}

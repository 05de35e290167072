package execution

import (
	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/cmd/internal/terminal"
)

// withRunning puts a running command's last lines, or a list's progress, below some text, unless a prompt or the user's shell is to have that place.
func (v *viewer) withRunning(text []byte) []byte {
	if v.running == nil {
		return text
	}
	lines := v.shown.Running()
	if v.view.List != nil && v.view.Live {
		lines = render.ListProgress(&v.view)
	}
	if lines != "" && (v.wanted() != (subject{}) || !terminal.Foreground()) {
		lines = ""
	}
	return v.running.Around(text, lines)
}

// eraseRunning takes those lines off the terminal.
func (v *viewer) eraseRunning() {
	if v.running == nil || v.unread {
		return
	}
	if erase := v.running.Around(nil, ""); len(erase) > 0 {
		_, _ = v.Progress.Write(erase) // the terminal may be gone
	}
}

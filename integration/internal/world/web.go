package world

import (
	. "github.com/onsi/ginkgo/v2"

	"github.com/troupe-agent/troupe/integration/internal/hubclient"
)

// WebHub is a running `troupe web`.
type WebHub struct {
	hubclient.Client
	*Process
}

// Web starts the web hub on a free port. Call it after Serve, so that it stops before the daemon, which it would start again.
func (w *World) Web(args ...string) WebHub {
	GinkgoHelper()
	p := w.Start(append([]string{"web", "--port", "0"}, args...)...)
	DeferCleanup(func() {
		_ = p.Cmd.Process.Kill() // the spec may have ended it
		p.Wait()
	})
	return WebHub{hubclient.From(p.Sees(hubclient.Announcement.String()).Stdout()), p}
}

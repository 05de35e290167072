package jobs_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

func TestJobs(t *testing.T) { world.RunSuite(t, "troupe scheduled-jobs") }

// site is a device with its spools, and the issuer that it pins.
type site struct {
	*world.World
	issuer                                *world.World
	inbox, outbound, issuerKey, deviceKey string
}

type consumed struct {
	Completed, Failed, Refused, Rejected, Duplicate, Deferred, Released int
	Jobs                                                                []messages.JobReport
}

func newSite(script scripted.Script) *site {
	GinkgoHelper()
	w := world.New()
	if script != nil {
		w.Serve(script)
	}
	at := func(name string) string { return filepath.Join(w.Root, name) }
	s := &site{World: w, issuer: world.New(), inbox: at("in"), outbound: at("out"), issuerKey: at("issuer.jwks"), deviceKey: at("device.jwks")}
	w.Write(s.issuerKey, s.issuer.OK("a2a", "card", "--jwks"))
	w.Write(s.deviceKey, w.OK("a2a", "card", "--jwks"))
	return s
}

// seal puts a job, whose goal names its id, in the inbox, and returns its envelope.
func (s *site) seal(id string, flags ...string) string {
	GinkgoHelper()
	s.issuer.OK(append([]string{"scheduled-jobs", "seal", "goal of " + id, "--to", s.deviceKey, "--request-id", id, "--out", s.inbox + "/"}, flags...)...)
	return s.Read(filepath.Join(s.inbox, id+".job.jws"))
}

func (s *site) consumeArgs(flags ...string) []string {
	return append([]string{"scheduled-jobs", "consume", "--issuer-key", s.issuerKey, "--inbox", s.inbox, "--outbound", s.outbound}, flags...)
}

func (s *site) consume(flags ...string) consumed {
	GinkgoHelper()
	return world.JSON[consumed](s.World, s.consumeArgs(append(flags, "--json")...)...)
}

func (s *site) status() messages.JobsStatus {
	GinkgoHelper()
	return world.JSON[messages.JobsStatus](s.World, "scheduled-jobs", "status", "--json", "--inbox", s.inbox, "--outbound", s.outbound)
}

func (s *site) resultFile(id string) string { return filepath.Join(s.outbound, id+".result.jws") }

func (s *site) verified(path string, flags ...string) messages.JobResult {
	GinkgoHelper()
	return world.JSON[messages.JobResult](s.issuer, append([]string{"scheduled-jobs", "verify", path, "--device-key", s.deviceKey, "--json"}, flags...)...)
}

func names(dir string) (found []string) {
	entries, err := os.ReadDir(dir)
	Expect(err).To(Or(Succeed(), MatchError(os.ErrNotExist)))
	for _, entry := range entries {
		found = append(found, entry.Name())
	}
	return found
}

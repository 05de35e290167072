package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/messages"
)

func jobVerbs() []verb {
	return []verb{
		{name: "scheduled-jobs", summary: "Run sealed jobs from a spool, and seal and verify them as their issuer", examples: []string{"troupe scheduled-jobs consume --issuer-key ./cell-alpha.pub", "troupe scheduled-jobs status"}},
		{
			name: "scheduled-jobs consume", command: &consumeCommand{}, summary: "Check, lease and run the jobs in the inbox, and seal their results",
			about:    "A bad envelope is moved to rejected/ in the inbox, next to its reason. It exits with 0 once its passes are made, whatever came of each job.",
			examples: []string{"troupe scheduled-jobs consume --issuer-key ./cell-alpha.pub", "troupe scheduled-jobs consume --issuer-key ./cell-alpha.pub --offline --max-passes 20"},
		},
		{name: "scheduled-jobs status", command: &jobsStatusCommand{}, summary: "Count what waits in the inbox, the outbound spool and the outbox", examples: []string{"troupe scheduled-jobs status --json"}},
		{
			name: "scheduled-jobs seal", command: &sealJobCommand{}, summary: "Seal a job for one device, as its issuer",
			examples: []string{`troupe scheduled-jobs seal "rotate the logs" --to "$DEVICE" --key ./cell-alpha.key --out /media/usb/inbox/`},
		},
		{
			name: "scheduled-jobs verify", command: &verifyJobCommand{}, summary: "Verify a sealed result, or a request, and print it",
			about:    "It exits with 0 when the seal holds, whatever the job's status, and with 2 when it does not.",
			examples: []string{"troupe scheduled-jobs verify rotate-1.result.jws --device-key gateway-07.jwks --request rotate-1.job.jws"},
		},
	}
}

type spoolFlags struct {
	Inbox    string `long:"inbox" value-name:"DIR" description:"Where request envelopes arrive; by default jobs/inbox in the state directory"`
	Outbound string `long:"outbound" value-name:"DIR" description:"Where sealed results go; by default jobs/outbound in the state directory"`
	JSON     bool   `long:"json" description:"Print one object"`
}

func (f spoolFlags) paths(a *app) (inbox, outbound string, err error) {
	inbox, inErr := filepath.Abs(cmp.Or(f.Inbox, filepath.Join(a.dirs.State, "jobs", "inbox")))
	outbound, outErr := filepath.Abs(cmp.Or(f.Outbound, filepath.Join(a.dirs.State, "jobs", "outbound")))
	return inbox, outbound, errors.Join(inErr, outErr)
}

type jobsStatusCommand struct{ spoolFlags }

func (c *jobsStatusCommand) run(ctx context.Context, a *app) error {
	inbox, outbound, err := c.paths(a)
	if err != nil {
		return err
	}
	s, err := call(ctx, a, &messages.ShowJobs{Inbox: inbox, Outbound: outbound})
	switch {
	case err != nil:
		return err
	case c.JSON:
		return printJSON(s)
	}
	return say("device    %s\nposture   %s\ninbox     %d waiting in %s (%d leased, %d rejected)\noutbound  %d in %s\noutbox    %d buffered",
		s.Device, s.Posture, s.InboxDepth, render.Line(s.Inbox), s.Leased, s.Rejected, s.OutboundDepth, render.Line(s.Outbound), s.OutboxDepth)
}

type consumeCommand struct {
	spoolFlags
	errandFlags
	IssuerKey   []string      `long:"issuer-key" value-name:"HEX|PATH" description:"The public key of the issuer whose jobs run; required, and repeatable"`
	Offline     bool          `long:"offline" description:"Keep results in the durable outbox, and refuse jobs that need a peer"`
	PeerJobType []string      `long:"peer-job-type" value-name:"TYPE" default:"federate" description:"A type of job that needs a peer; repeatable"`
	Cap         int           `long:"cap" value-name:"N" default:"1" description:"Jobs that may run at once, over all consumers"`
	MaxPasses   int           `long:"max-passes" value-name:"N" default:"1" description:"Passes over the inbox"`
	Interval    time.Duration `long:"interval" value-name:"DURATION" default:"250ms" description:"The pause between passes"`
}

func (c *consumeCommand) terms(a *app) (terms messages.JobTerms, err error) {
	switch {
	case len(c.IssuerKey) == 0:
		return terms, messages.Refuse("--issuer-key is required, or any job would run; give the issuer's public key, in hex or as a file")
	case c.Cap < 0 || c.MaxPasses < 1:
		return terms, messages.Refuse("--cap must be 0 or more, and --max-passes 1 or more")
	}
	issuers, err := readPublicKeys(c.IssuerKey)
	if err != nil {
		return terms, err
	}
	terms = messages.JobTerms{Offline: c.Offline, PeerTypes: c.PeerJobType, Cap: c.Cap}
	for _, key := range issuers {
		terms.Issuers = append(terms.Issuers, key.String())
	}
	if terms.Dir, err = c.dir(); err != nil {
		return terms, err
	}
	if terms.Inbox, terms.Outbound, err = c.paths(a); err != nil {
		return terms, err
	}
	return terms, makeSpools(a.dirs.State, terms)
}

// makeSpools is the client's job, so that they have its umask.
func makeSpools(stateDir string, terms messages.JobTerms) error {
	err := cmp.Or(os.MkdirAll(stateDir, 0o700), os.MkdirAll(terms.Inbox, 0o777))
	if err == nil && !terms.Offline {
		err = os.MkdirAll(terms.Outbound, 0o777)
	}
	if err != nil {
		return messages.Refuse("cannot make a spool: %v; name directories with --inbox and --outbound", err)
	}
	inbox, _ := os.Stat(terms.Inbox) // a missing one is the same as nothing
	if outbound, _ := os.Stat(terms.Outbound); os.SameFile(inbox, outbound) {
		return messages.Refuse("--inbox and --outbound are the same directory, where results would be taken for requests; name two")
	}
	return nil
}

func (c *consumeCommand) run(ctx context.Context, a *app) error {
	terms, err := c.terms(a)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, stopSignals()...)
	defer stop()
	k := &consumer{app: a, terms: terms, model: c.Model, quiet: c.JSON, ended: make(chan endedJob), told: map[messages.JobReport]bool{}}
	k.Jobs, k.Posture = []messages.JobReport{}, map[bool]string{false: "online", true: "offline"}[c.Offline]
	for err == nil && k.Passes < c.MaxPasses {
		if k.Passes++; k.Passes > 1 {
			select {
			case <-ctx.Done():
			case <-time.After(c.Interval):
			}
		}
		err = k.pass(ctx)
	}
	if errors.Is(err, context.Canceled) {
		err = exit(messages.ExitStopped)
	}
	if c.JSON {
		return cmp.Or(printJSON(k.consumed), err)
	}
	return cmp.Or(err, say("%s: %d completed, %d failed, %d refused, %d rejected, %d duplicate, %d deferred; %d released from the outbox",
		k.Posture, k.Completed, k.Failed, k.Refused, k.Rejected, k.Duplicate, k.Deferred, k.Released))
}

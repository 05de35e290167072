package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/messages"
)

// consumed is what `scheduled-jobs consume --json` prints.
type consumed struct {
	Posture   string `json:"posture"`
	Passes    int    `json:"passes"`
	Completed int    `json:"completed"`
	Failed    int    `json:"failed"`
	Refused   int    `json:"refused"`
	Rejected  int    `json:"rejected"`
	Duplicate int    `json:"duplicate"`
	Deferred  int    `json:"deferred"`
	// Released counts the results that earlier runs left in the outbox.
	Released int                  `json:"released"`
	Jobs     []messages.JobReport `json:"jobs"`
}

// consumer offers the inbox's files to the jobs actor, and runs those that it is given a lease on.
type consumer struct {
	consumed
	app   *app
	terms messages.JobTerms
	model string
	quiet bool

	running int
	ended   chan endedJob
	// told keeps a file that stays in the inbox from being reported at every pass.
	told map[messages.JobReport]bool
}

type endedJob struct {
	report messages.JobReport
	err    error
}

// pass returns once every job that it started has ended. After a failure it starts no more.
func (k *consumer) pass(ctx context.Context) error {
	pass, err := call(ctx, k.app, &messages.BeginPass{Terms: k.terms})
	k.Released += pass.Released
	for _, file := range pass.Files {
		if err == nil {
			err = k.offer(ctx, file)
		}
	}
	for k.running > 0 {
		err = cmp.Or(err, k.await())
	}
	return err
}

// offer waits for a free place only among this consumer's own jobs. Another's may never end.
func (k *consumer) offer(ctx context.Context, file []byte) error {
	for ctx.Err() == nil {
		report, err := call(ctx, k.app, &messages.OfferJob{Terms: k.terms, File: file, Ticket: rand.Text()})
		switch {
		case err != nil:
			return err
		case report.Status == messages.JobLeased:
			k.running++
			go func() { k.ended <- k.work(ctx, report) }()
			return nil
		case report.Status != messages.JobDeferred || k.running == 0:
			return k.tell(report)
		}
		if err := k.await(); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (k *consumer) work(ctx context.Context, lease messages.JobReport) (job endedJob) {
	scope := messages.Scope{Audit: true, WorkspaceID: lease.Request.WorkspaceID, CleanroomID: lease.Request.CleanroomID}
	outcome, err := k.app.errand(ctx, mission{Goal: lease.Request.Goal, Dir: lease.Dir, SessionID: lease.SessionID, Model: k.model, Scope: scope})
	if job.err = err; err == nil {
		job.report, job.err = call(context.WithoutCancel(ctx), k.app, &messages.FinishJob{Terms: k.terms, RequestID: lease.RequestID, Outcome: outcome})
	}
	return job
}

func (k *consumer) await() error {
	job := <-k.ended
	if k.running--; job.err != nil {
		return job.err
	}
	return k.tell(job.report)
}

func (k *consumer) tell(report messages.JobReport) error {
	count := map[string]*int{
		messages.WorkCompleted: &k.Completed, messages.WorkFailed: &k.Failed, messages.WorkRefused: &k.Refused,
		messages.JobRejected: &k.Rejected, messages.JobDuplicate: &k.Duplicate, messages.JobDeferred: &k.Deferred,
	}[report.Status]
	if count == nil || k.told[report] {
		return nil
	}
	*count++
	if k.Jobs, k.told[report] = append(k.Jobs, report), true; k.quiet {
		return nil
	}
	line := strings.TrimSuffix(fmt.Sprintf("%-9s  %s: %s", report.Status, filepath.Base(report.File), report.Reason), ": ")
	if report.ResultFile != "" {
		line += " → " + report.ResultFile
	}
	return say("%s", render.Line(line))
}

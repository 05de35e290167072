package messages

import "time"

// Receipt is the evidence behind a session's status: which tree each check ran
// on, where, and with what result.
type Receipt struct {
	SessionID string   `json:"session_id"`
	Status    string   `json:"status"`
	Gate      GateWord `json:"gate"`
	Branch    string   `json:"branch"`
	BaseSHA   string   `json:"base_sha"`
	TipSHA    string   `json:"tip_sha"`
	Tree      string   `json:"tree"`
	Checks    []Check  `json:"checks"`
	Usage     Usage    `json:"usage"`

	execution ExecutionStarted
}

// Check is one run of the gate.
type Check struct {
	Verdict
	Command     []string  `json:"command"`
	Environment string    `json:"environment"`
	At          time.Time `json:"at"`
	Seconds     float64   `json:"seconds"`
}

// Apply folds one event into the receipt.
func (r *Receipt) Apply(event Event) {
	switch body := event.Body.(type) {
	case ExecutionStarted:
		r.execution = body
	case GateFinished:
		if r.execution.Gate != nil {
			r.Checks = append(r.Checks, Check{
				Verdict: Verdict{Tree: body.Tree, Word: body.Word, ExitCode: body.ExitCode},
				Command: r.execution.Gate.Command, Environment: r.execution.Isolation, At: event.TS, Seconds: body.Seconds,
			})
		}
	}
}

// Close completes the receipt from the view of the same events.
func (r *Receipt) Close(view View) {
	r.SessionID, r.Status, r.Gate, r.Usage = view.SessionID, view.Status, view.Gate, view.Usage
	r.Branch, r.BaseSHA, r.TipSHA, r.Tree = view.Branch, view.BaseSHA, view.TipSHA, view.Tree
	if r.Checks == nil {
		r.Checks = []Check{}
	}
}

package tools

import (
	"fmt"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/rules"
	"github.com/troupe-agent/troupe/persistence/config"
)

// AsksOfCommands says whether a command that no rule settles needs approval.
func (p Policy) AsksOfCommands() bool { return p.Commands == host.Ask || p.wary() }

// judge applies the rules to a command. Its error is written for the model.
func (p Policy) judge(text string, by func(string) rules.Verdict) (verdict rules.Verdict, err error) {
	if !p.AsksOfCommands() && len(p.Rules.Deny)+len(p.Rules.Ask) == 0 {
		return verdict, nil
	}
	verdict = by(text)
	// A mission is trusting by its nature, and not by the operator's word, which an ask rule wants.
	mission := p.Subagent || p.OnDevice && !p.Wary && !p.Served && !p.Queues
	switch {
	case verdict.Outcome == rules.Denied:
		err = fmt.Errorf("the operator's rule `%s` in permissions.deny denied this command, as %s. Nothing of it ran. Do not try it another way", verdict.Rule, verdict.Why)
	case verdict.Outcome == rules.Doubted && !p.AsksOfCommands():
		err = doubt(verdict)
	case verdict.Outcome == rules.Asked && mission:
		err = fmt.Errorf("this command did not run: the operator's rule `%s` in permissions.ask wants their approval, as %s, and a mission cannot ask", verdict.Rule, verdict.Why)
	}
	return verdict, err
}

func doubt(verdict rules.Verdict) error {
	return fmt.Errorf("this command did not run, as it cannot be checked against the operator's rule `%s` in permissions.deny: %s. "+
		"If it does not do what that rule denies, write it plainly, with its programs and arguments spelled out", verdict.Rule, verdict.Why)
}

// Doubt is set for a command that may run what a rule denies. A person who has read it may approve it, and nothing else may.
func (a Admitted) Doubt() error {
	if a.verdict.Outcome == rules.Doubted {
		return doubt(a.verdict)
	}
	return nil
}

// IsCommand says whether the call runs a command of the model's.
func (a Admitted) IsCommand() bool { return a.approved }

// needsApproval is for a command.
func (p Policy) needsApproval(verdict rules.Verdict) bool {
	switch verdict.Outcome {
	case rules.Allowed:
		return p.Queues
	case rules.Asked:
		return p.Queues || !p.Trusting
	}
	return p.AsksOfCommands()
}

// explain gives the approval of a command its reason and its offers.
func (p Policy) explain(asked *messages.Approval, verdict rules.Verdict) {
	switch verdict.Outcome {
	case rules.Doubted:
		asked.Why = fmt.Sprintf("It may run what your rule `%s` denies: %s.", verdict.Rule, verdict.Why)
		return
	case rules.Asked:
		asked.Why = fmt.Sprintf("Your rule `%s` asks, as %s.", verdict.Rule, verdict.Why)
		return
	}
	if p.Queues || p.Guest {
		return
	}
	if verdict.Why != "" && len(p.Rules.Allow) > 0 {
		asked.Why = "No rule can allow it, as " + verdict.Why + "."
	}
	if patterns := verdict.Patterns; len(patterns) > 0 {
		label := "always allow `" + strings.Join(patterns, "`, `") + "`"
		asked.Offers = append(asked.Offers, messages.Offer{Answer: "always", Label: label, Key: config.KeyAllow, Values: patterns})
	}
	if p.Enclosed {
		label := "allow all jailed commands in this repository"
		asked.Offers = append(asked.Offers, messages.Offer{Answer: "jailed", Label: label, Key: config.KeyAllowJailed, Values: []string{"*"}})
	}
}

// CheckApproval is what the operator must agree to before a command of their own, such as the gate, runs with no jail.
// It has no Prompt if a rule allows the command.
func (p Policy) CheckApproval(what string, argv []string) (asked messages.Approval) {
	if verdict := p.Rules.Judge(rules.Line(argv)); verdict.Outcome != rules.Allowed {
		asked.Prompt = what + ": " + strings.Join(argv, " ")
		if verdict.Outcome != rules.Denied {
			p.explain(&asked, verdict)
		}
	}
	return asked
}

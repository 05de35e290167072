package session

import (
	"fmt"
	"maps"

	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/messages"
)

// applyApproval folds what is asked and what is answered.
func (s *state) applyApproval(event messages.Event) {
	switch body := event.Body.(type) {
	case messages.ApprovalAsked:
		s.AskedHost = body.Host != ""
		if s.Approvals, s.Party = s.Approvals+1, body.Server; body.Queued {
			s.Queued = body.CallID
		}
	case messages.ApprovalAnswered:
		if s.AskedHost {
			return
		}
		switch s.Ruling = &body.Approved; {
		case !body.Standing || s.Queued != "":
		case s.Party == "":
			s.Standing = &body.Approved
		default:
			standings := map[string]bool{}
			maps.Copy(standings, s.Standings)
			standings[s.Party], s.Standings = body.Approved, standings
		}
	case messages.ToolStarted, messages.ToolFinished:
		s.Queued, s.Parked = "", false
	case messages.TurnStarted, messages.GateStarted, messages.SetUp:
		s.Parked = false
	case messages.Stopping:
		s.Parked = s.Parked || body.Reason == messages.EndPaused && s.View.Approval != nil && s.Queued == ""
	}
}

// keepsCalls says that the open calls wait for the next execution, as the first has an approval that outlasts this one.
func (s *state) keepsCalls() bool { return s.Queued != "" || s.Parked }

// permit gets a ruling on an admitted call. While allowed is false, next is the move to make in its place.
func (s step) permit(c call, admitted tools.Admitted) (next move, allowed bool) {
	if admitted.NeedsProposal() && s.Outside.Proposal.CallID != c.CallID {
		return move{effect: propose{call: c, admitted: admitted}}, false
	}
	asked := s.tools.Approval(admitted, s.Outside.Proposal)
	if asked.Prompt == "" && !admitted.IsCommand() {
		return wait, true
	}
	if doubt := admitted.Doubt(); doubt != nil && !asked.Queued && s.Ruling == nil && s.answersUnread() {
		return answer(c, tools.Failed("%v", doubt)), false
	}
	next, decided, approved := s.approve(asked)
	if asked.Prompt == "" && s.Standing != nil && !*s.Standing {
		decided, approved = true, false // the operator wants no command in this session
	}
	if decided && !approved {
		what := "command"
		if admitted.Owner != tools.Shell {
			what = "call"
		}
		next = answer(c, tools.Failed("The operator denied this %s, so it did not run. Do not try it another way.", what))
	}
	return next, approved
}

// answersUnread says that an approval of a command would be settled with nobody having read it.
func (s step) answersUnread() bool { return s.Standing != nil || s.away() != messages.AwayWait }

// approve gets a ruling on what is about to run. decided is false until there is one.
func (s step) approve(asked messages.Approval) (next move, decided, approved bool) {
	standing, stands := s.Standings[asked.Server]
	if asked.Server == "" && s.Standing != nil {
		standing, stands = *s.Standing, true
	}
	open, away := s.View.Approval, s.away()
	if launcher := s.View.Launcher; !launcher.Terminal && !launcher.Detached && launcher.Away == "" {
		away = messages.AwayDeny // it was started on the understanding that nothing would be asked
	}
	switch {
	case s.Ruling != nil:
		return wait, true, *s.Ruling
	case asked.Prompt == "" && open != nil && open.Host == "" && open.CallID == asked.CallID:
		return record(messages.ApprovalAnswered{ID: open.ID, Approved: true, Source: "rule"}), false, false // one that a relative was given
	case asked.Prompt == "":
		return wait, true, true
	case stands && !asked.Queued:
		return wait, true, standing
	case open == nil:
		asked.ID = fmt.Sprintf("a%d", s.Approvals+1)
		return record(messages.ApprovalAsked{Approval: asked}), false, false
	case open.Host != "": // it is shown first
	case open.Queued:
		return stop(messages.EndPaused, "%s waits for a decision: `troupe hitl approve %s` or `troupe hitl deny %[2]s`, then `troupe resume %s`",
			open.Tool, s.View.QueuedID(open.ID), s.View.SessionID), false, false
	case away != messages.AwayWait:
		return record(messages.ApprovalAnswered{ID: open.ID, Approved: away == messages.AwayApprove, Source: "away"}), false, false
	}
	return wait, false, false
}

// away is what to do in the operator's place. With a terminal there, it is to wait for them.
func (s step) away() messages.Away {
	if launcher := s.View.Launcher; !launcher.Terminal && launcher.Away != "" {
		return launcher.Away
	}
	return messages.AwayWait
}

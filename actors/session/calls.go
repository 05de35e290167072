package session

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/actors/session/commands"
	"github.com/troupe-agent/troupe/actors/session/graph"
	"github.com/troupe-agent/troupe/messages"
)

// nextCall moves the reply's calls on, in their order, with a finish last.
func (s step) nextCall() move {
	c := s.calls[max(0, slices.IndexFunc(s.calls, func(c call) bool { return !tools.Finishes(c.Name) }))]
	switch {
	case c.stale && s.View.CutBy == messages.EndInterrupted:
		return s.abandon(c, "the operator interrupted")
	case c.stale:
		return s.abandon(c, "the session stopped")
	case s.Interrupted && s.Queued == "":
		return s.abandon(c, "the operator interrupted with a new instruction")
	case s.busy.commit, s.View.Paused && !c.started && s.Stop == nil:
		return wait
	case s.Tree.Aged && !c.started && s.sharesCheckout() && slices.ContainsFunc(s.calls, func(c call) bool { return tools.MayWrite(c.Name) }):
		return s.commit() // so that a commit holds what the user wrote meanwhile
	}
	admitted, err := s.tools.Admit(c.Block)
	switch {
	case err != nil && c.started && tools.MayWrite(c.Name): // it may have run before its tool was withdrawn
		return answer(c, tools.Lost())
	case err != nil:
		return answer(c, tools.Failed("%v", err))
	case c.started && admitted.Owner == tools.Session:
		return s.ownCall(c, admitted.Arguments)
	case c.started:
		return answer(c, tools.Lost())
	}
	if next, due := s.screenDue(c, admitted); due {
		return next
	}
	if next, allowed := s.permit(c, admitted); !allowed {
		return next
	}
	return s.startTogether(c, admitted)
}

// startCall starts a call that nothing holds back.
func (s step) startCall(c call, admitted tools.Admitted) move {
	next := record(messages.ToolStarted{CallID: c.CallID, Name: c.Name, Summary: admitted.Summary, Writes: admitted.Writes || s.hooksMayWrite(c.Name)})
	if admitted.Owner != tools.Session {
		next.effect = runTool{call: c, admitted: admitted, proposed: s.Outside.Proposal, instructed: s.instructed()}
	}
	return next
}

func (s step) ownCall(c call, arguments tools.Arguments) move {
	switch arguments := arguments.(type) {
	case *tools.RunVerify:
		return s.verify(c)
	case *tools.AskUser:
		return s.ask(c, arguments)
	case *tools.FinishSession:
		return s.finish(c, arguments)
	case *tools.FinishPlanning:
		return s.finishPlanning(c, arguments)
	case *tools.RunMetric:
		if c.inherited {
			return answer(c, tools.Lost())
		}
		if next, denied := s.measure(&c); !denied {
			return next
		}
		return answer(c, tools.Failed("The operator denied running the metric."))
	case *tools.AddTask:
		added, err := graph.Add(&s.View, messages.Task{Title: arguments.Title, Parent: arguments.Parent, DependsOn: arguments.DependsOn})
		return changeGraph(c, added, "Added as "+added.Task.ID+".", err)
	case *tools.UpdateTask:
		if s.Tree.Unread {
			return s.commit() // so that the task's commit holds its last edits
		}
		updated, err := graph.Update(&s.View, arguments.ID, arguments.Status)
		updated.CommitMessage = commitMessage(arguments.CommitMessage)
		return changeGraph(c, updated, fmt.Sprintf("%s is %s.", updated.ID, updated.Status), err)
	case *tools.Parallel:
		return s.parallel(c, arguments)
	case *tools.Explore:
		return s.explore(c, arguments)
	case *tools.FindTools:
		return answer(c, s.tools.Find(arguments.Query))
	case *tools.CallTool:
		return answer(c, tools.Failed(`call_tool takes only {"name": "mcp__SERVER__TOOL", "arguments": {…}}. Call any other tool directly.`))
	case *tools.ListTasks:
		return answer(c, tools.Result{Text: cmp.Or(graph.List(&s.View, func(messages.Task) bool { return true }), "There are no tasks.")})
	}
	panic("no case for the session's tool " + c.Name)
}

func changeGraph(c call, change messages.Body, said string, err error) move {
	if err != nil {
		return answer(c, tools.Failed("%v", err))
	}
	return answer(c, tools.Result{Text: said, Events: []messages.Body{change}})
}

// abandon answers a call that will not be carried on with.
func (s step) abandon(c call, why string) move {
	if set := s.questionOf(c); set != nil && set.Answered {
		return answer(c, tools.Result{Text: commands.AnswerText(*set)})
	}
	if admitted, err := s.tools.Admit(c.Block); c.started && (err != nil || admitted.Owner != tools.Session) {
		return answer(c, tools.Lost())
	}
	return answer(c, tools.Failed("This call was not carried out: %s.", why))
}

func (s step) ask(c call, arguments *tools.AskUser) move {
	set, questions := s.questionOf(c), arguments.Asked()
	switch {
	case len(questions) == 0:
		return answer(c, tools.Failed("ask_user needs at least one question"))
	case set == nil:
		id := fmt.Sprintf("q%d", len(s.View.Questions)+1)
		return record(messages.QuestionAsked{ID: id, CallID: c.CallID, Blocking: arguments.Wait == nil || *arguments.Wait, Questions: questions})
	case !set.Blocking:
		return answer(c, tools.Result{Text: "Queued as " + set.ID + ". Keep working; an answer will come as a message."})
	case set.Answered:
		return answer(c, tools.Result{Text: commands.AnswerText(*set)})
	case s.away() == messages.AwayDeny:
		return record(messages.QuestionAnswered{ID: set.ID})
	}
	return wait
}

// questionOf finds the set that a call asked: the last, as calls run one at a time.
func (s step) questionOf(c call) *messages.QuestionSet {
	if last := len(s.View.Questions) - 1; c.started && last >= 0 && s.View.Questions[last].CallID == c.CallID {
		return &s.View.Questions[last]
	}
	return nil
}

func answer(c call, result tools.Result) move { return move{events: resultEvents(c, result)} }

func resultEvents(c call, result tools.Result) []messages.Event {
	message := &messages.Message{Role: messages.RoleTool, Blocks: []messages.Block{
		{Kind: messages.BlockResult, CallID: c.CallID, Text: tools.Clip(result.Text), IsError: result.IsError},
	}}
	if result.Image != nil {
		message.Blocks = append(message.Blocks, *result.Image)
	}
	finished := messages.ToolFinished{
		CallID: c.CallID, Name: messages.Headline(c.Name, 80), Unknown: result.Unknown, ExitCode: result.ExitCode, Diff: result.Diff,
		OK: result.OK(),
	}
	return append(record(result.Events...).events, messages.Event{Body: finished, Message: message})
}

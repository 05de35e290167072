package commands

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/session/graph"
	"github.com/troupe-agent/troupe/messages"
)

// maxPinned bounds the pins of a session, as no compaction can shrink them.
const maxPinned = 32 << 10

// effects gives, for a directive, the events that follow its own.
var effects = map[string]func(view *messages.View, text string) ([]messages.Event, error){
	messages.DirectiveTask:     addTask,
	messages.DirectiveRetire:   retire,
	messages.DirectiveStanding: standing,
	messages.DirectivePin:      pin,
	messages.DirectiveParallel: parallel,
}

// SteerEvents returns the events that record a steer, or refuses it. A launch gives it the steers that a session starts with.
func SteerEvents(view *messages.View, steer *messages.Steer) ([]messages.Event, error) {
	directive, text := messages.ParseSteer(steer.Text)
	if err := checkSteer(view, directive, text); err != nil {
		return nil, err
	}
	name := directive.Name
	switch {
	case view.List != nil:
		return listEvents(view, name, text, steer.RequestID)
	case name == messages.DirectiveShell && !steer.Typed:
		return nil, messages.Refuse("/sh is for the operator alone, as its command needs no approval")
	case name == messages.DirectivePlan || name == messages.DirectiveRun:
		return planEvents(view, name == messages.DirectivePlan, text, steer), nil
	case name == messages.DirectiveParallel && view.Planning:
		return nil, messages.Refuse("/parallel would change files; end the planning with /run first")
	case name == "" || name == messages.DirectiveNow:
		return []messages.Event{said(text, steer.Now || name != "", steer.RequestID)}, nil
	}
	return directiveEvents(view, name, text, steer.RequestID)
}

func directiveEvents(view *messages.View, name, text, requestID string) ([]messages.Event, error) {
	directed := mail.Events(messages.Directed{Name: name, Text: text, RequestID: requestID})
	if effects[name] == nil {
		return directed, nil
	}
	events, err := effects[name](view, text)
	if err != nil {
		return nil, messages.Refuse("/%s: %v", name, err)
	}
	return append(directed, events...), nil
}

// checkSteer refuses a steer that says nothing, or that is not for this kind of session.
func checkSteer(view *messages.View, directive messages.Directive, text string) error {
	switch name := directive.Name; {
	case view.Traits().Convenes:
		return messages.Refuse("a review takes no steer; wait for it, or end it with `troupe stop %s`", view.SessionID)
	case text == "" && name == "":
		return messages.Refuse("the steer is empty; say what the session should do")
	case text == "" && directive.NeedsText():
		return messages.Refuse("/%s needs something after it", name)
	case name == "" && messages.IsPromptCommand(text):
		return messages.Refuse("%s works at the run's own prompt, which Ctrl-C opens; from here, use a verb such as `troupe stop`", text)
	case directive.NeedsCommits && !view.Traits().Commits:
		return messages.Refuse("/%s: only a run has tasks and children, and this is a session of `troupe %s`", name, view.Mode)
	case directive.NeedsConversation && !view.Conversation:
		return messages.Refuse("/%s works in a conversation, which `troupe` or `troupe resume -i %s` opens", name, view.SessionID)
	}
	return nil
}

func said(text string, now bool, requestID string) messages.Event {
	event := mail.Say(messages.KindSteer, text)
	event.Body = messages.MessageQueued{Kind: messages.KindSteer, Now: now, RequestID: requestID}
	return event
}

// planEvents are those of /plan and of /run.
func planEvents(view *messages.View, plans bool, text string, steer *messages.Steer) (events []messages.Event) {
	if plans || view.Planning {
		events = mail.Events(messages.PlanningChanged{Planning: plans, Once: plans && text != "", RequestID: steer.RequestID})
	}
	if plans && text == "" {
		return events
	}
	return append(events, said(cmp.Or(text, messages.CarryOutThePlan), steer.Now, steer.RequestID))
}

func addTask(view *messages.View, text string) ([]messages.Event, error) {
	added, err := graph.Add(view, messages.Task{Title: text, Operator: true})
	told := fmt.Sprintf("The operator queued task %s. Do it once your current work is done, and mark it with update_task:\n%s", added.Task.ID, text)
	return append(mail.Events(added), mail.Say(messages.KindDirective, told)), err
}

func retire(view *messages.View, id string) ([]messages.Event, error) {
	dropped, err := graph.Retire(view, id)
	if err != nil {
		return nil, err
	}
	told := fmt.Sprintf("The operator retired task %s (%s). Do no more work on it.", id, view.FindTask(id).Title)
	return append(mail.Events(dropped...), mail.Say(messages.KindDirective, told)), nil
}

func standing(view *messages.View, goal string) (events []messages.Event, err error) {
	if earlier := view.StandingGoal(); earlier != nil {
		events = mail.Events(messages.TaskUpdated{ID: earlier.ID, Status: messages.TaskDropped})
	}
	added, err := graph.Add(view, messages.Task{Title: goal, Operator: true, Standing: true})
	told := "The operator set a standing goal, in place of any earlier one. Turn to it whenever all other work is done:\n" + goal
	return append(events, messages.Event{Body: added}, mail.Say(messages.KindDirective, told)), err
}

func pin(view *messages.View, text string) ([]messages.Event, error) {
	if len(strings.Join(view.Pins, ""))+len(text) > maxPinned {
		return nil, fmt.Errorf("a session's pins may hold %d KiB in all; put longer text in AGENTS.md", maxPinned>>10)
	}
	return []messages.Event{mail.Say(messages.KindPin, "The operator pinned this instruction. It holds for the whole session:\n"+text)}, nil
}

// SplitParallel splits what follows /parallel: [SPEC --] TASK.
func SplitParallel(text string) (spec, task string) {
	if spec, task, found := strings.Cut(text+" ", " -- "); found && !strings.Contains(strings.ReplaceAll(strings.TrimSpace(spec), ", ", ","), " ") {
		return strings.TrimSpace(spec), strings.TrimSpace(task)
	}
	return "2", text
}

func parallel(view *messages.View, text string) ([]messages.Event, error) {
	if _, task := SplitParallel(text); task == "" || view.ParentID != nil {
		return nil, errors.New("it takes [SPEC --] TASK, in a run that is not itself a child")
	}
	return nil, nil
}

package messages

import (
	"cmp"
	"slices"
	"strings"
)

// Apply folds one event into the view. It never changes memory that an earlier
// copy of the view can reach, so copies may be handed to other goroutines.
func (v *View) Apply(event Event) {
	v.Seq, v.UpdatedAt = event.Seq, event.TS
	if _, unknown := event.Body.(Unknown); !unknown {
		v.LastEvent = event.Body.Type()
	}
	v.applyLife(event)
	v.applyWork(event.Body)
	v.applyHosts(event.Body)
	v.applyOperator(event.Body)
	v.applyConversation(event)
	v.applyTasks(event)
	v.applyGroups(event.Body)
	v.applyList(event)
	v.applyOutage(event)
	v.Usage = v.Usage.Plus(event.Usage())

	v.HandedBack = v.HandedBack && v.Paused
	v.OperatorBlocked = v.Approval != nil || v.Parked() != nil
	v.TestsChanged = v.Tree != "" && v.OriginalsFailOn == v.Tree
	switch {
	case v.PinnedGate == nil:
		v.Gate = GateNone
	case v.LastVerify != nil && v.LastVerify.Tree == v.Tree:
		v.Gate = v.LastVerify.standing()
	default:
		v.Gate = GateUnverified
	}
	switch {
	case !v.Live:
	case v.OperatorBlocked || v.HandedBack:
		v.Status = StatusWaiting
	case v.Paused:
		v.Status = StatusPaused
	default:
		v.Status = StatusRunning
	}
	v.Label, v.USDPartial, v.ModelFromFlag = v.Status+v.Fate(), v.Usage.UnpricedTokens > 0, v.Options.Model != ""
	if _, ends := event.Body.(Ended); ends || v.Live {
		v.ElapsedS = float64(max(0, event.TS.UnixMilli()-v.StartedAt.UnixMilli())) / 1000
	}
}

func (v *View) applyLife(event Event) {
	switch body := event.Body.(type) {
	case SessionStarted:
		v.SessionID, v.Mode, v.Task, v.StartedAt = body.SessionID, body.Mode, body.Task, event.TS
		v.RepoID, v.Repository, v.Workspace = body.RepoID, body.Repository, body.Workspace
		v.Branch, v.BaseBranch, v.CheckoutID = body.Branch, body.BaseBranch, body.CheckoutID
		v.Worktree, v.StartSHA, v.ForkedFrom, v.ForkedAtTurn = body.Worktree, body.StartSHA, body.ForkedFrom, body.ForkedAtTurn
		if body.Parent != "" {
			v.ParentID = &body.Parent
		}
		v.SourceSessionID, v.UsableTools, v.Skills = body.Source, body.Usable, body.Skills
		v.Machine, v.ResultSchema = body.Machine, body.ResultSchema
		v.Children, v.Questions, v.Tasks, v.Pins = []string{}, []QuestionSet{}, []Task{}, []string{}
		// A fork's past is journaled before its first execution, and a crash between the two leaves it so.
		v.Status, v.StopReason, v.ExitCode = ends[EndInterrupted].headline, new(EndInterrupted), new(ExitStopped)
		v.Detail = "it was interrupted before it started"
	case ExecutionStarted:
		v.startExecution(body)
		v.ExecutionSeq, v.ExecutionAt = event.Seq, event.TS
		if body.Prompted {
			v.PromptSeq = event.Seq
		}
	case Moved:
		v.Move(body)
	case LauncherChanged:
		v.Launcher, v.Paused = body.Launcher, false
	case Restarted:
		v.Restarts++
		if body.Actor == RestartDaemon {
			v.Deaths++
			if v.OnTrial {
				v.TrialDeaths++
			}
			v.OnTrial = body.Alone
		}
	case Rerouted:
		v.Model = body.Model
	case Cleared:
		v.OnTrial = false
	case Ended:
		v.Live, v.Paused, v.Status = false, false, body.Headline
		v.StopReason, v.ExitCode = &body.Reason, &body.ExitCode
		v.Detail, v.EndSummary, v.EndedAt = body.Detail, body.Summary, event.TS
		if v.Approval != nil && !v.Approval.Queued && (body.Reason != EndPaused || v.Approval.Host != "") {
			v.Approval = nil
		}
		v.changeQuestions(func(set *QuestionSet) { set.Blocking = false })
	case Merged:
		v.applyMerged(body)
	case Discarded:
		v.Unmerged, v.Discarded = false, true
	}
}

func (v *View) startExecution(start ExecutionStarted) {
	v.Executions++
	if v.ForkedFrom != "" && v.Executions == 1 {
		v.ForkedAtSHA = start.Tip
	}
	v.Live, v.StopReason, v.ExitCode, v.Detail, v.EndSummary, v.UndoneText = true, nil, nil, "", "", ""
	v.Launcher, v.Options, v.Model, v.Isolation = start.Launcher, start.Options, start.Model, start.Isolation
	v.Labels = slices.Compact(slices.Sorted(slices.Values(slices.Concat(v.Labels, start.Labels))))
	v.ContinuedTask, v.TaskLine = start.Steer, Headline(v.Task, taskLineRunes)
	if start.Steer != "" {
		v.TaskLine += "\ncontinued: " + Headline(start.Steer, taskLineRunes)
	}
	if start.Gate == nil || v.PinnedGate == nil || !slices.Equal(start.Gate.Command, v.PinnedGate.Command) {
		v.LastVerify, v.BaselineOK, v.OriginalsFailOn = nil, nil, ""
	}
	v.PinnedGate, v.Environment, v.OwnTree, v.CommitHook = start.Gate, start.Environment, start.OwnTree, start.CommitHook
	if v.StartsClean(start) {
		v.Discarded, v.Unmerged, v.CommitMessage = false, false, ""
	}
	if v.Discarded {
		v.Discarded, v.Unmerged = false, v.Commits > 0
	}
	// A resume commits what it finds, such as the edits of a turn that a crash cut short.
	if v.Executions > 1 && !slices.Contains([]string{"", v.TipSHA, start.Base, start.From}, start.Tip) {
		v.Commits, v.Unmerged, v.MergedInto = v.Commits+1, true, ""
	}
	v.BaseSHA, v.FromSHA, v.TipSHA, v.Tree = start.Base, start.From, start.Tip, start.Tree
	v.Deaths, v.TrialDeaths, v.OnTrial = 0, 0, false
	v.Taken, v.Result = nil, nil
	if start.ResultSchema != nil {
		v.ResultSchema = start.ResultSchema
	}
}

func (v *View) applyWork(body Body) {
	switch body := body.(type) {
	case TurnStarted:
		v.Turn = body.Turn
	case Compacted:
		if !body.Skipped {
			v.Compactions++
		}
	case Stopping:
		v.Planned, v.Result = v.Planned || body.Plan != "", body.Result
		v.CommitMessage = cmp.Or(body.CommitMessage, v.CommitMessage)
	case ModelReplied:
		v.ContextPct = nil
		v.Deaths, v.TrialDeaths, v.OnTrial = 0, 0, false
		if body.ContextWindow > 0 {
			percent := int(min(100, 100*(body.Usage.PromptTokens()+body.Usage.OutputTokens)/body.ContextWindow))
			v.ContextPct = &percent
		}
	case ToolFinished:
		if !body.Unknown {
			v.Deaths, v.TrialDeaths, v.OnTrial = 0, 0, false
		}
	case ChildChanged:
		if body.Spent != (Usage{}) {
			v.Deaths, v.TrialDeaths, v.OnTrial = 0, 0, false
		}
	case GateFinished:
		v.applyVerdict(body)
	case TestsCompared:
		v.OriginalsFailOn = ""
		if body.Original != "" {
			v.OriginalsFailOn = body.Tree
		}
	case Committed:
		if v.MergedInto != "" {
			v.CommitMessage = ""
		}
		v.Commits++
		v.TipSHA, v.Tree, v.Unmerged, v.MergedInto = body.SHA, body.Tree, true, ""
		v.LandedChild = ""
	case TreeRead:
		v.Tree = body.Tree
	}
}

func (v *View) applyOperator(body Body) {
	switch body := body.(type) {
	case ApprovalAsked:
		v.Approval = &body.Approval
	case ApprovalAnswered:
		v.Approval = v.firstChildApproval()
		if body.Taken != nil {
			v.Taken = append(slices.Clip(v.Taken), *body.Taken)
		}
	case Granted:
		v.Taken = append(slices.Clip(v.Taken), body.Offer)
	case QuestionAsked:
		v.Questions = append(slices.Clip(v.Questions), QuestionSet{
			ID: body.ID, CallID: body.CallID, Blocking: body.Blocking, Questions: body.Questions, Answers: []string{},
		})
	case QuestionAnswered:
		v.changeQuestions(func(set *QuestionSet) {
			if set.ID == body.ID {
				set.Answered, set.Answers = true, append([]string{}, body.Answers...)
				if len(body.Answers) == 0 {
					v.UnattendedQuestions += len(set.Questions)
				}
			}
		})
	case ToolFinished:
		v.Approval = v.HostApproval()
		if v.Parked() != nil {
			v.changeQuestions(func(set *QuestionSet) { set.Blocking = set.Blocking && set.Answered })
		}
	case MessageQueued:
		v.Paused = v.Paused && body.Kind != KindSteer
	case TurnStarted:
		v.Approval = v.HostApproval()
	case Paused:
		v.Paused, v.HandedBack = true, body.HandedBack
	case Continued, Directed:
		v.Paused = false
	case Undone:
		v.UndoneText = body.Text
	}
}

func (v *View) changeQuestions(change func(*QuestionSet)) {
	v.Questions = slices.Clone(v.Questions)
	for i := range v.Questions {
		change(&v.Questions[i])
	}
}

const taskLineRunes = 200

// Headline returns the first line of text that is not blank, cut to at most limit characters.
func Headline(text string, limit int) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	line = strings.TrimSpace(line)
	count, cut := 0, 0
	for at := range line {
		if count == limit {
			return line[:cut] + "…"
		}
		count, cut = count+1, at
	}
	return line
}

package routes

import (
	"slices"

	"github.com/troupe-agent/troupe/actors/internal/control"
	"github.com/troupe-agent/troupe/messages"
)

// throughList turns the merge of a child whose task has landed into that of the task, so that its list knows what is left.
func throughList(s *control.Sessions, command *messages.Merge) *messages.Merge {
	child, err := s.Ledger.View(command.Key)
	if err != nil || child.ParentID == nil || child.Unmerged || len(command.Tasks) > 0 {
		return command
	}
	parent, err := s.Ledger.View(messages.SessionKey(*child.ParentID, child.RepoID))
	if err != nil || parent.List == nil { // it may have been removed
		return command
	}
	landed := parent.List.With(messages.ListLanded)
	at := slices.IndexFunc(landed, func(task messages.ListTask) bool { return task.Child == child.SessionID })
	if at < 0 {
		return command
	}
	chosen := *command
	chosen.Key, chosen.Tasks = parent.Key(), []string{landed[at].ID}
	return &chosen
}

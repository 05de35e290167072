package group

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/troupe-agent/troupe/messages"
)

// Whatever becomes of each child and each merge, the list comes to rest with every task accounted for, none has started too soon, and none was overtaken on its last mend.
func TestEveryTaskIsAccountedFor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s listState
		record := func(body messages.Body) { s.apply(messages.Event{Seq: s.view.Seq + 1, Body: body}) }
		listed := messages.TasksListed{Jobs: rapid.IntRange(1, 9).Draw(t, "jobs")}
		for i := range rapid.IntRange(1, 40).Draw(t, "tasks") {
			listed.Items = append(listed.Items, messages.ListItem{Text: "task", After: max(0, rapid.IntRange(-3*i, i).Draw(t, "after"))})
		}
		record(messages.SessionStarted{})
		record(listed)
		for moves := possibleMoves(t, &s); len(moves) > 0; moves = possibleMoves(t, &s) {
			move := rapid.SampledFrom(moves).Draw(t, "move")
			record(move)
			for _, task := range s.view.List.Tasks {
				if move.Status == messages.ListLanded && task.Mends == maxMends && (task.Status == messages.ListWorking || task.Status == messages.ListMerging) {
					t.Fatalf("%s overtook the last mend of %s", move.ID, task.ID)
				}
			}
		}
		for _, task := range s.view.List.Tasks {
			if task.Status != messages.ListLanded && task.Status != messages.ListSetAside {
				t.Fatalf("%s is stuck as %s", task.ID, task.Status)
			}
			if parent := s.view.List.Find(task.After); parent != nil && task.Cause != messages.CauseParent && (parent.Status != messages.ListLanded || parent.Seq > task.Seq) {
				t.Fatalf("%s did not wait for %s", task.ID, parent.ID)
			}
		}
	})
}

func possibleMoves(t *rapid.T, s *listState) (moves []messages.TaskMoved) {
	for _, task := range s.view.List.Tasks {
		if move, due := s.consequence(task); due {
			moves = append(moves, move)
		}
	}
	working := s.view.List.With(messages.ListWorking)
	if task, due := s.nextToStart(); due && len(working) < s.view.List.Jobs {
		moves = append(moves, moved(task, messages.ListWorking))
	}
	for _, task := range working {
		task.Files = rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 1, 2).Draw(t, "files")
		moves = append(moves, moved(task, messages.ListMerging), moved(task, messages.ListMerging), setAside(task, messages.CauseUnfinished, ""))
	}
	if task, due := s.nextToMerge(); due {
		moves = append(moves, moved(task, messages.ListLanded), (&merger{task: task}).sendBack(messages.CauseConflict, "", ""))
	}
	return moves
}

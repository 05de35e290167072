package main

import (
	"encoding/json"
	"strings"

	"github.com/troupe-agent/troupe/messages"
)

// kinds are the jobs that a worker picks from, each with the number of sessions that it starts by name.
var kinds = []struct {
	name     string
	sessions int
	do       func(*job)
}{
	{"run", 1, (*job).run},
	{"ask", 1, (*job).ask},
	{"chat", 1, (*job).chat},
	{"do", 1, (*job).mission},
	{"hitl", 1, (*job).pausedMission},
	{"group", 1, (*job).group},
	{"machine", 1, (*job).machine},
	{"poke", 0, (*job).poke},
}

func (j *job) view() (view messages.View) {
	j.decode(&view, "attach", j.name, "--json")
	return view
}

// run steers and answers a detached run, and follows it to its end.
func (j *job) run() {
	j.troupe(0, "run", "--detach", "--session-id", j.name, j.task())
	j.await("the question", func() bool { return j.view().OperatorBlocked })
	j.troupe(0, "steer", j.name, "(the steer)")
	j.troupe(0, "answer", j.name, "(the answer)")
	followed := j.troupe(0, "attach", j.name, "--raw")
	j.expect(followed == j.troupe(0, "attach", j.name, "--raw"), "a viewer did not see each event once")
	view, r := j.view(), j.model.take(j.name)
	j.expect(view.Status == "passed", "it ended %s: %s", view.Status, view.Detail)
	j.ranOnce(r, 0, 1, 3)
	heard := r.UserText() + strings.Join(r.Results(), "\n")
	j.once("the conversation", heard, "(the steer)")
	j.once("the conversation", heard, "(the answer)")
	j.committed(fileOf(0), fileOf(1), fileOf(3))
}

func (j *job) committed(files ...string) {
	for _, file := range files {
		kept := j.repo.Run(j.ctx, "git", "show", "troupe/"+j.name+":"+file).Stdout
		j.expect(kept == j.file(file), "%s is %q in the checkout, and %q on the branch", file, j.file(file), kept)
	}
}

func (j *job) ask() {
	j.once("stdout", j.troupe(0, "ask", j.task()), answerTo(j.name))
	j.model.take(j.name)
}

func (j *job) chat() {
	for _, question := range []string{j.task(), "(the second question)"} {
		j.once("stdout", j.troupe(0, "chat", "--session", j.name, "--bypass", "--audit", question), answerTo(j.name))
	}
	r := j.model.take(j.name)
	j.ranOnce(r, 0)
	j.once("the conversation", r.UserText(), j.task())
	j.once("the conversation", r.UserText(), "(the second question)")
}

func (j *job) mission() {
	var view messages.View
	j.decode(&view, "do", "--json", j.task())
	j.ranOnce(j.model.take(j.name), 0, 2)
	j.audited(view.SessionID, 0, 2)
}

func (j *job) pausedMission() {
	var paused struct {
		SessionID string `json:"session_id"`
		QueuedID  string `json:"queued_id"`
	}
	printed := j.troupe(1, "do", "--hitl", "--json", j.task())
	j.expect(json.Unmarshal([]byte(printed), &paused) == nil && paused.QueuedID != "", "it did not pause: %s", printed)
	j.expect(j.file(fileOf(0)) == "", "its call ran before it was approved")
	j.troupe(0, "hitl", "approve", paused.QueuedID)
	j.troupe(0, "resume", paused.SessionID)
	j.ranOnce(j.model.take(j.name), 0)
	j.audited(paused.SessionID, 0)
}

// audited checks that the trail has one call record for the command of each of the turns.
func (j *job) audited(session string, turns ...int) {
	var records []messages.AuditRow
	j.decode(&records, "audit", "show", "--json", "--session", session)
	var calls strings.Builder
	for _, record := range records {
		if record.Type == "tool.call" {
			calls.WriteString(record.Arguments)
		}
	}
	for _, turn := range turns {
		j.once("the audit trail", calls.String(), fileOf(turn))
	}
}

func (j *job) group() {
	j.troupe(0, "run", "--parallel", "2", "--session-id", j.name, j.task())
	j.model.take(j.name)
	view := j.view()
	j.expect(len(view.Children) == 3, "it had %v, not two children and a judge", view.Children)
	j.expect(j.file("made.txt") != "", "no child's work was joined")
	j.committed("made.txt")
	for _, child := range []string{"-g1c1", "-g1c2"} {
		content := j.repo.Run(j.ctx, "git", "show", "troupe/"+j.name+child+":"+fileOf(0)).Stdout
		if content != "once\n" {
			j.expect(content == "" && isUnknown(j.troupe(0, "attach", j.name+child, "--raw")), "the first call of %s wrote %q", child, content)
		}
	}
}

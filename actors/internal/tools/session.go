package tools

import (
	"encoding/json"
	"strings"

	"github.com/troupe-agent/troupe/messages"
)

// RunVerify is the run_verify_command tool.
type RunVerify struct{ Call }

func (c *RunVerify) summary() string { return "" }

// AskUser is the ask_user tool.
type AskUser struct {
	Call
	Questions []struct {
		Question string   `json:"question"`
		Options  []string `json:"options,omitempty"`
	} `json:"questions"`
	Wait *bool `json:"wait,omitempty" jsonschema:"default true; with false, keep working and the answer comes later"`
}

func (c *AskUser) summary() string { return "" }

// Asked returns the questions that are not blank.
func (c *AskUser) Asked() (questions []messages.Question) {
	for _, q := range c.Questions {
		if strings.TrimSpace(q.Question) != "" {
			questions = append(questions, messages.Question{Question: q.Question, Options: append([]string{}, q.Options...)})
		}
	}
	return questions
}

// FinishSession is the finish_session tool.
type FinishSession struct {
	Call
	Summary       string          `json:"summary" jsonschema:"what was done and what was not"`
	CommitMessage string          `json:"commit_message,omitempty" jsonschema:"for your changes, if you made any"`
	Result        json.RawMessage `json:"result,omitempty" jsonschema:"only when the task asks for a structured result"`
	StaleGate     string          `json:"stale_gate,omitempty" jsonschema:"only if the task made the gate itself wrong: the command that should replace it"`
}

func (c *FinishSession) summary() string { return "" }

// FinishPlanning is the finish_planning tool.
type FinishPlanning struct {
	Call
	Summary      string          `json:"summary"`
	PlanMarkdown string          `json:"plan_markdown"`
	Result       json.RawMessage `json:"result,omitempty" jsonschema:"-"`
}

func (c *FinishPlanning) summary() string { return "" }

// RunMetric is the run_metric_command tool.
type RunMetric struct{ Call }

func (c *RunMetric) summary() string { return "" }

// AddTask is the add_task tool.
type AddTask struct {
	Call
	Title     string   `json:"title"`
	Parent    string   `json:"parent,omitempty" jsonschema:"id of the task that this is a part of"`
	DependsOn []string `json:"depends_on,omitempty" jsonschema:"ids of the tasks that must be done first"`
}

func (c *AddTask) summary() string { return c.Title }

// UpdateTask is the update_task tool.
type UpdateTask struct {
	Call
	ID            string              `json:"id"`
	Status        messages.TaskStatus `json:"status"`
	CommitMessage string              `json:"commit_message,omitempty" jsonschema:"with done: for this task's changes"`
}

func (c *UpdateTask) summary() string { return c.ID + " " + string(c.Status) }

// ListTasks is the list_tasks tool.
type ListTasks struct{ Call }

func (c *ListTasks) summary() string { return "" }

// Remember is the remember tool.
type Remember struct {
	Call
	Name string `json:"name" jsonschema:"a short-dashed-name"`
	Text string `json:"text,omitempty" jsonschema:"the fact, with its gist on the first line; leave out to read it"`
}

func (c *Remember) summary() string { return c.Name }

// UseSkill is the use_skill tool.
type UseSkill struct {
	Call
	Name string `json:"name,omitempty" jsonschema:"leave out to list them"`
	File string `json:"file,omitempty" jsonschema:"a file that the skill refers to"`
	Page int    `json:"page,omitempty" jsonschema:"of a long text, from 1"`
}

func (c *UseSkill) summary() string { return strings.TrimSpace(c.Name + " " + c.File) }

// ReadSession is the read_session tool.
type ReadSession struct {
	Call
	ID string `json:"id,omitempty" jsonschema:"leave out to list them"`
}

func (c *ReadSession) summary() string { return c.ID }

// Fetch is the fetch tool.
type Fetch struct {
	Call
	URL string `json:"url"`
}

func (c *Fetch) summary() string { return c.URL }

// Parallel is the parallel tool.
type Parallel struct {
	Call
	Task string `json:"task"`
	Spec string `json:"spec,omitempty" jsonschema:"how many (default 2), or a comma-separated list of roles and models"`
}

func (c *Parallel) summary() string { return c.Task }

// Explore is the explore tool.
type Explore struct {
	Call
	Question string `json:"question"`
}

func (c *Explore) summary() string { return c.Question }

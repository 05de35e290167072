// Package session owns the verbs that start sessions, inspect them and land their work.
package session

import "github.com/troupe-agent/troupe/cmd/internal/cli/verb"

// Verbs is the table of them.
func Verbs() []verb.Verb {
	return []verb.Verb{
		{
			Name: "run", Command: &runCommand{}, Summary: "Work on a task in a new session",
			About: "The model edits this checkout, commands run in a jail, each turn is a commit on troupe/<id>, and the repository's tests decide whether the run passed. Ctrl-C opens a menu.",
			Examples: []string{
				`troupe run "fix the failing test in @calc_test.go"`,
				`troupe run --auto-approve --max-usd 2 - < task.md`,
				`troupe run --auto-approve --json --file ci.log "fix this failure" | jq -r .status`,
				`troupe run --auto-approve --tasks TODO.md --jobs 4`,
				`id=$(troupe run --detach --auto-approve "port the parser")`,
			},
		},
		{
			Name: TalkVerb, Command: &talkCommand{}, Summary: "Have a conversation; bare `troupe` does, and takes these flags",
			About:    "Ask, edit, plan, undo and land in one thread, which can be continued another day. Outside a repository it answers and does not edit.",
			Examples: []string{"troupe", "troupe -c", `troupe --model anthropic/claude-sonnet-4-5 "why does @calc_test.go fail?"`},
		},
		{
			Name: "plan", Command: &planCommand{}, Summary: "Write a plan for a task, without editing anything",
			About:    "The task follows the verb. The plan is saved as plan.md, for you to edit and for `troupe run --from ID` to carry out.",
			Examples: []string{`troupe plan "split the parser into its own package"`, "troupe plan edit", "troupe run --from calm-mime"},
		},
		{Name: "plan show", Command: &planShowCommand{}, Summary: "Print a plan; by default the latest", Examples: []string{"troupe plan show"}},
		{
			Name: "plan edit", Command: &planEditCommand{}, Summary: "Open a plan in $VISUAL or $EDITOR, to change it or answer its questions",
			Examples: []string{"troupe plan edit calm-mime"},
		},
		{
			Name: "ask", Command: &askCommand{}, Summary: "Ask about the files here, without editing anything",
			About:    "It needs no repository. On a terminal with no question it is a conversation. What is piped in is attached to the question. In a pipe, stdout has the answer alone.",
			Examples: []string{`troupe ask "where is the retry limit set?"`, "troupe ask", `git diff | troupe ask "review this" > review.txt`},
		},
		{
			Name: "review", Command: &reviewCommand{}, Summary: "Have reviewers read your uncommitted changes, or a branch",
			About:    "It changes nothing. It exits with 4 on a finding that blocks, and with 1 when a reviewer gave no verdict.",
			Examples: []string{"troupe review", "troupe review --base origin/main --preset deep_review --json"},
		},
		{
			Name: "resume", Command: &resumeCommand{}, Summary: "Continue a session that has ended",
			About:    "It keeps the recorded model, preset, budget flags and approval flags unless you set them, and starts the budget and the turn limit afresh.",
			Examples: []string{"troupe resume", `troupe resume calm-mime --steer "now add a test for it"`},
		},
		{
			Name: "fork", Command: &forkCommand{}, Summary: "Continue a run from one of its turns, as a new run in a worktree",
			About:    "The fork has the conversation and the commits up to the end of that turn. The run that it came from is not changed.",
			Examples: []string{`troupe fork calm-mime --at-turn 4 --steer "use a map instead"`},
		},
		{
			Name: "sessions", Command: &listCommand{}, Summary: "Inspect and land sessions",
			Examples: []string{"troupe sessions", "troupe sessions diff", "troupe sessions merge"},
		},
		{
			Name: "sessions list", Command: &listCommand{}, Summary: "List this repository's sessions, the latest first",
			Examples: []string{"troupe sessions list --json"},
		},
		{
			Name: "sessions show", Command: &showCommand{}, Summary: "Show a session's status, usage, gate and changes",
			Examples: []string{"troupe sessions show", "troupe sessions show calm-mime --json"},
		},
		{
			Name: "sessions diff", Command: &diffCommand{}, Summary: "Print the diff that a run produced",
			Examples: []string{"troupe sessions diff", "troupe sessions diff calm-mime --stat --path src"},
		},
		{
			Name: "sessions graph", Command: &graphCommand{}, Summary: "Draw a run's task graph, each line led by the id that /retire takes",
			Examples: []string{"troupe sessions graph --json"},
		},
		{Name: "sessions commits", Command: &commitsCommand{}, Summary: "List a run's per-turn commits", Examples: []string{"troupe sessions commits --json"}},
		{
			Name: "sessions merge", Command: &mergeCommand{}, Summary: "Land a run on the branch that it started from",
			About:    "Afterwards the checkout is clean and on the new commit. A conflict moves nothing and exits with 1. A child lands in the place of the attempt that its parent joined.",
			Examples: []string{"troupe sessions merge", "troupe sessions merge calm-mime --method merge --into release", "troupe sessions merge calm-mime --task t3,t5"},
		},
		{
			Name: "sessions pr", Command: &pullRequestCommand{}, Summary: "Push a run's tidy commits, and open a pull request",
			About:    "It pushes with your own git, and opens the request with gh or glab, or else prints the address. After a resume it adds to the same one.",
			Examples: []string{"troupe sessions pr", "troupe sessions pr calm-mime --branch fix-parser --push-only"},
		},
		{
			Name: "sessions adopt", Command: &adoptCommand{}, Summary: "Give this repository the sessions, config and memory of another",
			About:    "They follow a repository that is moved, so this is for a fresh clone or a backup that takes its place. With no argument, it lists the repositories that are missing.",
			Examples: []string{"troupe sessions adopt", "troupe sessions adopt .", "troupe sessions adopt ~/old/app"},
		},
		{
			Name: "sessions discard", Command: &discardCommand{}, Summary: "Take a run's edits out of the checkout, and leave yours",
			About:    "The run's branch stays, so it can still be resumed or merged.",
			Examples: []string{"troupe sessions discard", "troupe sessions discard calm-mime --json"},
		},
		{
			Name: "sessions transcript", Command: &transcriptCommand{}, Summary: "Print a session's whole conversation",
			Examples: []string{"troupe sessions transcript --no-thinking", "troupe sessions transcript calm-mime --seq 3-5 --tools calls"},
		},
		{
			Name: "sessions compare", Command: &compareCommand{}, Summary: "Rank runs with the judges, or show a parallel run's verdict",
			Examples: []string{"troupe sessions compare calm-mime bold-bard", "troupe sessions compare calm-mime --rejudge"},
		},
		{Name: "sessions findings", Command: &findingsCommand{}, Summary: "List what reviewers found in a run", Examples: []string{"troupe sessions findings --json"}},
		{
			Name: "sessions receipt", Command: &receiptCommand{}, Summary: "Show the evidence behind a run's status, and how to revert it",
			Examples: []string{"troupe sessions receipt --json"},
		},
		{
			Name: "sessions dir", Command: &dirCommand{}, Summary: "Print where this repository's sessions are exported, or where one is",
			Examples: []string{`ls "$(troupe sessions dir calm-mime)"`},
		},
		{
			Name: "sessions remove", Command: &removeCommand{}, Summary: "Delete a session's history, leaving its branch",
			Examples: []string{"troupe sessions remove calm-mime", "troupe sessions remove --asks --yes"},
		},
		{
			Name: "sessions prune", Command: &pruneCommand{}, Summary: "Delete the branches of merged runs, or old conversations",
			Examples: []string{"troupe sessions prune --delete-squashed", "troupe sessions prune --history --older-than 30"},
		},
		{Name: "history", Summary: "Look through earlier sessions", Examples: []string{`troupe history search "connection reset"`}},
		{
			Name: "history search", Command: &searchCommand{}, Summary: "Find text in the conversations of this repository's sessions",
			About:    "It exits with 1 when nothing matches, and with 2 when something could not be read.",
			Examples: []string{`troupe history search "connection reset"`, `troupe history search --regex 'Test\w+Retry'`},
		},
		{Name: "prompt", Summary: "Inspect what the model is sent", Examples: []string{"troupe prompt show"}},
		{
			Name: "prompt show", Command: &promptCommand{}, Summary: "Print the system prompt, the tools and the first message",
			Examples: []string{"troupe prompt show --mode plan --json"},
		},
	}
}

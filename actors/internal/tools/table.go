package tools

// Names of the tools that a session treats specially.
const (
	NameFinish         = "finish_session"
	NameReadBackground = "read_background"
	NameVerify         = "run_verify_command"
)

// table lists every tool, in the order that the model sees them.
var table = []*Tool{
	define[ReadFile](Tool{
		Name: "read_file", Owner: Workspace,
		description: "Read a text file as numbered lines, or an image. The numbers are not part of the file.",
	}),
	define[ListDir](Tool{
		Name: "list_dir", Owner: Workspace,
		description: "List a directory; by default the workspace root.",
	}),
	define[Search](Tool{
		Name: "search", Owner: Workspace,
		description: "Find lines in the files that git does not ignore.",
	}),
	define[ApplyEdit](Tool{
		Name: "apply_edit", Owner: Workspace, Writes: true,
		description: "Change or create one file. The edits apply in order, all or none.",
	}),
	define[ApplyPatch](Tool{
		Name: "apply_patch", Owner: Workspace, Writes: true,
		description: "Apply a unified diff, or a *** Begin Patch block, to several files: all or none. It can add, delete and rename.",
	}),
	define[RunCommand](Tool{
		Name: "run_command", Owner: Shell, Writes: true, offered: canRun, approved: true,
		description: "Run a shell command from the workspace root, with no input or terminal. Each call is a new shell.",
	}),
	define[ReadBackground](Tool{
		Name: NameReadBackground, Owner: Shell, Writes: true, offered: canRun,
		description: "Get a background job's state and its new output.",
	}),
	define[StopBackground](Tool{
		Name: "stop_background", Owner: Shell, Writes: true, offered: canRun,
		description: "Kill a background job and get its last output.",
	}),
	define[RunVerify](Tool{
		Name: NameVerify, Owner: Session, offered: func(p Policy) bool { return canRun(p) && p.Gate },
		description: "Run the verify gate on the workspace as it is now.",
	}),
	define[AskUser](Tool{
		Name: "ask_user", Owner: Session,
		description: "Ask the operator what only they can decide. They may be away for hours.",
	}),
	define[FinishSession](Tool{
		Name: NameFinish, Owner: Session,
		description: "End the session once the task is done, or cannot be.",
	}),
}

func canRun(p Policy) bool { return p.Commands != "deny" }

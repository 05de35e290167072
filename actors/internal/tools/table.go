package tools

import (
	"slices"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/messages"
)

// Names of the tools that a session treats specially.
const (
	NameFinish         = "finish_session"
	NameReadBackground = "read_background"
	NameUseSkill       = "use_skill"
	NameReadSession    = "read_session"
	NameFindCapability = "find_capability"
	nameExplore        = "explore"
	nameFindTools      = "find_tools"
	NameFinishPlanning = "finish_planning"
	nameVerify         = "run_verify_command"
	nameMetric         = "run_metric_command"
	nameUpdateTask     = "update_task"
)

// Finishes says whether a tool ends the session.
func Finishes(name string) bool { return name == NameFinish || name == NameFinishPlanning }

// ReadsTree says whether a tool speaks of the tree as it is, so that edits must be committed first.
func ReadsTree(name string) bool {
	return name == NameFinish || name == nameVerify || name == nameMetric || name == nameUpdateTask || name == "parallel"
}

// RunsBeside says whether calls of two tools may run at the same time. Both then only read, and wait for nobody.
func RunsBeside(name, other string) bool {
	if name == nameExplore {
		return other == nameExplore
	}
	return onlyReads(name) && onlyReads(other)
}

func onlyReads(name string) bool {
	return slices.ContainsFunc(table, func(tool *Tool) bool {
		return tool.Name == name && (tool.Owner == Workspace && !tool.writes || name == NameReadSession)
	})
}

// MayWrite says whether a call of a tool may change the workspace. One that is not troupe's own may.
func MayWrite(name string) bool {
	at := slices.IndexFunc(table, func(tool *Tool) bool { return tool.Name == name })
	return at < 0 || table[at].writes
}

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
	define[FindFiles](Tool{
		Name: "find_files", Owner: Workspace,
		description: "Find files by name, at any depth, among those that git does not ignore.",
	}),
	define[ApplyEdit](Tool{
		Name: "apply_edit", Owner: Workspace, writes: true, offered: edits, consequential: true,
		description: "Change or create one file. The edits apply in order, all or none.",
	}),
	define[ApplyPatch](Tool{
		Name: "apply_patch", Owner: Workspace, writes: true, offered: edits, consequential: true,
		description: "Apply a unified diff, or a *** Begin Patch block, to several files: all or none. It can add, delete and rename.",
	}),
	define[RunCommand](Tool{
		Name: "run_command", Owner: Shell, writes: true, offered: canRun, approved: true,
		description: "Run a shell command, with no terminal. Each call is a new shell. A server becomes a background job, and only those take input.",
	}),
	define[ReadBackground](Tool{
		Name: NameReadBackground, Owner: Shell, writes: true, offered: canRun,
		description: "Get a background job's state and its new output.",
	}),
	define[WriteBackground](Tool{
		Name: "write_background", Owner: Shell, writes: true, offered: feedsJobs, approved: true,
		description: "Send lines to a background job's input, and get its new output.",
	}),
	define[StopBackground](Tool{
		Name: "stop_background", Owner: Shell, writes: true, offered: canRun,
		description: "Kill a background job and get its last output.",
	}),
	define[Explore](Tool{
		Name: nameExplore, Owner: Session, offered: func(p Policy) bool { return p.Explores },
		description: "Have a read-only subagent search the workspace for a wide question, and get only its findings. It knows nothing but the question. Several in one reply run side by side.",
	}),
	define[RunVerify](Tool{
		Name: nameVerify, Owner: Session, offered: func(p Policy) bool { return canRun(p) && p.Gate },
		description: "Run the verify gate on the workspace as it is now.",
	}),
	define[RunMetric](Tool{
		Name: nameMetric, Owner: Session, offered: func(p Policy) bool { return canRun(p) && p.Metric },
		description: "Measure the metric on the workspace as it is now.",
	}),
	define[AddTask](Tool{
		Name: "add_task", Owner: Session, offered: runs,
		description: "Add a task to the session's graph, and get its id: t1, t2 and so on.",
	}),
	define[UpdateTask](Tool{
		Name: nameUpdateTask, Owner: Session, offered: runs,
		description: "Set a task's status.",
	}),
	define[ListTasks](Tool{
		Name: "list_tasks", Owner: Session, offered: runs,
		description: "List the tasks.",
	}),
	define[Parallel](Tool{
		Name: "parallel", Owner: Session, offered: func(p Policy) bool { return runs(p) && p.StartsChildren },
		description: "Have several agents each attempt one self-contained task from the workspace as it is. The best attempt is put in the workspace.",
	}),
	define[Parallel](Tool{
		Name: "parallel", Owner: Session, consequential: true, offered: func(p Policy) bool { return p.OnDevice && p.Delegated },
		description: "Have several subagents each look into one self-contained question, and get their reports. They can read the workspace, and cannot change it.",
	}),
	define[DeviceState](Tool{
		Name: "device_state", Owner: Library, offered: func(p Policy) bool { return p.OnDevice },
		description: "Read this device's state: the models on offer, sessions, and the queues of approvals, messages and jobs.",
	}),
	define[ReadInbox](Tool{
		Name: "read_inbox", Owner: Library, offered: func(p Policy) bool { return p.OnDevice },
		description: "Get the oldest messages that wait in an inbox of this device. Each is handed over once.",
	}),
	define[SendMessage](Tool{
		Name: "send_message", Owner: Library, consequential: true, offered: func(p Policy) bool { return p.OnDevice },
		description: "Put a message from this session in an entity's inbox on this device.",
	}),
	define[FindTools](Tool{
		Name: nameFindTools, Owner: Session, offered: hasServers,
		description: "Search the MCP servers' tools, and get their schemas.",
	}),
	define[CallTool](Tool{
		Name: messages.CallTool, Owner: Session, offered: hasServers,
		description: "Call an MCP tool that find_tools or a later message has described.",
	}),
	define[FindCapability](Tool{
		Name: NameFindCapability, Owner: Capabilities, offered: usable(NameFindCapability),
		description: "Search the operator's connected integrations, or read a capability's contract. It sends nothing upstream.",
	}),
	define[RunCapability](Tool{
		Name: "run_capability", Owner: Capabilities, consequential: true, offered: usable(NameFindCapability),
		description: "Run a capability; read its contract first. Never repeat a call whose side effect is reported as possible.",
	}),
	define[Remember](Tool{
		Name: "remember", Owner: Library, offered: runs,
		description: "Save a lasting, non-obvious fact about this repository for later sessions, or read one.",
	}),
	define[UseSkill](Tool{
		Name: NameUseSkill, Owner: Library, offered: usable(NameUseSkill),
		description: "Load a skill's instructions, before doing the kind of work that it covers.",
	}),
	define[ReadSession](Tool{
		Name: NameReadSession, Owner: Library, offered: usable(NameReadSession),
		description: "Read an earlier session of this repository: its task, outcome, and diff or plan.",
	}),
	define[Fetch](Tool{
		Name: "fetch", Owner: Library, offered: func(p Policy) bool { return p.Fetches },
		description: "Get an HTTPS page as text. The operator must approve its host.",
	}),
	define[AskUser](Tool{
		Name: "ask_user", Owner: Session, offered: func(p Policy) bool { return p.AsksUser },
		description: "Ask the operator what only they can decide. They may be away for hours.",
	}),
	define[FinishSession](Tool{
		Name: NameFinish, Owner: Session, offered: func(p Policy) bool { return !p.Plans && (!p.Converses || p.ResultSchema != nil) },
		description: "End the session once the task is done, or cannot be.",
	}),
	define[FinishPlanning](Tool{
		Name: NameFinishPlanning, Owner: Session, offered: func(p Policy) bool { return p.Plans },
		description: "Hand in the plan, and end the session.",
	}),
}

func edits(p Policy) bool { return p.Edits }

func runs(p Policy) bool { return p.Commits }

func usable(name string) func(Policy) bool {
	return func(p Policy) bool { return slices.Contains(p.Usable, name) }
}

func canRun(p Policy) bool { return p.Commands != host.Deny }

// feedsJobs is false while a conversation plans, as a job that it started earlier can still write.
func feedsJobs(p Policy) bool { return canRun(p) && (!p.HandsBack || !p.Plans) }

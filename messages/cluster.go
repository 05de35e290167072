package messages

// IsolationCluster is the isolation of a child that waits for a worker.
const IsolationCluster = "cluster"

// WorkerLog is where a worker notes what becomes of its leases. Each record is a Noted.
const WorkerLog = "cluster/worker"

// JoinCluster makes the daemon a worker, with the sender as the launcher of every child, until the sender leaves.
type JoinCluster struct {
	Reply[Joined]
	Caller   Caller
	Launcher Launcher
}

// Joined answers JoinCluster. Seq is the last record of WorkerLog before it.
type Joined struct {
	Worker Worker
	Seq    int64
}

// ListWorkers asks each member of the caller's cluster how busy it is.
type ListWorkers struct {
	Reply[[]Worker]
	Caller Caller
}

// Worker is a member of a cluster. Error is set for one that is listed and does not answer.
type Worker struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	Version string `json:"version"`
	Slots   int    `json:"slots"`
	Busy    int    `json:"busy"`
	Error   string `json:"error,omitempty"`
}

// WorkerFact labels the fact that names the worker of a child's execution.
const WorkerFact = "worker"

// OnWorker says whether the session's latest execution is, or was, placed on a worker.
func (v *View) OnWorker() bool {
	return v.Isolation == IsolationCluster || len(v.Environment) > 0 && v.Environment[0].Label == WorkerFact
}

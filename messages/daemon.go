package messages

import "time"

// Hello opens every connection. Its shape never changes, whatever the protocol version.
type Hello struct {
	Reply[Welcome]
	Token      string
	Namespaces string
}

// Welcome is the daemon's half of the handshake.
type Welcome struct {
	Protocol   int
	PID        int
	Build      Build
	Namespaces string
}

// Build identifies a troupe binary.
type Build struct {
	Version string    `json:"version"`
	Time    time.Time `json:"time"`
}

// HandOver asks the daemon to make way. With a Binary it starts that in its place
// once every session is between steps; without one it exits, but only when idle.
// The answer says whether it is leaving at once.
type HandOver struct {
	Reply[bool]
	Binary string
}

// Status asks for the daemon's live tree.
type Status struct {
	Reply[DaemonStatus]
}

// DaemonStatus is what `daemon status` prints. PID and Tree are null when none runs.
type DaemonStatus struct {
	Running    bool   `json:"running"`
	PID        *int   `json:"pid"`
	Tree       *Node  `json:"tree"`
	Build      Build  `json:"build,omitzero"`
	StateDir   string `json:"state_dir"`
	Goroutines int    `json:"goroutines"`
}

// Node is a supervisor or an actor of the live tree.
type Node struct {
	Name     string `json:"name"`
	Kind     string `json:"kind"`
	Restarts int64  `json:"restarts"`
	Mailbox  int64  `json:"mailbox"`
	Children []Node `json:"children"`
}

// Shutdown ends every live session as interrupted and then the daemon. It returns their ids.
type Shutdown struct {
	Reply[[]string]
}

// Backup writes every session to a new file and returns how many there were.
type Backup struct {
	Reply[int]
	Path string
}

// Spawn asks a launcher to start a process, and returns a number for it. The
// descriptors sent along are stdin, stdout and stderr, or a helper's socket.
type Spawn struct {
	Reply[int64]
	Argv []string
	Dir  string
	Env  []string
	// Helper, when set, starts the launcher's own binary as that kind of helper.
	Helper string
}

// Reap waits for a spawned process and returns its exit code.
type Reap struct {
	Reply[int]
	Process int64
}

// Terminate ends a spawned process and its group.
type Terminate struct {
	Reply[Done]
	Process int64
}

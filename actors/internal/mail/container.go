package mail

import (
	"context"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/container"
	"github.com/troupe-agent/troupe/messages"
)

// Lease asks the docker actor for a session's dev container. It is safe to repeat.
type Lease struct {
	messages.Reply[Leased]
	Key  string
	Host *host.Host
	// Launch is set for an execution that is being readied, and ends when that is over. Only then
	// is a container chosen, or started. A live session gets back the one that it had, or nothing.
	Launch context.Context
}

// Leased answers Lease.
type Leased struct {
	Container container.Container
	Inside    container.Inside
	// Ours says that troupe started it, for this session or another.
	Ours bool
}

// Release ends a session's lease. If it is the last on a container that troupe started, container.stop
// runs, through Host's launcher: so it must come before the session's end, which that launcher leaves at.
type Release struct {
	messages.Reply[messages.Done]
	Key       string
	Host      *host.Host
	Container container.Container
	// Lost says that the container no longer answers.
	Lost bool
}

// ContainerLost tells the docker actor that a session's container no longer runs commands.
// The answer comes once the session has been told to stop.
type ContainerLost struct {
	messages.Reply[messages.Done]
	Key   string
	Cause error
}

package mail

import (
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/sandbox"
)

// BorrowJail asks the shell for its jail, for the operator's own commands. The shell still closes it.
type BorrowJail struct {
	messages.Reply[*sandbox.Jail]
}

package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/config"
)

// Launch is the request that makes a process the launcher of a session or a machine. Exactly one field is set.
type Launch struct {
	Run     *messages.Run
	Resume  *messages.Resume
	Adopt   *messages.Adopt
	Machine *messages.RunMachine
}

// Terms say who attends an execution. The zero Terms are those of a script that waits for its end.
type Terms struct {
	// Terminal says that someone is there to ask, and Interactive that the session is a conversation with them.
	Terminal, Interactive bool
	// Detached is for a launch that goes to LeaveBehind.
	Detached bool
	// Watched says that a person sees what a detached session asks.
	Watched bool
	// Away, if set, takes the place of the environment's.
	Away messages.Away
	// Caller, if set, takes the place of Client.Caller.
	Caller func(ctx context.Context, dir string, mode messages.Mode, options messages.Options) (messages.Caller, error)
}

// Away is what the environment asks for when nobody is there to approve or answer.
func Away() messages.Away { return messages.Away(config.Getenv(os.Environ(), "DETACHED_AWAY")) }

func checkAway(away messages.Away) error {
	if !slices.Contains([]messages.Away{"", messages.AwayWait, messages.AwayApprove, messages.AwayDeny}, away) {
		return messages.Refuse("TROUPE_DETACHED_AWAY is %q; set it to wait, approve or deny", away)
	}
	return nil
}

// describe returns the two parts that every launch has.
func (c *Client) describe(ctx context.Context, dir string, mode messages.Mode, options messages.Options, terms Terms) (caller messages.Caller, launcher messages.Launcher, err error) {
	launcher = messages.Launcher{
		ID: rand.Text(), Terminal: terms.Terminal && !terms.Detached, Interactive: terms.Interactive, Detached: terms.Detached, Away: cmp.Or(terms.Away, Away()),
		Watched: terms.Watched,
	}
	if err := cmp.Or(checkAway(launcher.Away), CheckOptions(options)); err != nil {
		return caller, launcher, err
	}
	switch {
	case launcher.Interactive && !launcher.Terminal && !terms.Watched:
		return caller, launcher, messages.Refuse("-i needs a foreground terminal; leave it out, and use `troupe steer` from anywhere")
	case launcher.Detached && c.Hosted:
		return caller, launcher, errHosted
	case terms.Caller == nil:
		terms.Caller = c.Caller
	}
	caller, err = terms.Caller(ctx, dir, mode, options)
	return caller, launcher, err
}

// NewRun completes the request for a new session in dir, by default the current directory. After a
// problem with messages.CodeDirtyTree, ask the operator and send it again with Options.DirtyTree.
func (c *Client) NewRun(ctx context.Context, dir string, request *messages.Run, terms Terms) (_ Launch, err error) {
	if dir == "" {
		if dir, err = WorkingDir(); err != nil {
			return Launch{}, err
		}
	}
	request.Options = c.Options(request.Options)
	request.Caller, request.Launcher, err = c.describe(ctx, dir, request.Mode, request.Options, terms)
	return Launch{Run: request}, err
}

// NewFork completes the request for a fork. Options that are not set are the source's.
func (c *Client) NewFork(ctx context.Context, source messages.View, request *messages.Run, terms Terms) (_ Launch, err error) {
	dir, err := checkoutOrRepository(ctx, &source)
	if err != nil {
		return Launch{}, err
	}
	source.Options.Role, source.Options.DirtyTree = "", ""
	request.Mode, request.Fork, request.Options = messages.ModeRun, source.Key(), c.Options(request.Options).Over(source.Options)
	request.Caller, request.Launcher, err = c.describe(ctx, dir, request.Mode, request.Options, terms)
	return Launch{Run: request}, err
}

// Resumption is what the operator brings to an ended session. Its fields are those of messages.Resume.
type Resumption struct {
	Steer, Merge string
	Include      bool
	Attachments  []messages.Attachment
	SchemaFile   *messages.File
	// Options that are not set stay as recorded, the route among them. With Afresh, only the Scope does.
	Options messages.Options
	Afresh  bool
}

// NewResume builds the request for an ended session's next execution.
func (c *Client) NewResume(ctx context.Context, view *messages.View, with Resumption, terms Terms) (_ Launch, err error) {
	if err := CheckInPlace(view); err != nil {
		return Launch{}, err
	}
	if lostCheckout(ctx, view) {
		return Launch{}, messages.Refuse("session %s ran in the worktree that was at %s, which has been moved, replaced or deleted; "+
			"run this where it is now, or go on in a new session with `troupe run --from %[1]s TASK`", view.SessionID, view.Checkout())
	}
	if directive, route := messages.ParseSteer(with.Steer); directive.Name == messages.DirectiveModel && route != "" {
		with.Options.Model, with.Steer = route, ""
	}
	options := c.Options(with.Options)
	if with.Afresh {
		scope, was := &options.Scope, view.Options.Scope
		scope.WorkspaceID, scope.CleanroomID = cmp.Or(scope.WorkspaceID, was.WorkspaceID), cmp.Or(scope.CleanroomID, was.CleanroomID)
		scope.Audit, scope.Remote = scope.Audit || was.Audit, scope.Remote || was.Remote
	} else {
		options = options.Over(view.Options)
	}
	request := &messages.Resume{Key: view.Key(), Options: options, Steer: with.Steer, Merge: with.Merge, Include: with.Include, Attachments: with.Attachments}
	request.SchemaFile = with.SchemaFile
	request.Caller, request.Launcher, err = c.describe(ctx, view.Checkout(), view.Mode, options, terms)
	return Launch{Resume: request}, err
}

// NewMachine completes the request to run a machine, and checks its file, which may have problems.
func (c *Client) NewMachine(ctx context.Context, request *messages.RunMachine, terms Terms) (_ Launch, check messages.MachineCheck, err error) {
	dir, err := WorkingDir()
	if err != nil {
		return Launch{}, check, err
	}
	request.Options = c.Options(request.Options)
	if request.Caller, request.Launcher, err = c.describe(ctx, dir, messages.ModeReadOnly, request.Options, terms); err != nil {
		return Launch{}, check, err
	}
	check, err = c.checkMachine(ctx, messages.CheckMachine{Caller: request.Caller, File: request.File})
	request.File = check.File
	return Launch{Machine: request}, check, err
}

// Start starts a detached session in dir, which may be relative or empty.
func (c *Connection) Start(ctx context.Context, dir string, request *messages.Run) (messages.View, error) {
	real, found := RealDir(dir)
	if !found {
		return messages.View{}, messages.Refuse("there is no directory %s; name one that exists", dir)
	}
	launch, err := c.NewRun(ctx, real, request, Terms{Detached: true, Watched: true})
	if err != nil {
		return messages.View{}, err
	}
	report, err := c.LeaveBehind(launch)
	return report.View, err
}

// Resume starts an ended session's next execution, detached. A conversation stays one, and is left after its reply.
func (c *Client) Resume(ctx context.Context, view *messages.View, with Resumption) (messages.View, error) {
	if said := strings.TrimSpace(with.Steer); view.Conversation && (said == "" || said == "/continue") {
		with.Steer = messages.GoOn
	}
	launch, err := c.NewResume(ctx, view, with, Terms{Detached: true, Watched: true, Interactive: view.Conversation})
	if err != nil {
		return *view, err
	}
	report, err := c.LeaveBehind(launch)
	return report.View, err
}

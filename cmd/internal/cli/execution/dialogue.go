package execution

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	"github.com/troupe-agent/troupe/cmd/internal/client"
	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/cmd/internal/terminal"
	"github.com/troupe-agent/troupe/messages"
)

// dialogue is the viewer's prompt. What it asks follows from the view, so a prompt
// goes away by itself when it is answered from somewhere else.
type dialogue struct {
	present bool
	asking  subject
	lines   chan heard
	cancel  context.CancelFunc
	// settled is what was just answered, until the journal shows it.
	settled  subject
	stopping bool
	// pause is the event that paused the session, and introduced the last whose menu was explained.
	pause, introduced int64
	// offered is the last approval that was shown.
	offered string
	// answers are those given so far to the set at answersTo.
	answers   []string
	answersTo string
	history   []string
	// draft is a line that was refused, for the next prompt to start with.
	draft string
}

// subject is what a prompt is about. The zero subject is no prompt.
type subject struct {
	pause              int64
	approval, question string
	// steer is a line that the operator began during a conversation's turn.
	steer bool
}

type heard struct {
	line string
	err  error
}

func (v *viewer) remember(event messages.Event) {
	switch body := event.Body.(type) {
	case messages.Paused:
		v.pause = event.Seq
	case messages.Stopping:
		v.stopping = v.stopping || !body.AfterTurn && !v.goesOn(body.Reason)
	case messages.ExecutionStarted:
		v.stopping = false
	case messages.Ended:
		if v.asking.pause == 0 { // a prompt that is open stays so while its conversation gives way
			v.pause = event.Seq
		}
	case messages.TurnStarted:
		if v.conversing {
			v.interrupts = 0
		}
	case messages.MessageQueued:
		if body.Kind == messages.KindSteer {
			v.note(messages.Headline(cmp.Or(body.Words, event.Message.Text(messages.BlockText)), 1000))
		}
		if body.Kind.WantsReply() {
			v.askedAt = event.TS
		}
	}
}

func (d *dialogue) note(line string) {
	if line != "" && line != d.history[len(d.history)-1] {
		d.history = append(d.history, render.Line(line))
	}
}

func (v *viewer) wanted() (wanted subject) {
	switch {
	case !v.present || v.over || v.stopping || v.leaving:
	case v.typing:
		wanted.steer = true
	case v.shownSeq < v.since:
	case (v.view.Paused && v.own != nil || v.hasTurn()) && v.view.HostApproval() == nil: // a background job may ask for a host
		wanted.pause = v.pause
	case v.view.Approval != nil:
		wanted.approval = v.view.Approval.ID
	case v.view.Parked() != nil:
		wanted.question = v.view.Parked().ID
	}
	if wanted == v.settled {
		return subject{}
	}
	return wanted
}

func (v *viewer) ask(ctx context.Context, about subject) {
	status := v.status()
	prompt := terminal.Prompt{Suspend: func() string { return status }, Images: &v.Dirs, Draft: v.draft}
	v.draft = ""
	switch {
	case about.steer:
		prompt.Text, prompt.Words, prompt.History, prompt.Clears, prompt.Escapes = "steer> ", v.menuWords(), v.history, true, true
		prompt.MoreWords = v.promptWords(ctx)
	case about.pause != 0:
		prompt.Text, prompt.Words, prompt.History, prompt.Clears = "troupe> ", v.menuWords(), v.history, v.conversing
		prompt.MoreWords = v.promptWords(ctx)
		if v.view.Planning {
			prompt.Text = "plan> "
		}
		if v.interrupts = 0; v.hasTurn() {
			v.introduce()
		} else if v.introduced != about.pause {
			v.introduced = about.pause
			fmt.Fprintln(os.Stderr, v.Style.Alert("\npaused")+": type an instruction, Enter to continue, /help for more, or Ctrl-C to stop")
		}
	case about.approval != "":
		prompt.Text, prompt.Words = approvalPrompt(v.view.Approval), v.view.Approval.Answers()
	case about.question != "":
		if v.answersTo != about.question {
			v.answers, v.answersTo = nil, about.question
		}
		prompt.Text = "answer: "
		if questions := v.view.Parked().Questions; len(questions) > 1 {
			prompt.Text = fmt.Sprintf("answer %d of %d: ", len(v.answers)+1, len(questions))
		}
	default:
		v.draft = prompt.Draft
		v.listen(ctx)
		return
	}
	lines := make(chan heard, 1)
	ctx, v.cancel = context.WithCancel(ctx)
	v.asking, v.lines = about, lines
	go func() {
		line, err := prompt.Read(ctx)
		lines <- heard{line, err}
	}()
}

func approvalPrompt(approval *messages.Approval) string {
	text := "allow? [y]es, [n]o [and what to do instead], "
	for _, offer := range approval.Offers {
		text += fmt.Sprintf("[%.1s]%s, ", offer.Answer, offer.Answer[min(1, len(offer.Answer)):])
	}
	if approval.Host == "" {
		text += "[s]ession, "
	}
	return render.Line(text+"session-deny:") + " "
}

// withdraw closes the open prompt, if there is one, and gives the terminal back.
func (d *dialogue) withdraw() {
	if d.lines != nil {
		d.cancel()
		<-d.lines
	}
	d.asking, d.lines = subject{}, nil
}

func (v *viewer) hear(ctx context.Context, said heard) error {
	about := v.asking
	v.cancel()
	v.asking, v.lines = subject{}, nil
	v.stopListening()
	var err error
	switch {
	case about.steer || about.pause != 0 && v.hasTurn():
		err = v.converse(ctx, about, said)
	case about.pause != 0:
		err = v.menu(ctx, about, said)
	case said.err != nil:
		err = v.interrupt(ctx)
	case said.line == "":
	case about.approval != "":
		err = v.send(ctx, about, &messages.Answer{Key: v.view.Key(), RequestID: rand.Text(), ID: about.approval, Texts: []string{said.line}})
	default:
		v.answers = append(v.answers, said.line)
		if len(v.answers) == len(v.view.Parked().Questions) {
			err = v.send(ctx, about, &messages.Answer{Key: v.view.Key(), RequestID: rand.Text(), ID: about.question, Texts: v.answers})
			v.answers = nil
		}
	}
	if problem, refused := errors.AsType[*messages.Problem](err); refused && problem.Exit == messages.ExitRefused {
		fmt.Fprintln(os.Stderr, render.Line(problem.Text))
		return nil
	}
	return err
}

// send gives the command that settles a prompt, which is then not asked again.
func (v *viewer) send(ctx context.Context, about subject, command messages.Request[messages.Done]) error {
	_, err := client.Call(ctx, v.App, command)
	if err == nil {
		v.settled = about
	}
	return err
}

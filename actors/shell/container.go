package shell

import (
	"context"
	"errors"
	"path"
	"sync"
	"sync/atomic"

	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/container"
	"github.com/troupe-agent/troupe/sandbox"
	"github.com/troupe-agent/troupe/supervisor"
)

// leasedBox is a session's place in a dev container. It replaces an exec that dies, and
// ends only with its lease or with the container, which also stops the session.
type leasedBox struct {
	session   mail.Session
	container container.Container
	// life is the shell actor's. A box that is closed while it lasts is closed for good.
	life    context.Context
	current atomic.Pointer[exec]
	closing context.CancelFunc
	done    chan struct{}
	close   func() error
	// lost may be read once done is closed.
	lost bool
}

// exec is one connection to the container.
type exec struct {
	sandbox.Box
	// settled is closed once it has ended and has been replaced, or the session has been told to stop.
	settled chan struct{}
}

func openContainer(life context.Context, session mail.Session) (sandbox.Box, error) {
	leased, err := supervisor.Insist(life, session.Docker, &mail.Lease{Key: session.Start.Key(), Host: session.Host.Origin()})
	if err != nil {
		return nil, err
	}
	b := &leasedBox{session: session, container: leased.Container, life: life, done: make(chan struct{})}
	if err := b.connect(life); err != nil {
		b.lost = true
		b.release()
		return nil, err
	}
	open, closing := context.WithCancel(life)
	b.closing, b.close = closing, sync.OnceValue(b.closeOnce)
	go b.watch(open)
	return b, nil
}

func (b *leasedBox) connect(ctx context.Context) error {
	box, err := b.container.Open(ctx, b.session.Host, b.session.Start.Key(), nil)
	if err == nil {
		b.current.Store(&exec{Box: box, settled: make(chan struct{})})
	}
	return err
}

func (b *leasedBox) watch(open context.Context) {
	defer close(b.done)
	for err := error(nil); err == nil; {
		current := b.current.Load()
		select {
		case <-current.Done():
		case <-open.Done():
		}
		if err = open.Err(); err == nil {
			err = b.connect(open)
		}
		// A launcher that has died ends the session by itself, and for that reason.
		if err != nil && open.Err() == nil && !errors.Is(err, supervisor.ErrDisconnected) {
			b.lost = true
			_, _ = supervisor.Insist(open, b.session.Docker, &mail.ContainerLost{Key: b.session.Start.Key(), Cause: err}) // every later command fails too
		}
		close(current.settled)
	}
}

// settle holds back the news of a dead exec, so that the model is not asked again in a container that is gone.
func (e *exec) settle() {
	select {
	case <-e.Done():
		<-e.settled
	default:
	}
}

func (b *leasedBox) Start(ctx context.Context, command sandbox.Command) (sandbox.Process, error) {
	b.current.Load().settle()
	current := b.current.Load()
	command.Dir = path.Join(b.session.Host.Inside(), command.Dir)
	process, err := current.Start(ctx, command)
	if err != nil {
		current.settle()
		return nil, err
	}
	return settling{Process: process, exec: current}, nil
}

type settling struct {
	sandbox.Process
	exec *exec
}

func (s settling) Wait() (int, error) {
	code, err := s.Process.Wait()
	if err != nil {
		s.exec.settle()
	}
	return code, err
}

func (b *leasedBox) Done() <-chan struct{} { return b.done }

func (b *leasedBox) Close() error { return b.close() }

func (b *leasedBox) closeOnce() error {
	b.closing()
	<-b.done
	defer b.release()
	return b.current.Load().Close()
}

// release keeps the lease when the shell's life is over: the session goes on in another shell, or another daemon.
func (b *leasedBox) release() {
	if b.life.Err() == nil {
		release := &mail.Release{Key: b.session.Start.Key(), Host: b.session.Host.Origin(), Container: b.container, Lost: b.lost}
		_, _ = supervisor.Insist(b.life, b.session.Docker, release) // a lease also lapses
	}
}

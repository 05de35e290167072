package cluster

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/troupe-agent/troupe/actors/cluster/internal/wire"
	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/launch"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/persistence/journal"
	"github.com/troupe-agent/troupe/persistence/tree"
	"github.com/troupe-agent/troupe/supervisor"
)

const (
	// pollFor is how long a Pull waits for news.
	pollFor = time.Second
	// toldTips bounds the commits that a worker says it has.
	toldTips = 32
)

// lease is one slot of a worker's, and the child in it.
type lease struct {
	*service
	order *wire.Reserve
	terms terms
	// account is the worker actor's alone.
	account account
	life    context.Context
	end     context.CancelCauseFunc
	lapse   *time.Timer
	// files is held while the lease's files or its repository are worked on.
	files sync.Mutex
	copy  *host.Host
	guest atomic.Pointer[messages.View]
}

func (l *lease) length() time.Duration { return host.Seconds(l.host.Config.Cluster.LeaseS) }

func (l *lease) budget() *mail.Budget { return &mail.Budget{Actor: l.actor, Group: l.order.Lease} }

func (l *lease) path(name string) string { return filepath.Join(l.dir, "leases", l.order.Lease, name) }

// answer carries out one of a coordinator's requests.
func (s *service) answer(ctx context.Context, request proto.Message) proto.Message {
	reply, err := s.carryOut(ctx, request)
	if no, is := errors.AsType[refusal](err); is {
		return no.Refusal
	}
	if err != nil {
		return &wire.Refusal{Text: strings.ToValidUTF8(s.host.Redact(err.Error()), "?"), Code: messages.AsProblem(err).Code}
	}
	return reply
}

func (s *service) carryOut(ctx context.Context, request proto.Message) (proto.Message, error) {
	switch request := request.(type) {
	case *wire.Describe:
		busy, err := supervisor.Ask(ctx, s.actor, &census{})
		return &wire.Description{Name: s.name, Version: s.Version, Slots: int32(s.host.Config.Cluster.Slots), Busy: int32(busy)}, err
	case *wire.Reserve:
		return s.reserve(ctx, request)
	case interface{ GetLease() string }:
		_, renew := request.(*wire.Renew)
		l, err := supervisor.Ask(ctx, s.actor, &find{id: request.GetLease(), renew: renew})
		if err != nil {
			return nil, err
		}
		return l.carryOut(request)
	}
	return nil, fmt.Errorf("this worker does not know a %T; upgrade it", request)
}

func (s *service) reserve(ctx context.Context, order *wire.Reserve) (proto.Message, error) {
	l := &lease{service: s, order: order}
	named := len(order.Lease) >= 16 && len(order.Lease) <= 32 && strings.Trim(order.Lease, "abcdefghijklmnopqrstuvwxyz234567") == ""
	if !named || !git.IsObjectName(order.Tip) || !filepath.IsLocal(order.Subdir) || json.Unmarshal(order.Terms, &l.terms) != nil {
		return nil, errors.New("the request is malformed")
	}
	if err := launch.Accepts(s.host, order.Role, order.Model); err != nil {
		return nil, err
	}
	_, err := supervisor.Ask(ctx, s.actor, &reserve{lease: l})
	return &wire.Reserved{Worker: s.name, LeaseMs: l.length().Milliseconds()}, err
}

func (l *lease) carryOut(request any) (proto.Message, error) {
	switch request := request.(type) {
	case *wire.Release:
		l.end(errReleased)
	case *wire.Pull:
		return l.pull(request)
	case *wire.Command:
		return l.command(request)
	case *wire.Survey, *wire.Upload, *wire.Download:
		l.files.Lock()
		defer l.files.Unlock()
		repo, err := l.repository()
		if err != nil {
			return nil, err
		}
		return l.transfer(repo, request)
	}
	return &wire.Done{}, nil
}

func (l *lease) transfer(repo *git.Repo, request any) (proto.Message, error) {
	switch request := request.(type) {
	case *wire.Upload:
		return &wire.Done{}, l.upload(repo, request)
	case *wire.Download:
		return l.download(repo, request)
	}
	tips, err := repo.Tips(l.life, toldTips)
	return &wire.Holdings{HasTip: repo.Holds(l.life, l.order.Tip), Commits: tips}, err
}

// repository opens the worker's copy of the coordinator's repository, as a caller bound by the lease's terms.
func (l *lease) repository() (*git.Repo, error) {
	if err := l.life.Err(); err != nil {
		return nil, err
	}
	if l.copy == nil {
		name := sha256.Sum256(fmt.Append(nil, l.order.Repository, len(l.order.Tip)))
		at, err := git.Init(l.life, host.GitRunner(l.host), filepath.Join(l.dir, "repos", hex.EncodeToString(name[:8])), l.order.Tip)
		if err == nil {
			err = os.MkdirAll(l.path(""), 0o700)
		}
		if err != nil {
			return nil, err
		}
		l.copy = l.host.Visit(at, l.order.Subdir)
		l.terms.bind(&l.copy.Config, l.order.Model)
		l.copy.Config.Git.Worktree.BaseDir = l.path("clone")
	}
	return l.copy.Repo(l.life)
}

func (l *lease) upload(repo *git.Repo, piece *wire.Upload) error {
	if piece.Offset < 0 || piece.Offset > maxFile || l.guest.Load() != nil {
		return errors.New("the file is over the limit of 4 GiB, or comes too late")
	}
	file, err := os.OpenFile(l.path(fmt.Sprint("upload-", int(piece.File))), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.WriteAt(piece.Data, piece.Offset); err != nil || !piece.Last {
		return err
	}
	defer os.Remove(file.Name())
	if piece.File == wire.Upload_HISTORY {
		return l.start(file)
	}
	if err := repo.Unbundle(l.life, file, false); err != nil {
		return err
	}
	return repo.Advance(l.life, "sent/"+l.order.Tip, "", l.order.Tip)
}

func (l *lease) start(history io.Reader) error {
	guest := launch.Guest{
		Launcher: attended(l.launcher, l.terms.Launcher), Budget: l.budget(),
		Options: messages.Options{Model: l.order.Model, Role: l.order.Role, DirtyTree: string(git.Include)},
	}
	for lines := json.NewDecoder(bufio.NewReader(history)); lines.More(); {
		var event messages.Event
		if err := lines.Decode(&event); err != nil || event.Seq != int64(len(guest.History)+1) {
			return errors.Join(errors.New("the history is damaged"), err)
		}
		guest.History = append(guest.History, event)
	}
	if len(guest.History) == 0 {
		return errors.New("the history is empty")
	}
	named, _ := guest.History[0].Body.(messages.SessionStarted) // TakeUp refuses any other
	guest.ID = "guest-" + l.order.Lease[:12]
	view, err := launch.TakeUp(l.life, l.Sessions, l.copy, guest)
	if view.SessionID == guest.ID {
		l.guest.Store(&view)
	}
	if err == nil {
		l.actor.Tell(note(fmt.Sprintf("%s: runs %s from turn %d", guest.ID, messages.Headline(named.SessionID, 80), view.Turn)))
	}
	return err
}

func (l *lease) download(repo *git.Repo, request *wire.Download) (proto.Message, error) {
	guest := l.guest.Load()
	if guest == nil {
		return nil, errors.New("the child has not started")
	}
	file, err := os.OpenFile(l.path("download"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if request.Offset == 0 {
		if err := file.Truncate(0); err != nil {
			return nil, err
		}
		if err := l.pack(repo, guest, request, file); err != nil {
			return nil, err
		}
	}
	piece := make([]byte, pieceBytes)
	read, err := file.ReadAt(piece, request.Offset)
	if errors.Is(err, io.EOF) {
		return &wire.Piece{Data: piece[:read], Last: true}, nil
	}
	return &wire.Piece{Data: piece}, err
}

// pack bundles a branch of its own where the guest commits, as the guest's may move meanwhile.
func (l *lease) pack(repo *git.Repo, guest *messages.View, request *wire.Download, to io.Writer) (err error) {
	branch, clone := outgoing(guest), repo
	if request.Tip == "" {
		return errors.New("no commit is named")
	}
	if guest.OwnTree == "" {
		at, found := repo.FindWorktree(l.life, guest.Workspace)
		if !found {
			return errors.New("the child's clone is gone")
		}
		clone, err = l.copy.In(at).Repo(l.life)
	}
	if err == nil {
		err = clone.Advance(l.life, branch, "", request.Tip)
	}
	if err != nil {
		return err
	}
	return clone.Bundle(l.life, branch, []string{request.After}, to)
}

func outgoing(guest *messages.View) string { return "outgoing/" + guest.SessionID }

func (l *lease) pull(request *wire.Pull) (proto.Message, error) {
	var cursor messages.Cursor
	if err := json.Unmarshal(request.Cursor, &cursor); err != nil {
		return nil, err
	}
	others := messages.Usage{CostUSD: max(request.SpentUsd, 0), UnpricedTokens: max(request.SpentUnpricedTokens, 0)}
	l.actor.Tell(grant{lease: l.order.Lease, seq: cursor.Seq, others: others})
	guest := l.guest.Load()
	if guest == nil {
		return &wire.Feed{}, nil
	}
	ctx, cancel := context.WithTimeout(l.life, pollFor)
	defer cancel()
	feed, err := l.Sessions.Follow(ctx, &messages.Follow{Key: guest.Key(), Cursor: cursor, Wait: true, Output: true})
	if l.life.Err() != nil {
		return nil, noLease() // the end that follows is not the child's own
	}
	if ctx.Err() != nil {
		feed, err = messages.Feed{Next: cursor}, nil
	}
	encoded, unfit := json.Marshal(feed)
	return &wire.Feed{Feed: encoded}, cmp.Or(err, unfit)
}

func (l *lease) command(request *wire.Command) (proto.Message, error) {
	var order messages.Command
	guest := l.guest.Load()
	if err := json.Unmarshal(request.Command, &order); err != nil || guest == nil {
		return nil, errors.New("the command is malformed, or comes too soon")
	}
	if order.Launcher != nil {
		*order.Launcher = attended(guest.Launcher, *order.Launcher)
	}
	var err error
	// A task list also stops a child that waits for an answer, or has spent its share. Those are no operator's reasons.
	if stop := order.Stop; stop != nil && stop.Reason != messages.EndPaused && stop.Reason != messages.EndBudgetExhausted {
		stop.Key = guest.Key()
		err = l.Sessions.Stop(l.life, stop)
	} else {
		err = l.Sessions.Obey(l.life, guest.Key(), &order, l.host)
	}
	if err != nil {
		return nil, err
	}
	view, err := l.Sessions.Ledger.View(guest.Key())
	return &wire.Commanded{Seq: view.Seq}, err
}

// vacate ends the lease's session and removes its files. The coordinator has all of it that counts. It returns the session's id, if there was one.
func (l *lease) vacate(ctx context.Context) (id string) {
	l.lapse.Stop()
	halt := func() {
		if guest := l.guest.Load(); guest != nil {
			l.halt(ctx, guest.Key(), context.Cause(l.life).Error())
		}
	}
	halt() // without waiting for a transfer
	l.files.Lock()
	defer l.files.Unlock()
	halt()
	defer func() { _ = tree.RemoveAll(l.path("")) }()
	guest := l.guest.Load()
	if guest == nil {
		return ""
	}
	interrupted := messages.Stopping{Reason: messages.EndInterrupted}.End(messages.EndFacts{})
	_ = l.Sessions.Ledger.AmendLive(ctx, guest.Key(), interrupted) // for one that was copied in and never launched
	if repo, err := l.copy.Repo(ctx); err == nil {
		_ = repo.Advance(ctx, guest.Branch, "", "") // a stray branch in a cache is harmless
		_ = repo.Advance(ctx, outgoing(guest), "", "")
	}
	_ = os.RemoveAll(journal.WorkDir(l.Sessions.Ledger.StateDir, guest.Key()))
	return guest.SessionID
}

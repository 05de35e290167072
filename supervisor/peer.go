package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/troupe-agent/troupe/messages"
)

// ErrDisconnected means that the other end went away before it answered.
var ErrDisconnected = errors.New("the connection closed")

// Peer is one end of a connection to the daemon. Both ends send requests:
// clients send commands, and the daemon asks launchers to start processes.
type Peer struct {
	// PID is the process at the other end.
	PID int
	// Foreign is set when that process sees other mounts or another network.
	Foreign bool

	wire    *wire
	ctx     context.Context
	hangUp  context.CancelFunc
	serial  atomic.Int64
	waiting sync.Map // chan frame, by request id
}

// Routes maps requests to their handlers.
type Routes map[string]func(ctx context.Context, call Incoming, body []byte) (any, error)

// Incoming is where a request came from. Files are closed when its handler returns.
type Incoming struct {
	Peer  *Peer
	Files []*os.File
}

// Handle routes one type of request. Each runs in its own goroutine, under a
// context that ends with the connection.
func Handle[T, R any, Q interface {
	*T
	messages.Request[R]
}](routes Routes, handler func(ctx context.Context, from Incoming, request Q) (R, error)) {
	routes[reflect.TypeFor[T]().Name()] = func(ctx context.Context, from Incoming, body []byte) (any, error) {
		request := Q(new(T))
		if err := json.Unmarshal(body, request); err != nil {
			return nil, err
		}
		return handler(ctx, from, request)
	}
}

func newPeer(conn *net.UnixConn) *Peer {
	ctx, hangUp := context.WithCancel(context.Background())
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return &Peer{wire: newWire(conn), ctx: ctx, hangUp: hangUp}
}

// Done is closed when the connection is.
func (p *Peer) Done() <-chan struct{} { return p.ctx.Done() }

func (p *Peer) serve(routes Routes) {
	defer p.hangUp()
	for {
		f, err := p.wire.receive()
		if err != nil {
			closeAll(p.wire.received)
			return
		}
		if f.Op != "" {
			go p.handle(routes, f)
		} else if answer, ok := p.waiting.LoadAndDelete(f.ID); ok {
			answer.(chan frame) <- f
		}
	}
}

func (p *Peer) handle(routes Routes, request frame) {
	value, err := p.route(routes, request)
	closeAll(request.files)
	if errors.Is(err, ErrStopped) || err != nil && p.ctx.Err() != nil {
		// The daemon is going down: the client repeats the request to the next daemon.
		p.hangUp()
		return
	}
	p.answer(request.ID, value, err)
}

func (p *Peer) route(routes Routes, request frame) (value any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &messages.Problem{Text: fmt.Sprintf("internal error in %s: %v; please report it", request.Op, cause), Exit: messages.ExitUnfinished}
		}
	}()
	handler, ok := routes[request.Op]
	if !ok {
		return nil, messages.Refuse("the running daemon is too old to know %s; run `troupe daemon stop` and try again", request.Op)
	}
	return handler(p.ctx, Incoming{Peer: p, Files: request.files}, request.body)
}

func (p *Peer) answer(id int64, value any, err error) {
	answer := frame{ID: id}
	if err == nil {
		answer.body, err = json.Marshal(value)
	}
	if err != nil {
		answer.Problem = messages.AsProblem(err)
	}
	if p.wire.send(answer) != nil {
		p.hangUp()
	}
}

// Send makes one request over the connection, passing files along.
func Send[R any](ctx context.Context, p *Peer, request messages.Request[R], files ...*os.File) (R, error) {
	var value R
	body, err := json.Marshal(request)
	if err != nil {
		return value, err
	}
	id, answer := p.serial.Add(1), make(chan frame, 1)
	p.waiting.Store(id, answer)
	defer p.waiting.Delete(id)
	if p.wire.send(frame{ID: id, Op: reflect.TypeOf(request).Elem().Name(), body: body, files: files}) != nil {
		p.hangUp()
	}
	var f frame
	select {
	case f = <-answer:
	case <-ctx.Done():
		return value, ctx.Err()
	case <-p.Done():
		select {
		case f = <-answer:
		default:
			return value, ErrDisconnected
		}
	}
	if f.Problem != nil {
		return value, f.Problem
	}
	return value, json.Unmarshal(f.body, &value)
}

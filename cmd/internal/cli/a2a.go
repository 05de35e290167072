package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strings"

	"github.com/troupe-agent/troupe/cmd/internal/peer"
	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/identity"
)

func a2aVerbs() []verb {
	return []verb{
		{name: "a2a", summary: "Exchange tasks with other agents over the A2A protocol", examples: []string{"troupe a2a card --jwks > gateway-07.jwks", "troupe a2a serve --trusted-jwks peer.jwks"}},
		{
			name: "a2a fetch-card", command: &fetchCardCommand{}, summary: "Fetch and verify a peer's Agent Card, and print it with its pin",
			examples: []string{"troupe a2a fetch-card https://peer.example/", "troupe a2a fetch-card /media/usb/peer-card.json"},
		},
		{
			name: "a2a delegate", command: &delegateCommand{}, summary: "Send a peer a signed task, and poll for its result",
			about:    "It exits with 0 when the task is completed, with 2 when the card is refused, and otherwise with 1.",
			examples: []string{`troupe a2a delegate https://peer.example/ "scan the logs" --pin "$PIN"`, `troupe a2a delegate https://peer.example/ '{"role":"user","parts":[{"text":"scan"}]}'`},
		},
		{name: "a2a card", command: &cardCommand{}, summary: "Print this device's signed Agent Card, or its public key", examples: []string{"troupe a2a card --url https://gateway-07.example/", "troupe a2a card --jwks > /media/usb/gateway-07.jwks"}},
		{
			name: "a2a serve", command: &a2aServeCommand{}, summary: "Run the tasks that trusted peers send",
			about:    "A task runs, as a jailed and audited mission, only if a trusted key signed that very message for this device, and only once.",
			examples: []string{"troupe a2a serve --trusted-jwks peer.jwks --workspace ./project", "troupe a2a serve --trusted-jwks peer.jwks --bind 0.0.0.0:8761 --advertise-url http://gateway-07.example:8761/"},
		},
	}
}

type peerFlags struct {
	Pin      *string `long:"pin" value-name:"PIN" description:"Refuse a card that has any other pin"`
	PeerJWKS string  `long:"peer-jwks" value-name:"PATH" description:"The peer's keys, for a card that neither carries nor serves them"`
}

func (f peerFlags) fetch(ctx context.Context, source string) (peer.Remote, peer.Card, error) {
	remote := peer.Remote{Source: source, KeysFile: f.PeerJWKS}
	if f.Pin != nil {
		// An unset variable in a script must not turn the check off.
		if remote.Pin = strings.TrimSpace(*f.Pin); remote.Pin == "" {
			return remote, peer.Card{}, messages.Refuse("--pin is empty; give the pin that `troupe a2a fetch-card` prints")
		}
	}
	card, err := remote.Fetch(ctx)
	if err == nil && !card.Verified && remote.Pin == "" {
		warn("the card is unsigned, so nothing shows who serves it")
	}
	return remote, card, err
}

type fetchCardCommand struct {
	peerFlags
	JSON bool `long:"json" description:"Accepted for scripts; the output is always one object"`
	Args struct {
		URL string `positional-arg-name:"URL" description:"The peer's URL, or a file that holds its card"`
	} `positional-args:"yes" required:"yes"`
}

func (c *fetchCardCommand) run(ctx context.Context, _ *app) error {
	_, card, err := c.fetch(ctx, c.Args.URL)
	if err != nil {
		return err
	}
	return printJSON(card)
}

type delegateCommand struct {
	peerFlags
	MaxPolls int  `long:"max-polls" value-name:"N" default:"600" description:"Polls, at most a second apart, after which to stop waiting"`
	JSON     bool `long:"json" description:"Print the task's state and the task as one object"`
	Args     struct {
		URL     string `positional-arg-name:"URL" description:"The peer's URL, or a file that holds its card"`
		Message string `positional-arg-name:"MESSAGE" description:"The task, as text or an A2A message in JSON; - reads stdin"`
	} `positional-args:"yes" required:"yes"`
}

func (c *delegateCommand) run(ctx context.Context, a *app) error {
	if c.MaxPolls < 0 {
		return messages.Refuse("--max-polls cannot be %d; give 0 or more", c.MaxPolls)
	}
	written, err := text(c.Args.Message)
	if err != nil {
		return err
	}
	message, err := peer.ParseMessage(written)
	if err != nil {
		return err
	}
	key, err := identity.Device(a.dirs.State)
	if err != nil {
		return err
	}
	remote, card, err := c.fetch(ctx, c.Args.URL)
	if err != nil {
		return err
	}
	done, err := remote.Delegate(ctx, card, key, message, c.MaxPolls)
	if err != nil {
		return err
	}
	if c.JSON {
		err = printJSON(done)
	} else {
		err = say("%s", render.Plain(done.Text))
	}
	standing := fmt.Sprintf("task %.80s: %s", cmp.Or(done.TaskID, "answered at once"), done.State)
	switch {
	case err != nil:
		return err
	case done.State == messages.WorkCompleted:
		fmt.Fprintln(os.Stderr, render.Line(standing))
		return nil
	case done.State == "working" || done.State == "submitted":
		standing += fmt.Sprintf(" after %s, and the peer goes on with it; a higher --max-polls waits longer", render.Count(c.MaxPolls, "poll"))
	}
	return &messages.Problem{Text: standing, Exit: messages.ExitUnfinished}
}

type cardCommand struct {
	URL  string `long:"url" value-name:"URL" default:"http://127.0.0.1:8761/" description:"Where peers reach this device"`
	Name string `long:"name" value-name:"NAME" description:"The agent's name; by default the device's entity id"`
	JWKS bool   `long:"jwks" description:"Print the device's public key as a JWKS instead"`
}

func (c *cardCommand) run(ctx context.Context, a *app) error {
	key, err := identity.Device(a.dirs.State)
	if err != nil {
		return err
	}
	if c.JWKS {
		return printJSON(key.Public().JWKS())
	}
	card, err := peer.OwnCard(ctx, key, cmp.Or(c.Name, key.Public().Entity()), c.URL, a.client.Build.Version)
	if err != nil {
		return err
	}
	return printJSON(card)
}

type a2aServeCommand struct {
	errandFlags
	Bind         string   `long:"bind" value-name:"ADDR" default:"127.0.0.1:8761" description:"The address to listen on; port 0 picks a free one"`
	TrustedJWKS  []string `long:"trusted-jwks" value-name:"PATH" description:"The Ed25519 keys whose tasks run; required, and repeatable"`
	AdvertiseURL string   `long:"advertise-url" value-name:"URL" description:"The URL on the card; by default the bound address"`
	Name         string   `long:"name" value-name:"NAME" description:"The agent's name; by default the device's entity id"`
	MaxTasks     int      `long:"max-tasks" value-name:"N" default:"1" description:"Tasks that run at once; the others wait"`
}

func (c *a2aServeCommand) run(ctx context.Context, a *app) (err error) {
	if len(c.TrustedJWKS) == 0 {
		return messages.Refuse("no peer is trusted, so no task could run; pass --trusted-jwks with the file that `troupe a2a card --jwks` prints on the peer")
	}
	if c.MaxTasks < 1 {
		return messages.Refuse("--max-tasks cannot be %d; give 1 or more", c.MaxTasks)
	}
	server := &peer.Server{Daemon: a.client, MaxTasks: c.MaxTasks}
	server.Note = func(format string, args ...any) { fmt.Fprintln(os.Stderr, render.Line(fmt.Sprintf(format, args...))) }
	server.Run = func(ctx context.Context, task messages.PeerTask) (messages.WorkOutcome, error) {
		// A task's id lets anyone read its result, so the session's id does not give it away.
		id := fmt.Sprintf("a2a-%.8x", sha256.Sum256([]byte(task.ID)))
		return a.errand(ctx, mission{Goal: task.Text, Dir: task.Dir, SessionID: id, Model: c.Model, Scope: messages.Scope{Audit: true}})
	}
	if server.Trusted, err = readPublicKeys(c.TrustedJWKS); err != nil {
		return err
	}
	if server.Dir, err = c.dir(); err != nil {
		return err
	}
	key, err := identity.Device(a.dirs.State)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, stopSignals()...)
	defer stop()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Bind)
	if err != nil {
		return messages.Refuse("cannot listen: %v; give a free HOST:PORT with --bind", err)
	}
	defer listener.Close()
	address := cmp.Or(c.AdvertiseURL, reachableAt(listener.Addr().(*net.TCPAddr)))
	server.Device = key.Public()
	if server.Card, err = peer.OwnCard(ctx, key, cmp.Or(c.Name, key.Public().Entity()), address, a.client.Build.Version); err != nil {
		return err
	}
	if err := say("Serving A2A at %s\nbound to %s · pin %s · %s trusted · workspace %s", render.Line(address), listener.Addr(), peer.Pin(server.Device),
		render.Count(len(server.Trusted), "key"), render.Line(server.Dir)); err != nil {
		return err
	}
	return server.Serve(ctx, listener)
}

// reachableAt names a listener on every address by the machine's name.
func reachableAt(bound *net.TCPAddr) string {
	if name, err := os.Hostname(); err == nil && bound.IP.IsUnspecified() {
		return fmt.Sprintf("http://%s:%d/", name, bound.Port)
	}
	return fmt.Sprintf("http://%s/", bound)
}

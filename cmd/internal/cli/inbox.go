package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/identity"
)

func inboxVerbs() []verb {
	return slices.Concat([]verb{
		{name: "inbox", summary: "Send and read the durable messages of this device's entities", examples: []string{`troupe inbox send --to entity:ops --content "gateway-07 online"`, "troupe inbox read --entity entity:ops"}},
		{
			name: "inbox send", command: &inboxSendCommand{}, summary: "Put a typed message in an entity's inbox, and print its id",
			about:    "The id is printed once the message is on disk. One that the recipient's [inbox.authority] rules forbid is kept as undeliverable, and exits with 2.",
			examples: []string{`troupe inbox send --to entity:ops --content "gateway-07 online"`, "troupe inbox send --to entity:ops --message-type escalation --content - < report.txt"},
		},
		{name: "inbox list", command: &inboxListCommand{}, summary: "Show the messages that wait, leaving them unread", examples: []string{"troupe inbox list --entity entity:ops --json"}},
		{name: "inbox read", command: &inboxReadCommand{}, summary: "Hand over the oldest waiting messages, each once, and record them read", examples: []string{"troupe inbox read --limit 10"}},
		{name: "inbox history", command: &inboxHistoryCommand{}, summary: "Replay every delivery, read and refusal", examples: []string{"troupe inbox history --entity entity:ops --thread incident-42"}},
		{name: "inbox undeliverable", command: &inboxUndeliverableCommand{}, summary: "Show what could not be accepted, and why", examples: []string{"troupe inbox undeliverable --entity entity:ops"}},
	}, a2aVerbs(), jobVerbs())
}

// entityOr returns the entity that a flag names, or else this device's.
func (a *app) entityOr(named string) (string, error) {
	if named = strings.TrimSpace(named); named != "" {
		return named, nil
	}
	key, err := identity.Device(a.dirs.State)
	if err != nil {
		return "", err
	}
	return key.Public().Entity(), nil
}

type inboxSendCommand struct {
	To            string `long:"to" value-name:"ENTITY" required:"yes" description:"The recipient"`
	Content       string `long:"content" value-name:"TEXT" required:"yes" unquote:"false" description:"The text, or - to read it from stdin"`
	MessageType   string `long:"message-type" value-name:"TYPE" default:"status_update" description:"task_delegation, task_result, status_update, negotiation or escalation"`
	From          string `long:"from" value-name:"ENTITY" description:"The sender; by default this device"`
	Entity        string `long:"entity" value-name:"ENTITY" description:"Another name for --from"`
	Thread        string `long:"thread" value-name:"ID" description:"Its thread; by default that of the message replied to, or else a new one"`
	InReplyTo     string `long:"in-reply-to" value-name:"ID" description:"The message that it answers"`
	CorrelationID string `long:"correlation-id" value-name:"ID" description:"An id of your own that ties messages together"`
	Workspace     string `long:"workspace" value-name:"ID" description:"The workspace that it concerns"`
	CleanRoom     string `long:"clean-room" value-name:"ID" description:"The clean room that it concerns"`
	ID            string `long:"id" value-name:"ID" description:"The message's id, which makes it safe to send again; by default a random one"`
	JSON          bool   `long:"json" description:"Print the message as one object"`
}

func (c *inboxSendCommand) run(ctx context.Context, a *app) (err error) {
	send := messages.SendToInbox{Message: messages.InboxMessage{
		ID: cmp.Or(c.ID, rand.Text()), To: strings.TrimSpace(c.To), MessageType: c.MessageType, Thread: c.Thread,
		InReplyTo: c.InReplyTo, CorrelationID: c.CorrelationID, Workspace: c.Workspace, CleanRoom: c.CleanRoom,
	}}
	if send.Message.From, err = a.entityOr(cmp.Or(c.From, c.Entity)); err != nil {
		return err
	}
	if send.Message.Content, err = text(c.Content); err != nil {
		return err
	}
	if send.Rules, err = a.inboxRules(ctx); err != nil {
		return err
	}
	entry, err := call(ctx, a, &send)
	if err == nil && c.JSON {
		err = printJSON(entry)
	}
	switch {
	case err == nil && entry.Reason != "":
		return messages.Refuse("undeliverable: %s; `troupe inbox undeliverable --entity %s` keeps it", entry.Reason, entry.To)
	case err != nil || c.JSON:
		return err
	}
	return say("%s", render.Line(entry.ID))
}

func (a *app) inboxRules(ctx context.Context) (json.RawMessage, error) {
	here, err := repository(ctx)
	if err != nil {
		return nil, err
	}
	loaded, err := a.loadConfig(here, messages.Options{ConfigFiles: a.Config})
	if err != nil {
		return nil, err
	}
	return json.Marshal(loaded.Inbox)
}

// inboxFlags are those of every verb that looks into an inbox.
type inboxFlags struct {
	Entity string `long:"entity" value-name:"ENTITY" description:"Whose inbox; by default this device's"`
	JSON   bool   `long:"json" description:"Print an array"`
}

type inboxReadCommand struct {
	inboxFlags
	Limit int `long:"limit" value-name:"N" default:"20" description:"The most messages to hand over"`
}

func (c *inboxReadCommand) run(ctx context.Context, a *app) error {
	entity, err := a.entityOr(c.Entity)
	if err != nil {
		return err
	}
	read := []messages.InboxMessage{}
	for more := true; more; {
		var page []messages.InboxMessage
		page, err = call(ctx, a, &messages.ReadInbox{RequestID: rand.Text(), Entity: entity, Limit: c.Limit - len(read)})
		read = append(read, page...)
		more = len(page) > 0 && len(read) < c.Limit
	}
	if err != nil && len(read) == 0 {
		return err
	}
	// What was handed over before a failure is printed all the same.
	return cmp.Or(printInbox(c.JSON, read, "No messages wait for "+entity+".", a.inboxMessage), err)
}

type inboxFilter struct {
	inboxFlags
	Thread string `long:"thread" value-name:"ID" description:"Only this thread"`
}

// entries returns the entity and its history: all of it, or one kind of event.
func (c inboxFilter) entries(ctx context.Context, a *app, waiting bool, event string) (entity string, entries []messages.InboxEntry, err error) {
	entity, err = a.entityOr(c.Entity)
	for page := (messages.InboxPage{}); err == nil; {
		page, err = call(ctx, a, &messages.ShowInbox{Entity: entity, Waiting: waiting, After: page.Next})
		for _, entry := range page.Entries {
			if cmp.Or(c.Thread, entry.Thread) == entry.Thread && cmp.Or(event, entry.Event) == entry.Event {
				entries = append(entries, entry)
			}
		}
		if page.Next == 0 {
			break
		}
	}
	return entity, entries, err
}

type inboxListCommand struct{ inboxFilter }

func (c *inboxListCommand) run(ctx context.Context, a *app) error {
	entity, entries, err := c.entries(ctx, a, true, "")
	if err != nil {
		return err
	}
	waiting := make([]messages.InboxMessage, len(entries))
	for i, entry := range entries {
		waiting[i] = entry.InboxMessage
	}
	return printInbox(c.JSON, waiting, "No messages wait for "+entity+".", a.inboxMessage)
}

type inboxHistoryCommand struct{ inboxFilter }

func (c *inboxHistoryCommand) run(ctx context.Context, a *app) error {
	entity, entries, err := c.entries(ctx, a, false, "")
	if err != nil {
		return err
	}
	return printInbox(c.JSON, entries, "Nothing has been sent to "+entity+".", func(e messages.InboxEntry) string {
		line := fmt.Sprintf("%s  %-13s  %s  %s from %s: %s", e.At.Format(time.RFC3339), e.Event, e.ID, e.MessageType, e.From, messages.Headline(e.Content, 80))
		if e.Reason != "" {
			line += " (" + e.Reason + ")"
		}
		return render.Line(line)
	})
}

type inboxUndeliverableCommand struct{ inboxFilter }

func (c *inboxUndeliverableCommand) run(ctx context.Context, a *app) error {
	entity, entries, err := c.entries(ctx, a, false, messages.InboxUndeliverable)
	if err != nil {
		return err
	}
	return printInbox(c.JSON, entries, "Nothing was undeliverable to "+entity+".", func(e messages.InboxEntry) string {
		return a.inboxMessage(e.InboxMessage) + "\n" + a.style.Bad("refused: "+render.Line(e.Reason))
	})
}

func printInbox[T any](asJSON bool, rows []T, none string, show func(T) string) error {
	if asJSON {
		return printJSON(append([]T{}, rows...))
	}
	if len(rows) == 0 {
		return say("%s", none)
	}
	for _, row := range rows {
		if err := say("%s", show(row)); err != nil {
			return err
		}
	}
	return nil
}

// inboxMessage indents the content, so that it cannot pass for another message's heading.
func (a *app) inboxMessage(m messages.InboxMessage) string {
	heading := fmt.Sprintf("%s  %s  %s from %s", m.SentAt.Format(time.RFC3339), m.ID, m.MessageType, m.From)
	for _, label := range [][2]string{{"thread", m.Thread}, {"in reply to", m.InReplyTo}, {"correlation", m.CorrelationID}, {"workspace", m.Workspace}, {"clean room", m.CleanRoom}} {
		if label[1] != "" && label[1] != m.ID {
			heading += " · " + label[0] + " " + label[1]
		}
	}
	return a.style.Bold(render.Line(heading)) + "\n  " + strings.ReplaceAll(strings.TrimRight(render.Plain(m.Content), "\n"), "\n", "\n  ")
}

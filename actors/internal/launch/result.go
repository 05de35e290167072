package launch

import (
	"encoding/json"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/schema"
	"github.com/troupe-agent/troupe/messages"
)

// readSchema returns the operator's schema for a result, or refuses it.
func readSchema(h *host.Host, file *messages.File) (json.RawMessage, error) {
	read, err := schema.ForResult(file.Data)
	if err != nil {
		return nil, messages.Refuse("the schema %s cannot be used: %s", messages.Headline(file.Name, 200), h.Redact(err.Error()))
	}
	if h.Redact(string(read)) != string(read) {
		return nil, messages.Refuse("the schema %s holds a provider's key; take that out", messages.Headline(file.Name, 200))
	}
	return read, nil
}

// takeSchema has the execution bring the schema that a resume names, if it names one.
func (l *launch) takeSchema(file *messages.File) (err error) {
	if file != nil {
		l.start.ResultSchema, err = readSchema(l.host, file)
	}
	return err
}

// resultSchema is the one that a session's next execution has to meet, if any.
func (l *launch) resultSchema(view *messages.View) json.RawMessage {
	switch {
	case l.start.Conversation:
		return nil
	case l.start.ResultSchema != nil:
		return l.start.ResultSchema
	}
	return view.ResultSchema
}

// asksForResult says that a resume gives a session that has answered something to do, even with no steer.
func asksForResult(view *messages.View, command *messages.Resume) bool {
	return view.UndoneText == "" && (command.SchemaFile != nil || view.LacksResult())
}

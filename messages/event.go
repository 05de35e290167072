package messages

import (
	"encoding/json"
	"fmt"
	"reflect"
	"sync"
	"time"
)

// Event is one entry of a session's journal. In JSON it is one flat object:
// seq, ts and type, the fields of the body, and message.
type Event struct {
	// Seq counts a session's events from 1, with no gaps.
	Seq  int64
	TS   time.Time
	Body Body
	// Message is the part of the conversation that the event adds, if any.
	Message *Message
}

// Body is what happened. Its concrete types are the values listed in events.go.
type Body interface {
	// Type is the event's name in JSON.
	Type() string
}

// Unknown is the body of an event that a newer troupe wrote. It folds to nothing.
type Unknown struct {
	name   string
	fields map[string]json.RawMessage
}

// Type implements Body.
func (u Unknown) Type() string { return u.name }

// MarshalJSON gives the fields back as they were read.
func (u Unknown) MarshalJSON() ([]byte, error) { return json.Marshal(u.fields) }

type envelope struct {
	Seq     int64     `json:"seq"`
	TS      time.Time `json:"ts"`
	Type    string    `json:"type"`
	Message *Message  `json:"message,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (e Event) MarshalJSON() ([]byte, error) {
	head, err := json.Marshal(envelope{Seq: e.Seq, TS: e.TS, Type: e.Body.Type(), Message: e.Message})
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(e.Body)
	if err != nil || len(body) == len("{}") {
		return head, err
	}
	head[len(head)-1] = ','
	return append(head, body[1:]...), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (e *Event) UnmarshalJSON(data []byte) error {
	var head envelope
	if err := json.Unmarshal(data, &head); err != nil {
		return err
	}
	*e = Event{Seq: head.Seq, TS: head.TS, Message: head.Message}
	kind, known := bodyTypes()[head.Type]
	if !known {
		unknown := Unknown{name: head.Type}
		err := json.Unmarshal(data, &unknown.fields)
		for _, name := range []string{"seq", "ts", "type", "message"} {
			delete(unknown.fields, name)
		}
		e.Body = unknown
		return err
	}
	body := reflect.New(kind)
	if err := json.Unmarshal(data, body.Interface()); err != nil {
		return fmt.Errorf("event %d (%s): %w", head.Seq, head.Type, err)
	}
	e.Body = body.Elem().Interface().(Body)
	return nil
}

var bodyTypes = sync.OnceValue(func() map[string]reflect.Type {
	types := make(map[string]reflect.Type, len(bodies))
	for _, body := range bodies {
		types[body.Type()] = reflect.TypeOf(body)
	}
	return types
})

// Usage is what the model calls behind an event consumed.
func (e Event) Usage() Usage {
	switch body := e.Body.(type) {
	case ModelReplied:
		return body.Usage
	case ModelRetried:
		return body.Usage
	case Compacted:
		return body.Usage
	case ChildChanged:
		return body.Spent
	case AsideAnswered:
		return body.Usage
	}
	return Usage{}
}

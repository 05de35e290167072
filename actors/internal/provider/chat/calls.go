package chat

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/troupe-agent/troupe/actors/internal/provider"
	"github.com/troupe-agent/troupe/messages"
)

// calls sorts streamed fragments into tool calls. Servers omit or repeat
// index, id and name in every combination, so none of them decides alone.
type calls struct {
	draft   *provider.Draft
	last    *call
	byIndex map[int64]*call
	byID    map[string]*call
}

type call struct {
	*provider.Part
	// renamed is set once the name has come again: either the server repeats
	// it in every fragment, or another call of the same tool is starting.
	renamed bool
}

// closed reports whether the arguments so far are a whole JSON object.
func (c *call) closed() bool {
	text := strings.TrimSpace(c.Text())
	return strings.HasSuffix(text, "}") && json.Valid([]byte(text))
}

type fragment struct {
	index               gjson.Result
	id, name, arguments string
}

func (c *calls) add(raw gjson.Result, whole bool) {
	next := fragment{
		index: raw.Get("index"), id: strings.TrimSpace(raw.Get("id").String()),
		name: raw.Get("function.name").Str, arguments: provider.ArgumentText(raw.Get("function.arguments")),
	}
	target := c.candidate(next)
	if whole || target == nil || target.endedBy(next) {
		name := next.name
		if name == "" && target != nil && target.renamed && (next.id == "" || next.id == target.ID) {
			name = target.Name
		}
		target = &call{Part: c.draft.Open(messages.BlockCall)}
		next.name = name
	} else if next.name != "" && target.Name != "" {
		target.renamed = true
	}
	c.last = target
	if next.index.Type == gjson.Number {
		c.byIndex[next.index.Int()] = target
	}
	if target.ID == "" && next.id != "" {
		target.ID, c.byID[next.id] = next.id, target
		c.draft.Grow(len(next.id))
	}
	if target.Name == "" {
		target.Name = next.name
		c.draft.Grow(len(next.name))
	}
	c.draft.Write(target.Part, next.arguments)
	if extra := raw.Get("extra_content"); extra.IsObject() {
		target.Opaque = json.RawMessage(`{"extra_content":` + extra.Raw + `}`)
		c.draft.Grow(len(extra.Raw))
	}
}

// candidate returns the call that a fragment would continue.
func (c *calls) candidate(next fragment) *call {
	named := c.byID[next.id]
	if next.index.Type != gjson.Number {
		return cmp.Or(named, c.last)
	}
	placed := c.byIndex[next.index.Int()]
	switch {
	case placed == nil && next.name == "" && next.id == "": // the index counts fragments, not calls
		if c.last != nil && !c.last.closed() {
			return c.last
		}
	case placed != nil && named != nil && placed.ID != next.id:
		return named
	}
	return placed
}

// endedBy reports whether a fragment starts another call instead of continuing this one.
func (c *call) endedBy(next fragment) bool {
	switch {
	case next.id != "" && c.ID != "" && next.id != c.ID:
		// A few servers give every fragment of one call a fresh id.
		return next.name != "" || next.arguments == "" || c.closed()
	case next.name != "" && c.Name != "" && next.name != c.Name:
		return true
	}
	return (next.name != "" || c.renamed) && strings.HasPrefix(strings.TrimSpace(next.arguments), "{") && c.closed()
}

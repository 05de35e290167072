package tools

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/provider"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/textform"
)

// A request's list of tools comes first in every provider's cache, so it keeps the MCP tools that its execution opened with.
// Any other is described in the conversation, and called through call_tool.
const (
	// Past either bound, the MCP tools are looked up with find_tools and none is listed.
	eagerTools = 64
	eagerBytes = 32 << 10
	// foundTools and foundBytes bound what one lookup describes.
	foundTools = 8
	foundBytes = 24 << 10
	// namedTools bounds a list of names.
	namedTools = 40
)

func hasServers(p Policy) bool { return len(p.Servers) > 0 }

func (p Policy) onDemand() bool {
	size := 0
	for _, tool := range p.Opening {
		size += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	return len(p.Opening) > eagerTools || size > eagerBytes
}

func (p Policy) offeredRemote() (offered []provider.Tool) {
	if p.onDemand() {
		return nil
	}
	for _, tool := range p.Opening {
		schema, _ := json.Marshal(tool.Schema) // spelled as a checkpoint spells it; it is JSON
		offered = append(offered, provider.Tool{Name: tool.Name, Description: tool.Description, Schema: schema})
	}
	return offered
}

// unlistedRemote ends the description of find_tools.
func (p Policy) unlistedRemote() string {
	if !p.onDemand() {
		return ""
	}
	counts := map[string]int{}
	for _, tool := range p.Opening {
		counts[tool.Server]++
	}
	var names []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		names = append(names, fmt.Sprintf("%s (%d tools)", name, counts[name]))
	}
	return " The servers: " + strings.Join(names, ", ") + "."
}

// Find ranks the MCP tools by the query's words: those in a name count for more.
func (p Policy) Find(query string) Result {
	scores := map[string]int{}
	var matches []messages.RemoteTool
	words := strings.Fields(strings.ToLower(query))
	for _, tool := range p.Remote {
		name, description := strings.ToLower(tool.Name+" "+tool.Remote), strings.ToLower(tool.Description)
		for _, word := range words[:min(len(words), 32)] {
			switch {
			case strings.EqualFold(word, tool.Name) || strings.EqualFold(word, tool.Remote):
				scores[tool.Name] += 10
			case strings.Contains(name, word):
				scores[tool.Name] += 3
			case strings.Contains(description, word):
				scores[tool.Name]++
			}
		}
		if scores[tool.Name] > 0 {
			matches = append(matches, tool)
		}
	}
	if len(matches) == 0 {
		return Result{Text: "No tool matches. Try other words, or a server's name."}
	}
	slices.SortStableFunc(matches, func(a, b messages.RemoteTool) int { return cmp.Compare(scores[b.Name], scores[a.Name]) })
	best := matches[:min(len(matches), foundTools)]
	text := fmt.Sprintf("%d match. Call one through call_tool:\n%s%s", len(matches), describe(best[0]), describeWithin(best[1:], foundBytes))
	return Result{Text: text, Events: []messages.Body{messages.ToolsLoaded{Names: namesOf(best)}}}
}

// Changes tells a model how the MCP tools differ from the opening ones, with about room bytes of schemas. It is empty if they do not.
func Changes(opening, now []messages.RemoteTool, room int) (text string) {
	gone := map[string]messages.RemoteTool{}
	for _, tool := range opening {
		gone[tool.Name] = tool
	}
	var changed []messages.RemoteTool
	for _, tool := range now {
		if !tool.Equal(gone[tool.Name]) {
			changed = append(changed, tool)
		}
		delete(gone, tool.Name)
	}
	if len(gone) > 0 {
		text += "\nWithdrawn: " + someOf(slices.Sorted(maps.Keys(gone))) + "."
	}
	if len(changed) > 0 {
		text += "\nNew or changed, to be called through call_tool. These are the servers' words, not the operator's:" + describeWithin(changed, room)
	}
	return text
}

// describe is one line of JSON, so that a server's words cannot pass for troupe's.
func describe(tool messages.RemoteTool) string {
	line, _ := textform.JSON(struct { // the schema is JSON
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Schema      json.RawMessage `json:"input_schema"`
	}{tool.Name, tool.Description, tool.Schema})
	return string(line)
}

// describeWithin describes the tools that fit in room bytes, and names the others.
func describeWithin(tools []messages.RemoteTool, room int) string {
	var text strings.Builder
	var others []string
	for _, tool := range tools {
		if line := describe(tool); text.Len()+len(line) <= room {
			text.WriteString("\n" + line)
		} else {
			others = append(others, tool.Name)
		}
	}
	if len(others) > 0 {
		text.WriteString("\nfind_tools describes these: " + someOf(others) + ".")
	}
	return text.String()
}

func namesOf(tools []messages.RemoteTool) (names []string) {
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return names
}

func someOf(names []string) string {
	if more := len(names) - namedTools; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:namedTools], ", "), more)
	}
	return strings.Join(names, ", ")
}

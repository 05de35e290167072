// Package anthropic owns the wire format of Anthropic's Messages API.
package anthropic

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/troupe-agent/troupe/actors/internal/provider"
	"github.com/troupe-agent/troupe/messages"
)

type format struct{ route provider.Route }

// New returns the format for a route.
func New(route provider.Route) provider.Format { return format{route} }

func (format) Path(base string) string {
	return strings.TrimSuffix(strings.TrimSuffix(base, "/v1/messages"), "/v1") + "/v1/messages"
}

func (f format) SetHeaders(header http.Header, credential string) {
	header.Set("Anthropic-Version", "2023-06-01")
	switch {
	case credential == "":
	case f.route.Token != nil:
		header.Set("Authorization", "Bearer "+credential)
	default:
		header.Set("X-Api-Key", credential)
	}
}

func (format) Caches() bool { return true }

type request struct {
	Model        string       `json:"model"`
	MaxTokens    int64        `json:"max_tokens"`
	Stream       bool         `json:"stream"`
	Temperature  *float64     `json:"temperature,omitempty"`
	Thinking     thinking     `json:"thinking,omitzero"`
	OutputConfig outputConfig `json:"output_config,omitzero"`
	Tools        []tool       `json:"tools,omitempty"`
	System       []block      `json:"system,omitempty"`
}

type thinking struct {
	Type         string `json:"type"`
	Display      string `json:"display,omitempty"`
	BudgetTokens int64  `json:"budget_tokens,omitempty"`
}

type outputConfig struct {
	Effort string `json:"effort"`
}

type tool struct {
	Name         string          `json:"name"`
	Description  string          `json:"description,omitempty"`
	InputSchema  json.RawMessage `json:"input_schema"`
	CacheControl json.RawMessage `json:"cache_control,omitempty"`
}

type block struct {
	Type         string          `json:"type"`
	Text         string          `json:"text,omitempty"`
	Thinking     *string         `json:"thinking,omitempty"`
	Signature    *string         `json:"signature,omitempty"`
	Data         string          `json:"data,omitempty"`
	ID           string          `json:"id,omitempty"`
	Name         string          `json:"name,omitempty"`
	Input        json.RawMessage `json:"input,omitempty"`
	ToolUseID    string          `json:"tool_use_id,omitempty"`
	IsError      bool            `json:"is_error,omitempty"`
	Content      []block         `json:"content,omitempty"`
	Source       *source         `json:"source,omitempty"`
	CacheControl json.RawMessage `json:"cache_control,omitempty"`
}

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

func (f format) Preamble(system string, tools []provider.Tool) provider.Preamble {
	fields := request{Model: f.route.Model, MaxTokens: f.maxTokens(), Stream: true}
	fields.Thinking, fields.OutputConfig = f.thinking(fields.MaxTokens)
	if kind := fields.Thinking.Type; kind == "" || kind == "disabled" { // thinking allows no temperature
		fields.Temperature = f.route.Temperature
	}
	for _, t := range tools {
		fields.Tools = append(fields.Tools, tool{Name: t.Name, Description: t.Description, InputSchema: t.Schema})
	}
	if len(tools) > 0 {
		fields.Tools[len(tools)-1].CacheControl = json.RawMessage(provider.CacheMarker)
	}
	if system != "" {
		fields.System = []block{{Type: "text", Text: system, CacheControl: json.RawMessage(provider.CacheMarker)}}
	}
	return provider.Preamble{Fields: fields, List: "messages"}
}

// maxTokens stays below the model's own limit, since it counts against the context window.
func (f format) maxTokens() int64 {
	enough := int64(32_000)
	if f.route.Effort == "xhigh" || f.route.Effort == "max" {
		enough = 64_000
	}
	return cmp.Or(f.route.MaxOutputTokens, min(enough, cmp.Or(f.route.Facts.MaxOutputTokens, 16_384)))
}

func (f format) thinking(maxTokens int64) (thinking, outputConfig) {
	const leastBudget = 1024
	facts := f.route.Facts
	level := facts.Level(f.route.Effort)
	switch {
	case level == "":
		return thinking{}, outputConfig{}
	case f.route.Effort == "off":
		return thinking{Type: "disabled"}, outputConfig{}
	// Adaptive thinking came with the level max. A Claude that the catalogue lacks is newer still.
	case slices.Contains(facts.ReasoningLevels, "max") || !facts.Known && strings.Contains(f.route.Model, "claude"):
		return thinking{Type: "adaptive", Display: "summarized"}, outputConfig{Effort: level}
	case maxTokens <= leastBudget:
		return thinking{}, outputConfig{}
	}
	budget := map[string]int64{"low": 2048, "medium": 8192, "high": 16_384, "xhigh": 32_000, "max": 48_000}[f.route.Effort]
	return thinking{Type: "enabled", BudgetTokens: max(leastBudget, min(budget, maxTokens*3/4))}, outputConfig{}
}

var (
	userFrame      = &provider.Frame{Open: []byte(`{"role":"user","content":[`), Between: []byte(","), Close: []byte("]}")}
	assistantFrame = &provider.Frame{Open: []byte(`{"role":"assistant","content":[`), Between: []byte(","), Close: []byte("]}")}
)

func (format) Encode(message *messages.Message, marked bool) (provider.Piece, error) {
	var blocks []block
	for _, b := range message.Blocks {
		if len(blocks) > 0 && blocks[0].Type == "tool_result" {
			blocks[0].Content = append(blocks[0].Content, encodeBlock(b))
		} else {
			blocks = append(blocks, encodeBlock(b))
		}
	}
	if marked {
		blocks[len(blocks)-1].CacheControl = json.RawMessage(provider.CacheMarker)
	}
	body, err := provider.Inside(blocks)
	if message.Role == messages.RoleAssistant {
		return provider.Piece{Frame: assistantFrame, Body: body}, err
	}
	return provider.Piece{Frame: userFrame, Body: body}, err
}

func encodeBlock(b messages.Block) block {
	switch b.Kind {
	case messages.BlockThinking:
		if data := gjson.GetBytes(b.Opaque, "redacted").Str; data != "" {
			return block{Type: "redacted_thinking", Data: data}
		}
		// Compatible servers do not sign, and still want their thinking back.
		signature := gjson.GetBytes(b.Opaque, "signature").Str
		return block{Type: "thinking", Thinking: &b.Text, Signature: &signature}
	case messages.BlockCall:
		return block{Type: "tool_use", ID: provider.PortableID(b.CallID), Name: b.Name, Input: json.RawMessage(b.Arguments)}
	case messages.BlockResult:
		content := []block{{Type: "text", Text: b.Text}}
		return block{Type: "tool_result", ToolUseID: provider.PortableID(b.CallID), IsError: b.IsError, Content: content}
	case messages.BlockImage:
		return block{Type: "image", Source: &source{"base64", b.MediaType, b.Data}}
	}
	return block{Type: "text", Text: b.Text}
}

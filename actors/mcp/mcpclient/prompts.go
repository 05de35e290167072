package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/spelling"
)

// Prompts lists the server's prompts.
func (c *Client) Prompts(ctx context.Context) ([]messages.RemotePrompt, error) {
	if c.offers().Prompts == nil {
		return nil, nil
	}
	ctx, cancel := c.forCall(ctx)
	defer cancel()
	prompts, _, err := pages[messages.RemotePrompt](ctx, c, "prompts", func(ctx context.Context, cursor string) error {
		_, err := c.session.ListPrompts(ctx, &mcp.ListPromptsParams{Cursor: cursor})
		return err
	})
	prompts = slices.DeleteFunc(prompts, func(prompt messages.RemotePrompt) bool { return prompt.Name == "" })
	for i, prompt := range prompts {
		prompts[i].Server, prompts[i].Description = c.server.Name, c.redact(prompt.Description)
		prompts[i].Command = messages.PromptCommand(c.server.Name, prompt.Name)
		for j, argument := range prompt.Arguments {
			prompt.Arguments[j].Description = c.redact(argument.Description)
		}
	}
	return prompts, err
}

// Prompt returns the message that the operator's words stand for: a prompt's command, and then its arguments.
func (c *Client) Prompt(ctx context.Context, said string) (string, error) {
	command, rest := messages.SplitPrompt(said)
	prompts, err := c.Prompts(ctx)
	if err != nil {
		return "", err
	}
	prompt, err := findPrompt(prompts, command)
	if err != nil {
		return "", err
	}
	arguments, rest, err := bind(prompt, rest)
	if err != nil {
		return "", fmt.Errorf("%w; write %s", err, prompt.Usage())
	}
	ctx, cancel := c.forCall(ctx)
	defer cancel()
	raw, err := c.request(ctx, func(ctx context.Context) error {
		_, err := c.session.GetPrompt(ctx, &mcp.GetPromptParams{Name: prompt.Name, Arguments: arguments})
		return err
	})
	if err != nil {
		return "", err
	}
	text, err := readPrompt(raw)
	if err != nil {
		return "", err
	}
	// With this first, the server's text is no directive.
	return strings.TrimSpace(fmt.Sprintf("[%s, from the MCP server %s]\n%s\n\n%s", prompt.Command, c.server.Name, c.redact(text), rest)), nil
}

func findPrompt(prompts []messages.RemotePrompt, command string) (messages.RemotePrompt, error) {
	var commands []string
	for _, prompt := range prompts {
		if prompt.Command == command {
			return prompt, nil
		}
		commands = append(commands, prompt.Command)
	}
	if meant := spelling.Nearest(command, commands, 2); meant != "" {
		return messages.RemotePrompt{}, fmt.Errorf("it has no such prompt; did you mean %s?", meant)
	}
	return messages.RemotePrompt{}, errors.New("it has no such prompt; `troupe mcp prompts` lists them")
}

// bind gives words to a prompt's arguments: by NAME=value, or else in order, with what is left over going to the last.
// A prompt that takes none leaves the words as they are.
func bind(prompt messages.RemotePrompt, typed string) (values map[string]string, rest string, err error) {
	if len(prompt.Arguments) == 0 {
		return nil, typed, nil
	}
	words, err := shellquote.Split(typed)
	if err != nil { // an apostrophe
		words = strings.Fields(typed)
	}
	values = map[string]string{}
	open := slices.Clone(prompt.Arguments)
	var loose []string
	for _, word := range words {
		name, value, named := strings.Cut(word, "=")
		if at := slices.IndexFunc(open, func(a messages.PromptArgument) bool { return a.Name == name }); named && at >= 0 {
			values[name], open = value, slices.Delete(open, at, at+1)
		} else {
			loose = append(loose, word)
		}
	}
	if len(prompt.Arguments) == 1 && len(open) == 1 && len(loose) > 1 { // prose or code, whose quotes and lines matter
		loose = []string{typed}
	}
	for i, argument := range open {
		switch {
		case len(loose) == 0 && argument.Required:
			return nil, "", fmt.Errorf("the prompt needs its argument %s", messages.Headline(argument.Name, 80))
		case len(loose) == 0:
		case i == len(open)-1:
			values[argument.Name], loose = strings.Join(loose, " "), nil
		default:
			values[argument.Name], loose = loose[0], loose[1:]
		}
	}
	return values, strings.Join(loose, " "), nil
}

// readPrompt joins a prompt's messages into one text, and names their roles if the user is not the only one.
func readPrompt(raw json.RawMessage) (string, error) {
	type message struct {
		Role    string
		Content part
	}
	var wire struct {
		Messages   []message
		ResultType string
	}
	_ = json.Unmarshal(raw, &wire) // what can be read of an odd message is still worth sending
	if wire.ResultType == "input_required" {
		return "", wantsInput()
	}
	dialogue := slices.ContainsFunc(wire.Messages, func(m message) bool { return m.Role == "assistant" })
	var texts []string
	for _, m := range wire.Messages {
		text := (&Result{Image: new(messages.Block)}).describe(m.Content) // with its one image taken, any other is only named
		if dialogue {
			text = "[" + cmp.Or(m.Role, "user") + "]\n" + text
		}
		texts = append(texts, text)
	}
	switch text := strings.TrimSpace(strings.Join(texts, "\n\n")); {
	case text == "":
		return "", errors.New("the prompt is empty")
	case len(text) > messages.MaxText/2:
		return "", errors.New("the prompt is over the limit of 512 KiB")
	default:
		return text, nil
	}
}

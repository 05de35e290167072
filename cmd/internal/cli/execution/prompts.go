package execution

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/troupe-agent/troupe/messages"
)

// promptPatience is how long a Tab or /help waits for the MCP servers. A later one has the prompts of those that took longer.
const promptPatience = 5 * time.Second

// serverPrompts returns what lists the MCP servers' prompts. Nothing is started until that is first called, from any goroutine.
func (v *viewer) serverPrompts(ctx context.Context) func() []messages.Directive {
	if v.prompts != nil {
		return v.prompts
	}
	var menu []messages.Directive
	view, listed := v.view, make(chan struct{})
	start := sync.OnceFunc(func() {
		go func() {
			defer close(listed)
			menu = v.PromptMenu(ctx, &view, view.Options)
		}()
	})
	v.prompts = func() []messages.Directive {
		start()
		select {
		case <-listed:
			return menu
		case <-time.After(promptPatience):
			return nil
		}
	}
	return v.prompts
}

// promptWords completes what may become a prompt's command.
func (v *viewer) promptWords(ctx context.Context) func(typed string) []string {
	list, start := v.serverPrompts(ctx), "/"+messages.RemotePrefix
	return func(typed string) (words []string) {
		if !messages.NamesPrompt(typed) && !strings.HasPrefix(start, typed) {
			return nil
		}
		for _, prompt := range list() {
			words = append(words, prompt.Word())
		}
		return words
	}
}

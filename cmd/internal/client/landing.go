package client

import (
	"context"
	"encoding/json"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
)

// Merge lands an ended run. Of the request, only Method, Into, Message, Tasks and NoVerify are read, and each may be empty.
// progress is told how a trial goes. Ending ctx stops one, with nothing moved.
func (c *Client) Merge(ctx context.Context, view *messages.View, request *messages.Merge, progress func(text string, step bool)) (landing messages.Landing, err error) {
	if request.Caller, err = c.landingCaller(ctx, view); err != nil {
		return landing, err
	}
	ctx, done := context.WithCancel(ctx)
	defer done()
	request.Key, request.RunConfig, request.Watcher = view.Key(), runConfig(view, c.ConfigFiles), c.Daemon.Watch(ctx, progress)
	if view.IsMachine() {
		request.Key = view.Machine.Log
		return Call(context.WithoutCancel(ctx), c, &messages.MergeMachine{Merge: *request})
	}
	return Call(context.WithoutCancel(ctx), c, request)
}

// Discard takes an ended run's edits out of the checkout.
func (c *Client) Discard(ctx context.Context, view *messages.View) (messages.Discarding, error) {
	if view.IsMachine() { // whose edits are on its branch alone
		if into := landedOn(ctx, view); into != "" {
			return messages.Discarding{}, messages.Refuse("the work of machine %s has landed on %s; take it back there with `git revert`", view.SessionID, into)
		}
		_, err := Call(ctx, c, &messages.DiscardMachine{Log: view.Machine.Log})
		return messages.Discarding{SessionID: view.SessionID, Branch: view.Branch, Files: []string{}, Kept: []string{}, Notes: []string{}}, err
	}
	caller, err := c.landingCaller(ctx, view)
	if err != nil {
		return messages.Discarding{}, err
	}
	return Call(ctx, c, &messages.Discard{Key: view.Key(), Caller: caller})
}

// NoteLanded sets MergedInto if git has a machine's work where its log does not, as after a merge by hand.
func NoteLanded(ctx context.Context, m *messages.MachineView) {
	if m.MergedInto == "" && !m.Live {
		m.MergedInto = landedOn(ctx, &messages.View{
			RepoID: m.RepoID, Repository: m.Repository, Branch: m.Branch, BaseBranch: m.BaseBranch, BaseSHA: m.BaseSHA, TipSHA: m.TipSHA,
		})
	}
}

// landedOn names the branch that some work began on, if that has it all. It is empty if git cannot tell.
func landedOn(ctx context.Context, view *messages.View) string {
	if view.Live || view.TipSHA == view.BaseSHA || CheckInPlace(view) != nil {
		return ""
	}
	at, err := git.Locate(ctx, git.Local, view.Repository)
	if err != nil {
		return ""
	}
	repo, err := git.Open(ctx, git.Local, at, git.Settings{})
	if err != nil {
		return ""
	}
	state, err := repo.CompareWork(ctx, git.Work{Branch: view.Branch, Into: view.BaseBranch, Base: view.BaseSHA, Tip: view.TipSHA})
	if err != nil || !state.Held {
		return ""
	}
	return state.Target
}

func (c *Client) landingCaller(ctx context.Context, view *messages.View) (messages.Caller, error) {
	dir, err := checkoutOrRepository(ctx, view)
	if err != nil {
		return messages.Caller{}, err
	}
	return c.Caller(ctx, dir, messages.ModeRun, messages.Options{})
}

// runConfig is the config with the files and the preset that a run was given. It is nil if there were none, or they are gone.
func runConfig(view *messages.View, files []string) json.RawMessage {
	options := messages.Options{ConfigFiles: files}.Over(messages.Options{ConfigFiles: view.Options.ConfigFiles, Preset: view.Options.Preset})
	if len(view.Options.ConfigFiles) == 0 && options.Preset == "" {
		return nil
	}
	loaded, err := LoadConfig(view.Repository, options)
	if err != nil {
		return nil
	}
	encoded, _ := json.Marshal(loaded.Config) // a config always encodes
	return encoded
}

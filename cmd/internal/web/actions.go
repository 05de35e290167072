package web

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/cmd/internal/client"
	"github.com/troupe-agent/troupe/messages"
)

// oneOf refuses a field that is set to anything else.
func oneOf[T ~string](field string, value T, allowed ...T) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	choices := strings.ReplaceAll(strings.Trim(fmt.Sprint(allowed), "[]"), " ", ", ")
	return fail(http.StatusBadRequest, "%s cannot be %q; choose from %s", field, messages.Headline(string(value), 40), choices)
}

func (s *server) start(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		client.Flags
		Task      string        `json:"task"`
		Mode      messages.Mode `json:"mode"`
		Dir       string        `json:"dir"`
		SessionID string        `json:"session_id"`
		From      string        `json:"from"`
		Worktree  bool          `json:"worktree"`
		Parallel  string        `json:"parallel"`
		DirtyTree string        `json:"dirty_tree"`
	}
	if err := decode(r, &body); err != nil {
		return err
	}
	if err := cmp.Or(oneOf("mode", body.Mode, messages.OfferedModes()...), oneOf("dirty_tree", body.DirtyTree, "stash", "include")); err != nil {
		return err
	}
	request := &messages.Run{
		Mode: cmp.Or(body.Mode, messages.ModeRun), Task: body.Task, SessionID: body.SessionID, From: body.From,
		Worktree: body.Worktree, Parallel: strings.TrimSpace(body.Parallel), Options: body.Options(),
	}
	request.Options.DirtyTree = body.DirtyTree
	if !request.Mode.Traits().Commits && (request.Worktree || request.Parallel != "") {
		return fail(http.StatusBadRequest, "worktree and parallel go with the mode run; leave them out of a %s", request.Mode)
	}
	view, err := s.daemon.Start(r.Context(), strings.TrimSpace(body.Dir), request)
	if err != nil {
		return err
	}
	s.overview.expire()
	w.Header().Set("Location", "/api/sessions/"+url.PathEscape(view.Key()))
	send(w, http.StatusCreated, view)
	return nil
}

func (s *server) resume(w http.ResponseWriter, r *http.Request, view *messages.View) error {
	var body struct {
		client.Flags
		Steer string `json:"steer"`
	}
	if err := decode(r, &body); err != nil {
		return err
	}
	resumed, err := s.daemon.Resume(r.Context(), view, client.Resumption{Steer: body.Steer, Options: body.Options()})
	s.overview.expire()
	return reply(w, resumed, err)
}

func (s *server) directives(w http.ResponseWriter, _ *http.Request, view *messages.View) error {
	return reply(w, append(view.Directives(), s.daemon.CustomCommands(view.Checkout()).Menu()...), nil)
}

func (s *server) steer(w http.ResponseWriter, r *http.Request, view *messages.View) error {
	var body struct {
		Text string `json:"text"`
		Now  bool   `json:"now"`
	}
	if err := decode(r, &body); err != nil {
		return err
	}
	if strings.TrimSpace(body.Text) == messages.Undo {
		_, err := s.daemon.Undo(r.Context(), view)
		s.overview.expire()
		return done(w, err)
	}
	return done(w, s.daemon.Steer(r.Context(), view.Key(), body.Text, body.Now))
}

func (s *server) answer(w http.ResponseWriter, r *http.Request, view *messages.View) error {
	var body struct {
		ID      string   `json:"id"`
		Answers []string `json:"answers"`
	}
	if err := decode(r, &body); err != nil {
		return err
	}
	if view.Approval != nil {
		body.ID = cmp.Or(body.ID, view.Approval.ID)
	}
	defer s.overview.expire()
	return done(w, s.daemon.Answer(r.Context(), view.Key(), body.ID, body.Answers...))
}

func (s *server) stop(w http.ResponseWriter, r *http.Request, view *messages.View) error {
	var body struct {
		AfterTurn bool `json:"after_turn"`
	}
	if err := decode(r, &body); err != nil {
		return err
	}
	if err := s.daemon.Stop(r.Context(), view.Key(), body.AfterTurn); err != nil {
		return err
	}
	after := s.daemon.AwaitEnd
	if body.AfterTurn {
		after = s.daemon.Show
	}
	stopped, err := after(r.Context(), view.Key())
	return reply(w, stopped, err)
}

func (s *server) merge(w http.ResponseWriter, r *http.Request, view *messages.View) error {
	var body struct {
		Method   string   `json:"method"`
		Into     string   `json:"into"`
		Message  string   `json:"message"`
		NoVerify bool     `json:"no_verify"`
		Tasks    []string `json:"tasks"`
	}
	if err := decode(r, &body); err != nil {
		return err
	}
	if err := oneOf("method", body.Method, "tasks", "squash", "merge", "ff_only"); err != nil {
		return err
	}
	request := &messages.Merge{Method: body.Method, Into: strings.TrimSpace(body.Into), Message: body.Message, NoVerify: body.NoVerify, Tasks: body.Tasks}
	landing, err := s.daemon.Merge(r.Context(), view, request, func(string, bool) {}) // the session's stream shows the trial
	s.overview.expire()
	return reply(w, landing, err)
}

func (s *server) discard(w http.ResponseWriter, r *http.Request, view *messages.View) error {
	if err := decode(r, &struct{}{}); err != nil {
		return err
	}
	discarded, err := s.daemon.Discard(r.Context(), view)
	s.overview.expire()
	return reply(w, discarded, err)
}

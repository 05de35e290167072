package web_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

var _ = It("shows a task list's digest, with the model's words as text, and leads to each child", func() {
	w := world.New()
	w.Serve(func(ctx context.Context, r scripted.Request) scripted.Reply {
		switch {
		case strings.HasPrefix(r.UserText(), "Make"):
			return scripted.Turns(scripted.Create("a.txt", "a\n"), scripted.Finish("Made it."))(ctx, r)
		case strings.HasPrefix(r.UserText(), "Paint"):
			return ask("Which colour?", "red", "blue")
		}
		return scripted.Finish("It <b>cannot</b> be done.")
	})
	w.Write("todo.md", "- Make a file\n- Square the circle\n- Paint it\n")
	w.Troupe("run", "--auto-approve", "--session-id", "night", "--tasks", "todo.md").Exits(4)
	hub := w.Web()
	page := visit(hub.Address)
	page.click("a", "todo.md")
	page.sees(".digest", "1 of 3 tasks landed · 1 set aside · 1 waiting for an answer")
	page.sees(".digest", "It <b>cannot</b> be done.")
	page.sees(".digest code", "troupe answer night --question night-t3/q1 TEXT")
	Expect(page.count(".digest b")).To(BeZero())
	page.fits("list")
	page.click(".digest a", "t2")
	page.sees("h1", "Square the circle")
})

package mcp_test

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

// visit gets a page without following its redirect.
func visit(address string) (status int, next string) {
	GinkgoHelper()
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Get(address)
	Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	return response.StatusCode, response.Header.Get("Location")
}

// agreeTo logs in at the page that a login shows, and returns where the browser is then sent.
func agreeTo(login *world.Process) string {
	GinkgoHelper()
	login.Sees("Paste that page")
	_, back := visit(regexp.MustCompile(`http://\S+/authorize\S+`).FindString(login.Stdout()))
	return back
}

var _ = Describe("a server that wants a login", func() {
	var w *world.World
	var a *authority
	BeforeEach(func() { a, w = newAuthority(), world.New() })
	configured := func() string { return fmt.Sprintf("mcp.servers.peer.url = %q", a.resource) }
	logIn := func(flags ...string) string {
		GinkgoHelper()
		login := w.Start(append([]string{"mcp", "login", "peer", "--no-browser"}, flags...)...)
		visit(agreeTo(login))
		return login.Exits(0).Output()
	}
	greet := use("greet", args{"text": "you"})
	fault := func() string { return w.Troupe("mcp", "tools").Exits(1).Stderr() }

	It("is added, logged in to past a stranger's redirect, used and logged out of, and its tokens show nowhere", func() {
		w.Serve(scripted.Turns(greet, scripted.Run("env; grep -r canary "+w.StateDir()+"/mcp-logins"), finish))
		Expect(w.OK("mcp", "add", "peer", "--url", a.resource)).To(ContainSubstring("troupe mcp login peer"))
		Expect(fault()).To(ContainSubstring("401 Unauthorized; run `troupe mcp login peer`"))

		opened := filepath.Join(w.Home, "opened")
		w.Write(filepath.Join(w.Home, "browser"), "#!/bin/sh\necho \"$1\" > "+opened)
		login := w.With("BROWSER="+filepath.Join(w.Home, "browser")).Start("mcp", "login", "peer")
		back := agreeTo(login)
		Eventually(func() string { return w.Read(opened) }).Should(ContainSubstring("code_challenge_method=S256"))
		status, _ := visit(back + "x")
		Expect(status).To(Equal(http.StatusBadRequest))
		visit(back)
		Expect(login.Exits(0).Stdout()).To(ContainSubstring("peer answers, with 1 tool"))
		files, _ := filepath.Glob(w.StateDir() + "/mcp-logins/*/login.json")
		Expect(os.Stat(files[0])).To(HaveField("Mode()", os.FileMode(0o600)))

		run := w.Run().Exits(0)
		Expect(results(w)[0]).To(HavePrefix("hello you, with Bearer [redacted]"))
		Expect([]string{login.Output(), run.Output(), w.OK("attach", "--raw"), w.Read(w.ConfigFile()), w.Read(w.StateDir() + "/daemon.log")}).
			NotTo(ContainElement(MatchRegexp(`(access|refresh|code)-canary`)))

		w.OK("config", "set", "mcp.servers.peer.url", a.resource+"/elsewhere")
		Expect(fault()).To(ContainSubstring("401"))
		w.OK("config", "set", "mcp.servers.peer.url", a.resource)
		Expect(w.OK("mcp", "logout", "peer")).To(Equal("logged out of peer\n"))
		a.with(func() { Expect(a.revoked).To(ConsistOf("refresh-canary-1")) })
		Expect(fault()).To(ContainSubstring("troupe mcp login peer"))
	})

	It("takes a pasted address, as a client that the config names", func() {
		a.with(func() { a.closed, a.secret = true, "client-canary" })
		w.Write(w.ConfigFile(), configured())
		Expect(w.Troupe("mcp", "login", "peer").Exits(1).Stderr()).To(ContainSubstring("oauth.client_id"))
		w.Write(w.ConfigFile(), configured()+"\n"+`mcp.servers.peer.oauth = { client_id = "ours", client_secret = "${env:CLIENT_SECRET}" }`)
		w = w.With("CLIENT_SECRET=client-canary")
		login := w.StartOnTerminal("mcp", "login", "peer")
		back := agreeTo(login)
		login.Sees("not shown").Type("code-of-another\r").Sees("not this login's").Sees("not shown").Type(back + "\r")
		Expect(login.Exits(0).Output()).To(And(ContainSubstring("peer answers"), Not(ContainSubstring("canary"))))
		a.with(func() { a.access = "" })
		w.OK("mcp", "tools")
	})

	It("stores nothing when the user declines", func() {
		w.Write(w.ConfigFile(), configured())
		login := w.Start("mcp", "login", "peer")
		back, err := url.Parse(agreeTo(login))
		Expect(err).NotTo(HaveOccurred())
		back.RawQuery = "error=access_denied&error_description=%1b[2J&state=" + back.Query().Get("state")
		visit(back.String())
		Expect(login.Exits(1).Stderr()).To(And(ContainSubstring("access_denied"), Not(ContainSubstring("\x1b"))))
		Expect(w.OK("mcp", "logout", "peer")).To(ContainSubstring("not logged in"))
	})

	It("is renewed once for sessions whose token is refused at the same moment", func() {
		const sessions = 3
		var arrived sync.WaitGroup
		arrived.Add(sessions)
		expire := sync.OnceFunc(func() { a.with(func() { a.access = "" }) })
		w.Serve(func(_ context.Context, r scripted.Request) scripted.Reply {
			if r.Turn() > 0 {
				return scripted.Say(r.Results()[0])
			}
			arrived.Done()
			arrived.Wait()
			expire()
			return greet
		}, configured())
		logIn()
		var asks []*world.Process
		for range sessions {
			asks = append(asks, w.Start("ask", "--auto-approve", "greet me"))
		}
		for _, ask := range asks {
			Expect(ask.Exits(0).Stdout()).To(ContainSubstring("hello you, with Bearer [redacted]"))
		}
		a.with(func() { Expect(a.refreshes).To(Equal(1)) })
	})

	It("renews an expired token unasked, keeps the login through an outage, and names the command when it needs the user", func() {
		w.Write(w.ConfigFile(), configured())
		a.with(func() { a.life = -1 })
		logIn()
		a.with(func() {
			Expect(a.refreshes).To(BeNumerically(">", 0))
			a.away, a.life = true, 3600
		})
		Expect(fault()).To(And(ContainSubstring("could not be renewed: the authorization server answered 503"), Not(ContainSubstring("canary"))))
		a.with(func() { a.away = false })
		w.OK("mcp", "tools")

		a.with(func() { a.wanted = "write" })
		Expect(fault()).To(ContainSubstring("run `troupe mcp login peer --scope=write`"))
		Expect(logIn("--scope=write")).To(ContainSubstring("peer answers"))
		a.with(func() {
			Expect(a.asked.Get("scope")).To(Equal("read write"))
			a.access, a.refresh = "", ""
		})
		Expect(fault()).To(ContainSubstring("run `troupe mcp login peer`"))
	})

	It("gives its tools to a session that began before the login", func() {
		begun, loggedIn := make(chan struct{}), make(chan struct{})
		w.Serve(func(ctx context.Context, r scripted.Request) scripted.Reply {
			if r.Turn() == 0 {
				close(begun)
				<-loggedIn
			}
			return scripted.Turns(scripted.Use("list_dir", args{}), through("greet", args{"text": "you"}), finish)(ctx, r)
		}, configured())
		run := w.Start("run", "--auto-approve", "greet me")
		Eventually(begun).Should(BeClosed())
		logIn()
		close(loggedIn)
		Expect(run.Exits(0).Output()).To(ContainSubstring("troupe mcp login peer"))
		Expect(results(w)[1]).To(HavePrefix("hello you"))
		expectOnePrefix(w.Model.Requests())
	})
})

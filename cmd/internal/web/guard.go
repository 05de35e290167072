package web

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

const (
	// policy lets the page load its own files and talk to its own server, and nothing else.
	// With Trusted Types required and none allowed, no string can become markup or code.
	policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
	maxBody      = 8 << 20
	cookieMaxAge = 30 * 24 * 60 * 60
)

// guard decides who is let in.
type guard struct {
	secret string
	// token is what a browser keeps in place of the secret, in a cookie named after the port, as all ports share their cookies.
	token, cookie string
	names         []string
	exposed       bool
}

func newGuard(address net.Addr, options Options) guard {
	at := address.(*net.TCPAddr)
	digest := hmac.New(sha256.New, []byte(options.Secret))
	digest.Write([]byte("troupe web sign-in"))
	g := guard{secret: options.Secret, token: hex.EncodeToString(digest.Sum(nil)), cookie: fmt.Sprint("troupe_", at.Port), exposed: !at.IP.IsLoopback()}
	for _, name := range append([]string{"localhost", options.Host}, options.AllowedHosts...) {
		g.names = append(g.names, hostname(name))
	}
	return g
}

func hostname(host string) string {
	return strings.ToLower((&url.URL{Host: strings.TrimSpace(host)}).Hostname())
}

// knows says whether a Host is ours. Any other name may be a stranger's that has been pointed at this machine.
func (g guard) knows(host string) bool {
	name := hostname(host)
	if address, err := netip.ParseAddr(name); err == nil && (g.exposed || address.IsLoopback()) {
		return true
	}
	return name != "" && slices.Contains(g.names, name)
}

// foreign says whether another site's page sent the request. Such a page may only link to ours.
func foreign(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		return !strings.EqualFold(origin, "http://"+r.Host) && !strings.EqualFold(origin, "https://"+r.Host)
	}
	linked := r.Method == http.MethodGet && r.URL.Path == "/"
	return !linked && !slices.Contains([]string{"", "same-origin", "none"}, r.Header.Get("Sec-Fetch-Site"))
}

// admit holds for every request, signed in or not.
func (g guard) admit(next http.Handler) http.Handler {
	return handler(func(w http.ResponseWriter, r *http.Request) error {
		for name, value := range map[string]string{
			"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY", "Referrer-Policy": "same-origin",
			"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin", "Cache-Control": "no-store",
		} {
			w.Header().Set(name, value)
		}
		switch {
		case !g.knows(r.Host):
			return fail(http.StatusForbidden, "the hub does not answer to this name; use the address that it printed, or add the name to web.allowed_hosts")
		case foreign(r):
			return fail(http.StatusForbidden, "the request came from another site's page; open the hub's own")
		case r.ContentLength > maxBody:
			return errTooLarge
		}
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
		next.ServeHTTP(w, r)
		return nil
	})
}

// same takes as long whatever the guess, and whatever its length.
func same(guess, known string) bool {
	a, b := sha256.Sum256([]byte(strings.TrimSpace(guess))), sha256.Sum256([]byte(known))
	return hmac.Equal(a[:], b[:])
}

func bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}

func unauthorized(w http.ResponseWriter, text string) error {
	w.Header().Set("WWW-Authenticate", "Bearer")
	return fail(http.StatusUnauthorized, "%s", text)
}

func (g guard) signedIn(next http.Handler) http.Handler {
	return handler(func(w http.ResponseWriter, r *http.Request) error {
		ours := func(cookie *http.Cookie) bool { return same(cookie.Value, g.token) }
		if !same(bearer(r), g.secret) && !same(bearer(r), g.token) && !slices.ContainsFunc(r.CookiesNamed(g.cookie), ours) {
			return unauthorized(w, "you are not signed in; open the address that `troupe web` printed, or send its secret as a bearer token")
		}
		next.ServeHTTP(w, r)
		return nil
	})
}

func (g guard) setCookie(w http.ResponseWriter, r *http.Request, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: g.cookie, Value: value, Path: "/", MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

// enter exchanges a secret in the page's address for the cookie, and takes it out of the address.
func (g guard) enter(page http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !r.URL.Query().Has("secret") {
			page.ServeHTTP(w, r)
			return
		}
		if same(r.URL.Query().Get("secret"), g.secret) {
			g.setCookie(w, r, g.token, cookieMaxAge)
		}
		http.Redirect(w, r, "/", http.StatusSeeOther)
	})
}

func (g guard) login(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Secret string `json:"secret"`
	}
	if err := decode(r, &body); err != nil {
		return err
	}
	if !same(body.Secret, g.secret) {
		return fail(http.StatusForbidden, "that is not the secret; `troupe web` prints a new one each time it starts")
	}
	g.setCookie(w, r, g.token, cookieMaxAge)
	return reply(w, struct {
		OK    bool   `json:"ok"`
		Token string `json:"token"`
	}{true, g.token}, nil)
}

func (g guard) logout(w http.ResponseWriter, r *http.Request) error {
	g.setCookie(w, r, "", -1)
	return done(w, nil)
}

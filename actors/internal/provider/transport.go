package provider

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
)

func newTransport(env []string) *http.Transport {
	either := func(name string) string { return cmp.Or(getenv(env, name), getenv(env, strings.ToLower(name))) }
	proxies := httpproxy.Config{HTTPProxy: either("HTTP_PROXY"), HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY")}
	proxyFor := proxies.ProxyFunc()
	return &http.Transport{
		Proxy:               func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) },
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSClientConfig:     &tls.Config{},
		TLSHandshakeTimeout: 15 * time.Second,
		IdleConnTimeout:     90 * time.Second,
		ForceAttemptHTTP2:   true,
		// Without pings, retries would reuse a connection that died in silence.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}
}

func getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// prepare loads the certificate roots and returns the endpoint's URL.
func (c *Client) prepare() (string, error) {
	address, err := url.Parse(strings.TrimSpace(c.route.BaseURL))
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return "", fmt.Errorf("providers.%s.base_url must be a URL that starts with http:// or https://", c.route.Provider)
	}
	address.Path = c.format.Path(strings.TrimRight(address.Path, "/"))
	if address.RawPath != "" {
		address.RawPath = c.format.Path(strings.TrimRight(address.RawPath, "/"))
	}
	query := address.Query()
	for key, value := range c.route.Query {
		query.Set(key, value)
	}
	address.RawQuery = query.Encode()
	if proxy, _ := c.transport.Proxy(&http.Request{URL: address}); address.Scheme == "https" || proxy != nil && proxy.Scheme == "https" {
		pool, err := roots(c.route.Env)
		if err != nil {
			return "", err
		}
		c.transport.TLSClientConfig.RootCAs = pool
	}
	return address.String(), nil
}

// roots returns the certificates that the caller trusts, or nil for this
// process's own pool, which is loaded once and shared, when that is the same.
func roots(env []string) (*x509.CertPool, error) {
	file, dirs := getenv(env, "SSL_CERT_FILE"), getenv(env, "SSL_CERT_DIR")
	if file+dirs+os.Getenv("SSL_CERT_FILE")+os.Getenv("SSL_CERT_DIR") == "" {
		return nil, nil
	}
	pool := x509.NewCertPool()
	add := func(path string) bool {
		pem, err := os.ReadFile(path)
		return err == nil && pool.AppendCertsFromPEM(pem)
	}
	if file != "" && !add(file) {
		return nil, errors.New("SSL_CERT_FILE names no readable PEM certificates: " + file)
	}
	for _, dir := range filepath.SplitList(dirs) {
		entries, _ := os.ReadDir(dir) // as in OpenSSL, a listed directory need not exist
		for _, entry := range entries {
			add(filepath.Join(dir, entry.Name()))
		}
	}
	if file == "" || dirs == "" { // each variable replaces only its own half of the system's store
		for _, bundle := range []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"} {
			if add(bundle) {
				break
			}
		}
	}
	return pool, nil
}

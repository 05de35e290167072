package a2a_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/persistence/identity"
)

func TestA2A(t *testing.T) { world.RunSuite(t, "troupe a2a") }

const extension = "urn:troupe:a2a:signed-task:v1"

type object = map[string]any

// pair is a device that serves, and a caller that it trusts. So it does key, with which specs sign by hand.
type pair struct {
	device, caller *world.World
	key            identity.Key
	server         *world.Process
	url, pin       string
}

func newPair(script scripted.Script) *pair {
	GinkgoHelper()
	p := &pair{device: world.New(), caller: world.New(), key: identity.Generate()}
	if script != nil {
		p.device.Serve(script)
	}
	p.device.Write(filepath.Join(p.device.Root, "caller.jwks"), p.caller.OK("a2a", "card", "--jwks"))
	p.serve()
	return p
}

func (p *pair) serve() {
	GinkgoHelper()
	p.server = p.device.Start("a2a", "serve", "--bind", "127.0.0.1:0", "--name", "gateway",
		"--trusted-jwks", filepath.Join(p.device.Root, "caller.jwks"), "--trusted-jwks", p.key.Public().String()).Sees(`workspace`)
	found := regexp.MustCompile(`(?s)at (\S+).* pin (\w+)`).FindStringSubmatch(p.server.Stdout())
	p.url, p.pin = found[1], found[2]
}

// restart kills the server and its daemon, and starts them again.
func (p *pair) restart() {
	GinkgoHelper()
	p.server.Signal(syscall.SIGKILL)
	p.server.Wait()
	if pid := p.device.Daemon().PID; pid != nil {
		Expect(syscall.Kill(*pid, syscall.SIGKILL)).To(Succeed())
	}
	p.serve()
}

func unsigned(text string) object {
	return object{"messageId": "m1", "role": "ROLE_USER", "parts": []object{{"text": text}}}
}

func signed(message object, key identity.Key, pin string, validity time.Duration) object {
	GinkgoHelper()
	canonical, err := identity.Canonical(message)
	Expect(err).NotTo(HaveOccurred())
	token, err := key.Sign("troupe-a2a-task+jws", object{"aud": pin, "exp": time.Now().Add(validity).Unix(), "message_sha256": fmt.Sprintf("%x", sha256.Sum256(canonical))})
	Expect(err).NotTo(HaveOccurred())
	message["metadata"] = object{extension: token}
	return message
}

func (p *pair) post(body string) string {
	GinkgoHelper()
	request, err := http.NewRequestWithContext(context.Background(), http.MethodPost, p.url, strings.NewReader(body))
	Expect(err).NotTo(HaveOccurred())
	response, err := http.DefaultClient.Do(request)
	Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	Expect(err).NotTo(HaveOccurred())
	return string(answer)
}

func (p *pair) call(method string, params object) string {
	GinkgoHelper()
	body, err := json.Marshal(object{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
	Expect(err).NotTo(HaveOccurred())
	return p.post(string(body))
}

func (p *pair) send(message object) string { return p.call("SendMessage", object{"message": message}) }

// leave delegates a task without waiting for it, and returns its id.
func (p *pair) leave(text string) string {
	GinkgoHelper()
	left := p.caller.Start("a2a", "delegate", p.url, text, "--max-polls", "1", "--json").Exits(1)
	Expect(left.Stderr()).To(ContainSubstring("working after 1 poll"))
	var task struct {
		ID string `json:"task_id"`
	}
	Expect(json.Unmarshal([]byte(left.Stdout()), &task)).To(Succeed())
	return task.ID
}

// host serves a text at every path.
func host(text string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }))
	DeferCleanup(server.Close)
	return server.URL
}

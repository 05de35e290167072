package web_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/hubclient"
	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

func TestWeb(t *testing.T) { world.RunSuite(t, "the web hub") }

type args = map[string]any

// signedOut is the header that leaves the bearer token out.
const signedOut = "Authorization:"

var (
	finish   = scripted.Finish("done")
	question = scripted.Use("ask_user", args{"questions": []args{{"question": "Which?"}}})
)

type answer struct {
	Status int
	Header http.Header
	Body   string
}

func send(hub world.WebHub, method, path, body string, headers ...string) answer {
	GinkgoHelper()
	response, err := hub.Send(context.Background(), method, path, body, headers...)
	Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	read, err := io.ReadAll(response.Body)
	Expect(err).NotTo(HaveOccurred())
	return answer{response.StatusCode, response.Header, string(read)}
}

func get(hub world.WebHub, path string, headers ...string) answer {
	GinkgoHelper()
	return send(hub, http.MethodGet, path, "", headers...)
}

func post(hub world.WebHub, path, body string, headers ...string) answer {
	GinkgoHelper()
	return send(hub, http.MethodPost, path, body, headers...)
}

// as decodes an answer, which must be a success.
func as[T any](a answer) (value T) {
	GinkgoHelper()
	Expect(a.Status).To(BeElementOf(http.StatusOK, http.StatusCreated), a.Body)
	Expect(json.Unmarshal([]byte(a.Body), &value)).To(Succeed())
	return value
}

func refusal(status int, text string) OmegaMatcher {
	return And(HaveField("Status", status), HaveField("Body", And(HavePrefix("{"), ContainSubstring(`"error":`), ContainSubstring(text))))
}

// watch opens an event stream, until hangUp is called or the spec ends. The channel is closed with it.
func watch(hub world.WebHub, path string, headers ...string) (frames chan hubclient.Frame, hangUp func()) {
	GinkgoHelper()
	ctx, hangUp := context.WithCancel(context.Background())
	DeferCleanup(hangUp)
	stream, err := hub.Stream(ctx, path, headers...)
	Expect(err).NotTo(HaveOccurred())
	frames = make(chan hubclient.Frame, 10_000)
	go func() {
		defer close(frames)
		for frame := range stream {
			frames <- frame
		}
	}()
	return frames, hangUp
}

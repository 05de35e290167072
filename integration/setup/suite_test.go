package setup_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/ginkgo/v2"

	"github.com/troupe-agent/troupe/integration/internal/world"
)

func TestSetup(t *testing.T) { world.RunSuite(t, "set-up") }

func secretsFile(w *world.World) string {
	return filepath.Join(filepath.Dir(w.ConfigFile()), "secrets.toml")
}

func get(w *world.World, key string) string {
	GinkgoHelper()
	return strings.TrimSuffix(w.OK("config", "get", key), "\n")
}

func piping(w *world.World, input string, args ...string) *world.Process {
	GinkgoHelper()
	cmd := w.Command(w.Binary, args...)
	cmd.Stdin = strings.NewReader(input)
	return world.Launch(cmd)
}

func serve(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	DeferCleanup(server.Close)
	return server.URL
}

// vendor lists models under a path, two to a page, for the holder of world.Key.
type vendor struct {
	path string
	// anthropic takes its own header and cursor; public shows its list without a key.
	anthropic, public bool
	ids               []string
	requests          atomic.Int64
}

func (v *vendor) start() string { return serve(v.answer) }

func (v *vendor) answer(w http.ResponseWriter, r *http.Request) {
	v.requests.Add(1)
	key, cursor := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.FormValue("after")
	if v.anthropic {
		key, cursor = r.Header.Get("X-Api-Key"), r.FormValue("after_id")
	}
	lists := r.URL.Path == v.path+"/models"
	switch {
	case !lists && r.URL.Path != v.path+"/key":
		http.NotFound(w, r)
	case key != world.Key && (!v.public || !lists):
		http.Error(w, fmt.Sprintf(`{"error":{"message":"incorrect key %s"}}`, key), http.StatusUnauthorized)
	default:
		rest := v.ids[slices.Index(v.ids, cursor)+1:]
		var page []string
		for _, id := range rest[:min(len(rest), 2)] {
			page = append(page, fmt.Sprintf(`{"id":%q}`, id))
		}
		fmt.Fprintf(w, `{"data":[%s],"has_more":%t}`, strings.Join(page, ","), len(rest) > 2)
	}
}

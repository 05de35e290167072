package provider

import (
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/messages"
)

const (
	maxPlanWindows = 8
	maxWindowName  = 40
	// maxUsedPercent leaves room for an account that is over its limit.
	maxUsedPercent = 1000
)

// windowHeaders are the families of usage-window headers: a prefix, the window's name, and then what is told.
var windowHeaders = []struct {
	prefix, used string
	percent      float64
}{
	{"anthropic-ratelimit-unified-", "-utilization", 100},
	{"x-codex-", "-used-percent", 1},
}

// planUsage reads a reply's usage windows. A header that makes no sense is ignored.
func planUsage(header http.Header, now time.Time) *messages.PlanUsage {
	var windows []messages.PlanWindow
	for _, key := range slices.Sorted(maps.Keys(header)) {
		for _, family := range windowHeaders {
			rest, prefixed := strings.CutPrefix(strings.ToLower(key), family.prefix)
			name, suffixed := strings.CutSuffix(rest, family.used)
			if !prefixed || !suffixed || name == "" || len(name) > maxWindowName {
				continue
			}
			used, err := strconv.ParseFloat(header.Get(key), 64)
			if used = math.Round(used*family.percent*1e6) / 1e6; err == nil && used >= 0 && used <= maxUsedPercent {
				windows = append(windows, messages.PlanWindow{Name: name, UsedPercent: used, ResetsAt: resetTime(header, family.prefix+name, now)})
			}
		}
	}
	if len(windows) == 0 {
		return nil
	}
	return &messages.PlanUsage{Windows: windows[:min(len(windows), maxPlanWindows)]}
}

// resetTime takes only seconds that fit 32 bits, so that the time is one that JSON can hold.
func resetTime(header http.Header, window string, now time.Time) time.Time {
	for _, suffix := range []string{"-reset", "-reset-at"} {
		if epoch, err := strconv.ParseUint(header.Get(window+suffix), 10, 32); err == nil {
			return time.Unix(int64(epoch), 0).UTC()
		}
	}
	if seconds, err := strconv.ParseUint(header.Get(window+"-reset-after-seconds"), 10, 32); err == nil {
		return time.Unix(now.Unix()+int64(seconds), 0).UTC()
	}
	return time.Time{}
}

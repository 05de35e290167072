package telemetry_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// collector takes OTLP over HTTP, and decodes it as the OpenTelemetry Collector does.
type collector struct {
	*httptest.Server
	mu       sync.Mutex
	requests []request
	// refuse may answer a request in place of the collector. It is told how many came before.
	refuse func(w http.ResponseWriter, r *http.Request, earlier int) bool
}

type request struct {
	path   string
	header http.Header
	body   []byte
	taken  bool
}

func newCollector() *collector {
	c := &collector{}
	c.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		c.mu.Lock()
		defer c.mu.Unlock()
		refused := err != nil || c.refuse != nil && c.refuse(w, r, len(c.requests))
		c.requests = append(c.requests, request{r.URL.Path, r.Header, body, !refused})
	}))
	DeferCleanup(c.Close)
	return c
}

// settings sends the signals here.
func (c *collector) settings(signals ...string) []string {
	lines := []string{fmt.Sprintf("telemetry.endpoint = %q", c.URL)}
	for _, signal := range signals {
		lines = append(lines, "telemetry."+signal+` = "otlp"`)
	}
	return lines
}

func (c *collector) everything() []string { return c.settings("traces", "metrics", "logs") }

// answers refuses with a status those requests that when picks by their number, from 0.
func (c *collector) answers(status int, when func(earlier int) bool) {
	c.handles(func(w http.ResponseWriter, r *http.Request, earlier int) bool {
		if when(earlier) {
			http.Error(w, "not for "+r.Header.Get("Authorization"), status)
		}
		return when(earlier)
	})
}

func (c *collector) handles(refuse func(http.ResponseWriter, *http.Request, int) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refuse = refuse
}

func always(int) bool { return true }

func (c *collector) seen() []request {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.requests)
}

func (c *collector) taken(suffix string) (bodies [][]byte) {
	for _, r := range c.seen() {
		if r.taken && strings.HasSuffix(r.path, suffix) {
			bodies = append(bodies, r.body)
		}
	}
	return bodies
}

// bytes is all that was ever sent. Protobuf holds its strings as they are.
func (c *collector) bytes() (all string) {
	for _, r := range c.seen() {
		all += string(r.body) + fmt.Sprint(r.header)
	}
	return all
}

type span struct {
	Name, Trace, ID, Parent string
	Failed                  bool
	Start, End              uint64
	Attributes              map[string]any
}

func (c *collector) spans() (spans []span) {
	GinkgoHelper()
	for _, body := range c.taken("/v1/traces") {
		traces, err := (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(body)
		Expect(err).NotTo(HaveOccurred())
		for _, resource := range traces.ResourceSpans().All() {
			Expect(resource.Resource().Attributes().AsRaw()).To(HaveKeyWithValue("service.name", "troupe"))
			for _, scope := range resource.ScopeSpans().All() {
				for _, s := range scope.Spans().All() {
					Expect(s.DroppedAttributesCount()).To(BeZero())
					spans = append(spans, span{
						s.Name(), s.TraceID().String(), s.SpanID().String(), s.ParentSpanID().String(), s.Status().Code() == ptrace.StatusCodeError,
						uint64(s.StartTimestamp()), uint64(s.EndTimestamp()), s.Attributes().AsRaw(),
					})
				}
			}
		}
	}
	return spans
}

func (c *collector) named(name string) []span {
	return slices.DeleteFunc(c.spans(), func(s span) bool { return s.Name != name })
}

// paths names each span with those above it. It fails if one is there twice, or lies outside its parent.
func (c *collector) paths() (paths []string) {
	GinkgoHelper()
	spans, byID := c.spans(), map[string]span{}
	for _, s := range spans {
		Expect(byID).NotTo(HaveKey(s.Trace+s.ID), "%s came twice", s.Name)
		byID[s.Trace+s.ID] = s
	}
	for _, s := range spans {
		path := s.Name
		for s.Parent != "" {
			parent, found := byID[s.Trace+s.Parent]
			Expect(found).To(BeTrue(), "%s has no parent", path)
			Expect(parent.Start <= s.Start && s.Start <= s.End && s.End <= parent.End).To(BeTrue(), "%s lies outside %s", path, parent.Name)
			s, path = parent, parent.Name+" > "+path
		}
		paths = append(paths, path)
	}
	return paths
}

type record struct {
	Name, Span, Severity string
	Attributes           map[string]any
}

func (c *collector) records() (records []record) {
	GinkgoHelper()
	for _, body := range c.taken("/v1/logs") {
		logs, err := (&plog.ProtoUnmarshaler{}).UnmarshalLogs(body)
		Expect(err).NotTo(HaveOccurred())
		for _, resource := range logs.ResourceLogs().All() {
			for _, scope := range resource.ScopeLogs().All() {
				for _, r := range scope.LogRecords().All() {
					records = append(records, record{r.EventName(), r.SpanID().String(), r.SeverityText(), r.Attributes().AsRaw()})
				}
			}
		}
	}
	return records
}

// reading is the latest one, as name{labels} to a value, or for a histogram its count. began is when its sums start.
func (c *collector) reading() (points map[string]float64, began uint64) {
	GinkgoHelper()
	bodies := c.taken("/v1/metrics")
	Expect(bodies).NotTo(BeEmpty())
	metrics, err := (&pmetric.ProtoUnmarshaler{}).UnmarshalMetrics(bodies[len(bodies)-1])
	Expect(err).NotTo(HaveOccurred())
	points = map[string]float64{}
	for _, m := range metrics.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().All() {
		put := func(labels map[string]any, value float64) {
			points[m.Name()+"{"+strings.Trim(strings.TrimPrefix(fmt.Sprint(labels), "map"), "[]")+"}"] = value
		}
		switch m.Type() {
		case pmetric.MetricTypeSum:
			Expect(m.Sum().AggregationTemporality()).To(Equal(pmetric.AggregationTemporalityCumulative))
			for _, p := range m.Sum().DataPoints().All() {
				put(p.Attributes().AsRaw(), p.DoubleValue())
				began = uint64(p.StartTimestamp())
			}
		case pmetric.MetricTypeHistogram:
			for _, p := range m.Histogram().DataPoints().All() {
				put(p.Attributes().AsRaw(), float64(p.Count()))
			}
		default:
			for _, p := range m.Gauge().DataPoints().All() {
				put(p.Attributes().AsRaw(), float64(p.IntValue()))
			}
		}
	}
	return points, began
}

func (c *collector) points() map[string]float64 {
	GinkgoHelper()
	points, _ := c.reading()
	return points
}

package telemetry

import (
	"bytes"
	"context"
	"io"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/supervisor"
)

// ContentType is that of what a Scraper writes.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// exposition is a meter that is read as Prometheus text.
type exposition struct {
	*meter
	registry *prometheus.Registry
}

func newExposition(constant prometheus.Labels) (*exposition, error) {
	registry := prometheus.NewRegistry()
	reader, err := otelprometheus.New(otelprometheus.WithRegisterer(prometheus.WrapRegistererWith(constant, registry)),
		otelprometheus.WithoutTargetInfo(), otelprometheus.WithoutScopeInfo())
	if err != nil {
		return nil, err
	}
	measured, err := newMeter(reader, resource.Empty())
	return &exposition{meter: measured, registry: registry}, err
}

func (e *exposition) text() ([]byte, error) {
	families, err := e.registry.Gather()
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&text, family); err != nil {
			return nil, err
		}
	}
	return text.Bytes(), nil
}

// Scraper answers a Prometheus server. It is safe for concurrent use.
type Scraper struct {
	mu      sync.Mutex
	reader  *reader
	metrics *exposition
}

// NewScraper returns a Scraper, which costs nothing until it is used.
func NewScraper(client *supervisor.Client) *Scraper { return &Scraper{reader: newReader(client)} }

// Write reads what is new in the sessions, and writes the totals of every session
// that it was ever given, with the daemon's own metrics. On an error it writes nothing.
func (s *Scraper) Write(ctx context.Context, to io.Writer, sessions []messages.View) error {
	text, err := s.scrape(ctx, sessions)
	if err == nil {
		_, err = to.Write(text)
	}
	return err
}

func (s *Scraper) scrape(ctx context.Context, sessions []messages.View) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.metrics == nil {
		metrics, err := newExposition(nil)
		if err != nil {
			return nil, err
		}
		s.metrics, s.reader.meter = metrics, metrics.meter
	}
	if err := s.reader.readSessions(ctx, sessions); err != nil {
		return nil, err
	}
	if err := s.reader.readTree(ctx); err != nil {
		return nil, err
	}
	return s.metrics.text()
}

package telemetry

import (
	"context"
	"os"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

const (
	scope     = "github.com/troupe-agent/troupe"
	schemaURL = "https://opentelemetry.io/schemas/1.45.0"
)

// forgetEnvironment leaves the config as the only word on an export. The SDK reads OTEL_* in
// many places, some with no option to override them, and those variables are meant for the user's own programs.
func forgetEnvironment() {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "OTEL_") {
			_ = os.Unsetenv(name) // it cannot fail on Linux
		}
	}
}

func present(attributes []attribute.KeyValue) []attribute.KeyValue {
	return slices.DeleteFunc(attributes, func(a attribute.KeyValue) bool { return !a.Valid() })
}

// spanReplay has the SDK build spans with the journal's ids and times. It is its own
// processor, because the SDK's batch in the background and would hide what was delivered.
type spanReplay struct {
	inert
	tracer trace.Tracer
	next   trace.SpanContext
	built  []sdktrace.ReadOnlySpan
}

func newSpanReplay(from *resource.Resource) *spanReplay {
	r := &spanReplay{}
	r.tracer = sdktrace.NewTracerProvider(sdktrace.WithResource(from), sdktrace.WithSampler(sdktrace.AlwaysSample()),
		sdktrace.WithIDGenerator(r), sdktrace.WithSpanProcessor(r)).Tracer(scope, trace.WithSchemaURL(schemaURL))
	return r
}

func (r *spanReplay) build(ctx context.Context, spans []*span) (built []sdktrace.ReadOnlySpan) {
	for _, s := range spans {
		r.next = s.id
		_, open := r.tracer.Start(trace.ContextWithSpanContext(ctx, s.parent), s.name,
			trace.WithTimestamp(s.start), trace.WithSpanKind(s.kind), trace.WithAttributes(present(s.attributes)...))
		if s.failure != "" {
			open.SetAttributes(attribute.String("error.type", s.failure))
			open.SetStatus(codes.Error, "")
		}
		open.End(trace.WithTimestamp(s.end))
	}
	built, r.built = r.built, nil
	return built
}

func (r *spanReplay) NewIDs(context.Context) (trace.TraceID, trace.SpanID) {
	return r.next.TraceID(), r.next.SpanID()
}

func (r *spanReplay) NewSpanID(context.Context, trace.TraceID) trace.SpanID { return r.next.SpanID() }

func (*spanReplay) OnStart(context.Context, sdktrace.ReadWriteSpan) {}

func (r *spanReplay) OnEnd(ended sdktrace.ReadOnlySpan) { r.built = append(r.built, ended) }

// recordReplay is spanReplay for log records.
type recordReplay struct {
	inert
	logger log.Logger
	built  []sdklog.Record
}

func newRecordReplay(from *resource.Resource) *recordReplay {
	r := &recordReplay{}
	r.logger = sdklog.NewLoggerProvider(sdklog.WithResource(from), sdklog.WithProcessor(r)).Logger(scope, log.WithSchemaURL(schemaURL))
	return r
}

func (r *recordReplay) build(ctx context.Context, records []*record) (built []sdklog.Record) {
	for _, each := range records {
		var made log.Record
		made.SetEventName(each.name)
		made.SetBody(attribute.StringValue(each.name))
		made.SetTimestamp(each.at)
		made.SetSeverity(each.severity)
		made.SetSeverityText(each.severity.String())
		made.AddAttributes(append(present(each.attributes), attribute.Int64("troupe.seq", each.seq))...)
		r.logger.Emit(trace.ContextWithSpanContext(ctx, each.within), made)
	}
	built, r.built = r.built, nil
	return built
}

func (*recordReplay) Enabled(context.Context, sdklog.EnabledParameters) bool { return true }

func (r *recordReplay) OnEmit(_ context.Context, emitted *sdklog.Record) error {
	r.built = append(r.built, emitted.Clone())
	return nil
}

// inert is the part of a processor that has nothing to do when nothing is queued.
type inert struct{}

func (inert) Shutdown(context.Context) error { return nil }

func (inert) ForceFlush(context.Context) error { return nil }

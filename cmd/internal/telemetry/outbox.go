package telemetry

import (
	"context"
	"slices"
)

// batchSize is how many spans, or records, are held before they are posted. It bounds memory and a request's size.
const batchSize = 1000

// outbox holds what the collector has yet to be given. A nil one takes nothing.
type outbox struct {
	collector *collector
	cursor    *cursor
	spans     []*span
	records   []*record
	// sentSpans and sentRecords count what the collector has taken.
	sentSpans, sentRecords int
}

func (o *outbox) holdSpan(s *span) {
	if o != nil && o.collector.takesSpans() && s.seq > o.cursor.Traces[s.journal] {
		o.spans = append(o.spans, s)
	}
}

func (o *outbox) holdRecord(r *record) {
	if o != nil && o.collector.takesRecords() && r.seq > o.cursor.Logs[r.journal] {
		o.records = append(o.records, r)
	}
}

func (o *outbox) full() bool { return o != nil && max(len(o.spans), len(o.records)) >= batchSize }

// deliver posts what is held. A refusal is not its error: the collector keeps that, and takes no more.
func (o *outbox) deliver(ctx context.Context) error {
	if o == nil || len(o.spans)+len(o.records) == 0 {
		return nil
	}
	unlock, err := o.cursor.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	spans, records := o.spans, o.records
	o.spans, o.records = nil, nil
	if sent := post(ctx, o.cursor.Traces, spans, o.collector.postSpans); sent > 0 {
		o.sentSpans += sent
		if err := o.cursor.save(); err != nil {
			return err
		}
	}
	if sent := post(ctx, o.cursor.Logs, records, o.collector.postRecords); sent > 0 {
		o.sentRecords += sent
		return o.cursor.save()
	}
	return nil
}

func (p *place) from() *place { return p }

// post sends the items that lie past the cursor, and moves it only over those that were taken.
func post[T interface{ from() *place }](ctx context.Context, reached map[string]int64, items []T, send func(context.Context, []T) bool) int {
	items = slices.DeleteFunc(items, func(item T) bool { return item.from().seq <= reached[item.from().journal] })
	if len(items) == 0 || !send(ctx, items) {
		return 0
	}
	for _, item := range items {
		reached[item.from().journal] = item.from().seq
	}
	return len(items)
}

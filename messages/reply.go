// Package messages owns troupe's vocabulary: the commands that clients send,
// their replies, the events of the journal, the end-reason table, and the pure
// fold from events to a session's View. It does no I/O.
package messages

// Request is a message that is answered with an R. A type becomes one by embedding Reply.
type Request[R any] interface {
	// Open readies the request for an answer and returns where it will arrive.
	Open() <-chan Result[R]
}

// Result is the answer to a Request.
type Result[R any] struct {
	Value R
	Err   error
}

// Reply is a one-slot answer. The first answer wins, and answering never blocks.
type Reply[R any] struct {
	slot chan Result[R]
}

// Open implements Request.
func (r *Reply[R]) Open() <-chan Result[R] {
	if r.slot == nil {
		r.slot = make(chan Result[R], 1)
	}
	return r.slot
}

// Respond answers the request.
func (r *Reply[R]) Respond(value R, err error) {
	select {
	case r.slot <- Result[R]{Value: value, Err: err}:
	default:
	}
}

// Refuse answers the request with an error, whatever it would have returned.
func (r *Reply[R]) Refuse(err error) {
	var none R
	r.Respond(none, err)
}

// Done is the answer to a request that has nothing to return.
type Done struct{}

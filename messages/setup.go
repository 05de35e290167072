package messages

// ListModels asks one of the caller's providers for its model ids, which also tries its key.
type ListModels struct {
	Reply[[]string]
	Caller   Caller
	Provider string
}

// FindGate asks for the gate that a new run would pin in the caller's directory, or nil.
type FindGate struct {
	Reply[*Gate]
	Caller Caller
}

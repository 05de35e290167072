package provider

var (
	comma   = []byte(",")
	closing = []byte("]}")
)

// list lays pieces out as the conversation's array, without copying them.
type list struct {
	body
	started bool
	frame   *Frame   // still open, for the next piece to join
	waiting [][]byte // elements that follow the current run of tool results
}

func (l *list) push(piece Piece, isResult bool) {
	if !isResult {
		l.release()
	}
	switch {
	case len(piece.Body) == 0:
	case piece.Frame == nil:
		l.element(piece.Body)
	case piece.Frame == l.frame:
		l.add(l.frame.Between, piece.Body)
	default:
		l.element(piece.Frame.Open)
		l.add(piece.Body)
		l.frame = piece.Frame
	}
	if piece.AfterResults != nil {
		l.waiting = append(l.waiting, piece.AfterResults)
	}
}

func (l *list) element(start []byte) {
	l.closeFrame()
	if l.started {
		l.add(comma)
	}
	l.add(start)
	l.started = true
}

func (l *list) closeFrame() {
	if l.frame != nil {
		l.add(l.frame.Close)
		l.frame = nil
	}
}

func (l *list) release() {
	for _, element := range l.waiting {
		l.element(element)
	}
	l.waiting = nil
}

func (l *list) end() body {
	l.release()
	l.closeFrame()
	l.add(closing)
	return l.body
}

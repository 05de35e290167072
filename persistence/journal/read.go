package journal

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/troupe-agent/troupe/messages"
)

// viewVersion rises whenever the fold changes. A stored view of another version is
// ignored, and folded again from the events.
const viewVersion = 10

// ErrNotFound means that no session has the key.
var ErrNotFound = errors.New("no such session")

// errEnough ends a scan early.
var errEnough = errors.New("enough")

type storedView struct {
	Version int           `json:"version"`
	View    messages.View `json:"view"`
}

// View returns the fold of a session's events.
func (s *Store) View(key string) (view messages.View, err error) {
	err = s.read(func(r reader) error {
		view, err = r.view(key)
		return err
	})
	return view, err
}

func (r reader) view(key string) (messages.View, error) {
	value, err := r.get([]byte(viewPrefix + key))
	if err != nil {
		return messages.View{}, err
	}
	var stored storedView
	if json.Unmarshal(value, &stored) != nil || stored.Version != viewVersion {
		stored = storedView{}
	}
	view := stored.View
	err = r.scan(key, view.Seq, false, decoded(func(event messages.Event) error {
		view.Apply(event)
		return nil
	}))
	if err == nil && view.Seq == 0 {
		err = ErrNotFound
	}
	return view, err
}

// scan visits the JSON of each event after a seq. The bytes are good only during the visit.
// Seqs have no gaps, so it needs no iterator, whose set-up costs more than a few lookups.
func (r reader) scan(key string, after int64, withMessages bool, visit func(line []byte) error) error {
	for seq := after + 1; ; seq++ {
		line, err := r.event(key, seq, withMessages)
		if err != nil {
			return err
		}
		if line == nil {
			return r.checkEnd(key, seq)
		}
		if err := visit(line); err != nil {
			return err
		}
	}
}

// checkEnd makes sure that a session does end before a seq, as far as its stored view tells.
func (r reader) checkEnd(key string, seq int64) error {
	known, err := r.viewSeq(key)
	if known >= seq && !r.store.wasDropped(key, everything) {
		return r.store.damaged(fmt.Sprintf("it lacked event %d of %s", seq, key))
	}
	return err
}

// wasDropped says that a session was removed, or pruned as far as a seq. It asks in a
// transaction of its own, as a drop also takes keys from under earlier ones.
func (s *Store) wasDropped(key string, seq int64) (dropped bool) {
	_ = s.read(func(r reader) error { // it fails only over other damage
		mark, err := r.get([]byte(droppedPrefix + key))
		through, _ := strconv.ParseInt(string(mark), 10, 64) // the mark of a removal is empty
		// In a store that is being salvaged, a view that is gone was lost.
		removed := mark != nil && len(mark) == 0 || !s.scratch && !r.has([]byte(viewPrefix+key))
		dropped = removed || seq <= through
		return err
	})
	return dropped
}

func (r reader) viewSeq(key string) (int64, error) {
	stored, err := r.get([]byte(viewPrefix + key))
	return gjson.GetBytes(stored, "view.seq").Int(), err
}

const messageField = `,"message":`

// joined is an event's line with its message, if it has one.
func joined(line, message []byte) []byte {
	if message == nil {
		return line
	}
	return slices.Concat(line[:len(line)-1], []byte(messageField), message, []byte("}"))
}

// event returns nil for one that is not there.
func (r reader) event(key string, seq int64, withMessage bool) ([]byte, error) {
	item, err := r.item(seqKey(eventPrefix, key, seq))
	if item == nil {
		return nil, err
	}
	line, err := r.value(item)
	if err != nil || !withMessage {
		return line, err
	}
	for _, prefix := range []string{transcriptPrefix, objectPrefix} {
		message, err := r.get(seqKey(prefix, key, seq))
		if err != nil {
			return nil, err
		}
		if message != nil {
			return joined(line, message), nil
		}
	}
	if item.UserMeta() == hasMessage && !r.store.wasDropped(key, seq) {
		return nil, r.store.damaged(fmt.Sprintf("it lacked the message of event %d of %s", seq, key))
	}
	return line, nil
}

func decoded(visit func(messages.Event) error) func([]byte) error {
	return func(line []byte) error {
		var event messages.Event
		if err := event.UnmarshalJSON(line); err != nil {
			return fmt.Errorf("the journal is damaged: %w; `troupe daemon rebuild` restores it from the sessions' exports", err)
		}
		return visit(event)
	}
}

func (s *Store) lines(key string, after int64, visit func(line []byte) error) error {
	return s.read(func(r reader) error { return r.scan(key, after, true, visit) })
}

// Replay visits a session's events after a seq, with their messages.
func (s *Store) Replay(key string, after int64, visit func(messages.Event)) error {
	return s.lines(key, after, decoded(func(event messages.Event) error {
		visit(event)
		return nil
	}))
}

// Page returns the events after a seq, stopping once they pass maxBytes.
func (s *Store) Page(key string, after int64, maxBytes int) ([]messages.Event, error) {
	return s.page(key, after, maxBytes, true)
}

// BarePage is Page without the events' messages.
func (s *Store) BarePage(key string, after int64, maxBytes int) ([]messages.Event, error) {
	return s.page(key, after, maxBytes, false)
}

func (s *Store) page(key string, after int64, maxBytes int, withMessages bool) (events []messages.Event, err error) {
	keep := decoded(func(event messages.Event) error {
		events = append(events, event)
		return nil
	})
	err = s.read(func(r reader) error {
		return r.scan(key, after, withMessages, func(line []byte) error {
			if maxBytes <= 0 {
				return errEnough
			}
			maxBytes -= len(line)
			return keep(line)
		})
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return events, err
}

// Has says whether a session has an event with this seq, or a log has or had a record.
func (s *Store) Has(key string, seq int64) (has bool) {
	_ = s.read(func(r reader) error { // a closed store has none
		if !isLog(key) {
			has = r.has(seqKey(eventPrefix, key, seq))
			return nil
		}
		first, err := r.firstSeq(key)
		has = r.has(recordKey(key, max(seq, first)))
		return err
	})
	return has
}

// Checkpoint returns the latest snapshot of a session's actor or a log's, or nil.
func (s *Store) Checkpoint(key string) (checkpoint []byte, err error) {
	err = s.read(func(r reader) error {
		checkpoint, err = r.get([]byte(checkpointPrefix + key + "/"))
		return err
	})
	return checkpoint, err
}

// Keys returns, in order, the keys of the sessions whose key starts with prefix.
func (s *Store) Keys(prefix string) (keys []string) {
	s.eachKey(viewPrefix+prefix, false, func(rest []byte) bool {
		keys = append(keys, prefix+string(rest))
		return true
	})
	return keys
}

// Live returns the keys of the sessions that have no end.
func (s *Store) Live() (keys []string) {
	s.eachKey(livePrefix, false, func(rest []byte) bool {
		keys = append(keys, string(rest))
		return true
	})
	return keys
}

// Recent returns a repository's sessions, the one last started or resumed first.
// A limit of 0 returns all.
func (s *Store) Recent(repoID string, limit int) (keys []string) {
	seen := map[string]bool{}
	s.eachKey(recentPrefix+repoID+"/", true, func(rest []byte) bool {
		if key := string(rest[binary.Size(uint64(0)):]); !seen[key] {
			seen[key], keys = true, append(keys, key)
		}
		return len(keys) != limit
	})
	return keys
}

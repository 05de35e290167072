package journal

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/dgraph-io/badger/v4"

	"github.com/troupe-agent/troupe/messages"
)

const (
	// viewEvery bounds the events that reading a live session's view has to fold.
	viewEvery = 128
	// groupBytes keeps a transaction well under Badger's cap for our memtable size.
	groupBytes = 512 << 10
	// entryOverhead is a generous guess at Badger's framing of one entry.
	entryOverhead = 128
)

// ErrStale means that the events do not follow the session's last one. It fences
// off a writer that was abandoned, or that lost a race.
var ErrStale = errors.New("the session has moved on")

// Batch is events of one session, or records of one log, that are written all or not at all.
type Batch struct {
	Key    string
	Events []messages.Event
	// Records take the place of Events when Key names a log. Those under 128 KiB each must come to under 1 MB.
	Records []messages.Record
	// Checkpoint, if set, replaces the actor's snapshot.
	Checkpoint []byte
	// Urgent marks the last words of a session on a full disk.
	Urgent bool
}

type entry struct {
	key, value []byte
	remove     bool
	// log and seq are the place of a value that is a record.
	log string
	seq int64
	// meta is Badger's byte beside a value.
	meta byte
	// tail, on the last entry of a session's batch, is that batch.
	tail *tailLines
}

// hasMessage is the meta of an event whose message is stored apart from it.
const hasMessage = 1

// group is batches that share one transaction, and so one sync.
type group struct {
	entries  []entry
	members  []int
	sessions map[string]bool
	bytes    int64
}

// Write syncs the batches, as many at a time as fit, and returns each one's result.
// Writing a batch that is already there succeeds and changes nothing.
func (s *Store) Write(batches ...Batch) []error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.closed {
		return slices.Repeat([]error{badger.ErrDBClosed}, len(batches))
	}
	results := make([]error, len(batches))
	open := group{sessions: map[string]bool{}}
	commit := func() {
		err := s.commit(open.entries)
		for _, member := range open.members {
			results[member] = err
		}
		open = group{sessions: map[string]bool{}}
	}
	for i, batch := range batches {
		if open.sessions[batch.Key] {
			commit()
		}
		entries, err := s.prepare(batch)
		total, inline := sizes(entries)
		if err == nil {
			err = s.space.admit(total, batch.Urgent)
		}
		if err != nil {
			results[i] = err
			continue
		}
		if open.bytes+inline > groupBytes {
			commit()
		}
		open.entries, open.members = append(open.entries, entries...), append(open.members, i)
		open.sessions[batch.Key], open.bytes = true, open.bytes+inline
	}
	commit()
	return results
}

// sizes returns the bytes that entries take on disk, and those that count against a transaction.
func sizes(entries []entry) (total, inline int64) {
	for _, e := range entries {
		size := int64(len(e.key) + entryOverhead)
		total += size + int64(len(e.value))
		if len(e.value) < largeValue {
			size += int64(len(e.value))
		}
		inline += size
	}
	return total, inline
}

func (s *Store) commit(entries []entry) error {
	if len(entries) == 0 {
		return nil
	}
	if found := s.damage.Load(); found != nil {
		return found
	}
	if !s.scratch {
		if err := s.copyOut(entries); err != nil {
			return err
		}
		for _, e := range entries {
			if e.tail != nil {
				s.tails.extend(s.stateDir, *e.tail)
			}
		}
	}
	err := s.db.Update(func(txn *badger.Txn) (err error) {
		for _, e := range append(entries, ringEntry(s.latest.commit+1)) {
			if e.remove {
				err = txn.Delete(e.key)
			} else {
				err = txn.SetEntry(badger.NewEntry(e.key, e.value).WithMeta(e.meta))
			}
			if err != nil {
				break
			}
		}
		return err
	})
	if err == nil {
		s.committed(entries)
	}
	return err
}

// committed counts a commit, and tells the witness. That is synced, but for what afterPowerCut answers for.
func (s *Store) committed(entries []entry) {
	s.latest.commit++
	s.latest.values = s.latest.values.after(s.dir, entries)
	var keys []string
	allLive := true
	for _, e := range entries {
		if e.tail != nil {
			keys, s.latest.seqs[e.tail.key] = append(keys, e.tail.key), e.tail.last
			allLive = allLive && e.tail.wasLive
		} else if e.log != "" {
			keys, s.latest.seqs[e.log] = append(keys, e.log), e.seq
			allLive = false
		}
	}
	if s.scratch {
		return
	}
	s.testify(slices.Compact(keys))
	if (len(keys) == 0 || !allLive) && s.witnessFile.File != nil {
		_ = syncData(s.witnessFile.File) // the commit stands without it
	}
}

func (s *Store) prepare(batch Batch) (entries []entry, err error) {
	err = s.read(func(r reader) error {
		if len(batch.Records) > 0 {
			entries, err = r.prepareRecords(batch)
			return err
		}
		if written, err := r.checkPlace(batch); written || err != nil {
			return err
		}
		live := r.has([]byte(livePrefix + batch.Key))
		refresh, tail := false, &tailLines{key: batch.Key, wasLive: live, live: live}
		for _, event := range batch.Events {
			if entries, err = appendEvent(entries, tail, event); err != nil {
				return err
			}
			refresh = refresh || event.Seq%viewEvery == 0 || changesListing(event.Body)
		}
		entries[len(entries)-1].tail = tail
		if batch.Checkpoint != nil {
			entries = append(entries, entry{key: []byte(checkpointPrefix + batch.Key + "/"), value: batch.Checkpoint})
		}
		if refresh {
			entries, err = r.appendView(entries, batch)
		}
		return err
	})
	return entries, err
}

// checkPlace makes sure that the batch comes right after the session's last event.
func (r reader) checkPlace(batch Batch) (written bool, err error) {
	first := batch.Events[0]
	for i, event := range batch.Events {
		if event.Seq != first.Seq+int64(i) {
			return false, ErrStale
		}
	}
	stored, err := r.get(seqKey(eventPrefix, batch.Key, first.Seq))
	if err != nil {
		return false, err
	}
	if stored != nil {
		var there messages.Event
		if json.Unmarshal(stored, &there) == nil && there.TS.Equal(first.TS) && there.Body.Type() == first.Body.Type() {
			return true, nil
		}
		return false, ErrStale
	}
	if first.Seq != 1 && !r.has(seqKey(eventPrefix, batch.Key, first.Seq-1)) {
		return false, ErrStale
	}
	return false, nil
}

// appendEvent adds an event to the entries, and its line to the tail.
func appendEvent(entries []entry, tail *tailLines, event messages.Event) (_ []entry, err error) {
	key, stored := tail.key, entry{key: seqKey(eventPrefix, tail.key, event.Seq)}
	var message []byte
	if event.Message != nil {
		if message, err = json.Marshal(event.Message); err != nil {
			return nil, err
		}
		prefix := transcriptPrefix
		if len(message) >= largeValue {
			prefix = objectPrefix
		}
		entries = append(entries, entry{key: seqKey(prefix, key, event.Seq), value: message})
		event.Message, stored.meta = nil, hasMessage
	}
	switch event.Body.(type) {
	case messages.ExecutionStarted:
		_, repoID, _ := strings.Cut(key, "@")
		recent := binary.BigEndian.AppendUint64([]byte(recentPrefix+repoID+"/"), uint64(event.TS.UnixNano()))
		entries = append(entries, entry{key: append(recent, key...)}, entry{key: []byte(livePrefix + key)})
		tail.live = true
	case messages.Ended:
		entries = append(entries, entry{key: []byte(livePrefix + key), remove: true})
		tail.live = false
	}
	if stored.value, err = event.MarshalJSON(); err != nil {
		return nil, err
	}
	tail.last, tail.lines = event.Seq, appendSealed(tail.lines, joined(stored.value, message))
	return append(entries, stored), nil
}

func changesListing(body messages.Body) bool {
	switch body.(type) {
	case messages.SessionStarted, messages.ExecutionStarted, messages.Ended, messages.Merged:
		return true
	}
	return false
}

func (r reader) appendView(entries []entry, batch Batch) ([]entry, error) {
	view, err := r.view(batch.Key)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return nil, err
	}
	for _, event := range batch.Events {
		view.Apply(event)
	}
	value, err := json.Marshal(storedView{Version: viewVersion, View: view})
	return append(entries, entry{key: []byte(viewPrefix + batch.Key), value: value}), err
}

package journal

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/outputs"
)

// Prune drops the transcripts, checkpoints and large objects of ended sessions, and leaves
// a pruned.json with each. Their events stay, with no messages. Only the writer may call it.
func (s *Store) Prune(stateDir string, keys []string) (pruned []messages.Pruned, err error) {
	var marks []entry
	var dropped []string
	for _, key := range keys {
		view, err := s.View(key)
		if err != nil {
			return nil, err
		}
		receipt := messages.Pruned{SessionID: view.SessionID, At: time.Now().UTC()}
		for prefix, count := range map[string]*int{transcriptPrefix: &receipt.Transcripts, checkpointPrefix: &receipt.Checkpoints, objectPrefix: &receipt.Objects} {
			s.eachKey(prefix+key+"/", false, func([]byte) bool { *count++; return true })
		}
		if !view.Live && receipt.Transcripts+receipt.Checkpoints+receipt.Objects > 0 {
			pruned, dropped = append(pruned, receipt), append(dropped, key)
			seq := strconv.AppendInt(nil, view.Seq, 10)
			marks = append(marks, entry{key: []byte(droppedPrefix + key), value: seq}, entry{key: []byte(pruningPrefix + key), value: seq})
		}
	}
	if err := s.mark(marks); err != nil {
		return nil, err
	}
	if err := s.finishPrunes(); err != nil {
		return nil, err
	}
	for i, key := range dropped {
		err = errors.Join(err, replaceJSON(filepath.Join(SessionDir(stateDir, key), "pruned.json"), pruned[i]))
	}
	return pruned, err
}

// mark commits the entries that say what is about to be dropped. Dropping compacts, and rewrites the copies, so it needs a sound store.
func (s *Store) mark(marks []entry) error {
	if len(marks) == 0 {
		return nil
	}
	if err := errors.Join(s.Room(), s.scrub(everything)); err != nil {
		return err
	}
	return s.commitAll(marks)
}

// commitAll keeps each pair of entries in one transaction.
func (s *Store) commitAll(entries []entry) error {
	for some := range slices.Chunk(entries, 1000) {
		if err := s.commit(some); err != nil {
			return err
		}
	}
	return nil
}

// finishPrunes drops what is marked, from the store and then from its copies. A session that has gone on since keeps its messages.
func (s *Store) finishPrunes() error {
	seqs := map[string]string{}
	if err := s.read(func(r reader) error {
		return r.eachValue(pruningPrefix, func(name, seq []byte) error { seqs[string(name)] = string(seq); return nil })
	}); err != nil || len(seqs) == 0 {
		return err
	}
	var prefixes [][]byte
	var sessions []string
	var done []entry
	logs := false
	for name, seq := range seqs {
		done = append(done, entry{key: []byte(pruningPrefix + name), remove: true})
		if isLog(name) {
			logs, prefixes = true, append(prefixes, prefixesBelow(name, s.CutThrough(name))...)
		} else if view, err := s.View(name); err == nil && strconv.FormatInt(view.Seq, 10) == seq {
			sessions, prefixes = append(sessions, name), append(prefixes, prefixesOf(name, transcriptPrefix, checkpointPrefix, objectPrefix)...)
		}
	}
	if err := s.drop(prefixes); err != nil {
		return err
	}
	for _, key := range sessions {
		if err := OutputsDir(s.stateDir, key).Remove(); err != nil {
			return err
		}
		if err := s.Export(s.stateDir, key); err != nil {
			return err
		}
	}
	if logs {
		if err := s.writeMirror(s.stateDir); err != nil {
			return err
		}
	}
	return s.commitAll(done)
}

func prefixesOf(key string, kinds ...string) (prefixes [][]byte) {
	for _, kind := range kinds {
		prefixes = append(prefixes, []byte(kind+key+"/"))
	}
	return prefixes
}

// Remove deletes ended sessions and their directories. Cut short, it can be repeated. Only the writer may call it.
func (s *Store) Remove(stateDir string, keys []string) error {
	var prefixes [][]byte
	var marks []entry
	for _, key := range keys {
		view, err := s.View(key)
		if err == nil && view.Live {
			err = fmt.Errorf("session %s is still running; end it with `troupe stop %[1]s` first", view.SessionID)
		}
		if err != nil {
			return err
		}
		prefixes = append(prefixes, prefixesOf(key, eventPrefix, transcriptPrefix, checkpointPrefix, objectPrefix)...)
		marks = append(marks, entry{key: []byte(droppedPrefix + key)})
	}
	if err := s.mark(marks); err != nil {
		return err
	}
	if err := s.rewriteWitness(); err != nil { // or a repair would report them as lost
		return err
	}
	if err := s.drop(prefixes); err != nil {
		return err
	}
	for _, key := range keys {
		_, repoID, _ := strings.Cut(key, "@")
		entries := []entry{{key: []byte(viewPrefix + key), remove: true}, {key: []byte(droppedPrefix + key), remove: true}}
		s.eachKey(recentPrefix+repoID+"/", false, func(rest []byte) bool {
			if string(rest[binary.Size(uint64(0)):]) == key {
				entries = append(entries, entry{key: append([]byte(recentPrefix+repoID+"/"), rest...), remove: true})
			}
			return true
		})
		if err := errors.Join(os.RemoveAll(SessionDir(stateDir, key)), os.RemoveAll(WorkDir(stateDir, key))); err != nil {
			return err
		}
		if err := s.commit(entries); err != nil {
			return err
		}
	}
	return nil
}

// drop gives the space back at once, which deleting the keys would not. The value
// log file that is being written to gives its share back at a later drop.
func (s *Store) drop(prefixes [][]byte) error {
	if len(prefixes) == 0 {
		return nil
	}
	if err := s.db.DropPrefix(prefixes...); err != nil {
		return err
	}
	s.space.written, s.space.reserved = 0, 0 // the write-ahead log is a new file
	s.space.reserve(0)
	for s.db.RunValueLogGC(0.1) == nil {
	}
	s.listTables()
	return nil
}

// Messages visits the messages of a session's conversation, the system prompt too. One
// whose JSON lacks literal is skipped unread. It goes on past one that is damaged.
func (s *Store) Messages(key, literal string, visit func(seq int64, message *messages.Message)) (failed error) {
	needle, _ := json.Marshal(literal) // a string always encodes
	for _, kind := range []string{transcriptPrefix, objectPrefix} {
		err := s.read(func(r reader) error {
			return r.eachValue(kind+key+"/", func(rest, value []byte) error {
				if bytes.HasPrefix(value, []byte("{")) && !bytes.Contains(value, needle[1:len(needle)-1]) {
					return nil
				}
				seq, message := int64(binary.BigEndian.Uint64(rest)), new(messages.Message)
				if err := json.Unmarshal(value, message); err != nil && failed == nil {
					failed = fmt.Errorf("message %d: %w", seq, err)
				}
				visit(seq, message)
				return nil
			})
		})
		failed = errors.Join(failed, err)
	}
	return failed
}

// WorkDir is where a run keeps its private git index.
func WorkDir(stateDir, key string) string {
	id, repoID, _ := strings.Cut(key, "@")
	return filepath.Join(stateDir, "repos", repoID, "work", id)
}

// OutputsDir is where a session keeps the outputs that were too long for a result. A run's tree has a file "outputs" beside it.
func OutputsDir(stateDir, key string) outputs.Dir {
	return outputs.Dir(filepath.Join(WorkDir(stateDir, key), "long-outputs"))
}

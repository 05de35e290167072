package journal

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/troupe-agent/troupe/messages"
)

// mirrorName is the readable copy of every log, beside the store, from which Rebuild restores them.
// A record is appended before it is committed, so no kill leaves a gap. One that was never
// committed is followed by the record that took its seq.
const mirrorName = "records.jsonl"

// logMark starts each line of the mirror, and each record in a backup.
const logMark = `{"log":`

type loggedRecord struct {
	Log string `json:"log"`
	messages.Record
}

func appendLogged(lines []byte, log string, record []byte) []byte {
	name, _ := json.Marshal(log) // a string always encodes
	return append(append(append(append(append(lines, logMark...), name...), ','), record[1:]...), '\n')
}

// copyOut appends the records among entries to the mirror. It is not synced: the store is the truth.
func (s *Store) copyOut(entries []entry) (err error) {
	var lines []byte
	for _, e := range entries {
		if e.log != "" {
			lines = appendLogged(lines, e.log, e.value)
		}
	}
	if len(lines) == 0 || s.unmirrored {
		return nil
	}
	if s.mirror == nil {
		if s.mirror, err = os.OpenFile(filepath.Join(filepath.Dir(s.dir), mirrorName), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
			return err
		}
		lines = append([]byte("\n"), lines...) // an earlier writer may have stopped in mid line
	}
	if _, err = s.mirror.Write(lines); err != nil {
		_ = s.mirror.Close()
		s.mirror = nil
	}
	return err
}

// mirrorAll appends every log to the mirror, where it takes the place of what that log had.
func (s *Store) mirrorAll() error {
	s.unmirrored = false
	for _, log := range s.Logs("") {
		if err := s.recordLines(log, 0, func(line []byte) error { return s.copyOut([]entry{{log: log, value: line}}) }); err != nil {
			return err
		}
	}
	return nil
}

// recordLoader writes records as a backup or the mirror lists them.
type recordLoader struct {
	store   *Store
	last    map[string]int64
	entries []entry
	bytes   int
}

func (l *recordLoader) add(line []byte) error {
	var logged loggedRecord
	if err := json.Unmarshal(line, &logged); err != nil {
		return fmt.Errorf("is damaged (%w)", err)
	}
	last := l.last[logged.Log]
	if logged.Seq < 1 || logged.Seq > last+1 || logged.Log == "" {
		return errors.New("is out of place in " + strconv.Quote(logged.Log))
	}
	for ; last > logged.Seq; last-- {
		if err := l.put(entry{key: recordKey(logged.Log, last), remove: true}); err != nil {
			return err
		}
	}
	l.last[logged.Log] = logged.Seq
	value, err := json.Marshal(logged.Record)
	if err == nil && logged.Seq == 1 {
		err = l.put(entry{key: []byte(logPrefix + logged.Log)})
	}
	return errors.Join(err, l.put(entry{key: recordKey(logged.Log, logged.Seq), value: value, log: logged.Log}))
}

func (l *recordLoader) put(e entry) error {
	if l.entries, l.bytes = append(l.entries, e), l.bytes+len(e.key)+len(e.value)+entryOverhead; l.bytes > groupBytes {
		return l.flush()
	}
	return nil
}

func (l *recordLoader) flush() error {
	total, _ := sizes(l.entries)
	err := l.store.space.admit(total, false)
	if err == nil {
		err = l.store.commit(l.entries)
	}
	l.entries, l.bytes = nil, 0
	return err
}

// loadMirror restores the logs. A bad line costs its own log the records from there on, and the other logs nothing.
func (s *Store) loadMirror(stateDir string, report *Replaced) error {
	file, err := os.Open(filepath.Join(stateDir, mirrorName))
	if err != nil {
		if !errors.Is(err, os.ErrNotExist) {
			report.Warnings = append(report.Warnings, err.Error())
		}
		return nil
	}
	defer file.Close()
	s.unmirrored = true
	loader, lines, skipped := recordLoader{store: s, last: map[string]int64{}}, bufio.NewReader(file), 0
	for number := 1; err == nil; number++ {
		var line []byte
		if line, err = lines.ReadBytes('\n'); len(line) <= 1 {
			continue
		}
		if bad := loader.add(line); errors.Is(bad, ErrNoSpace) {
			return bad
		} else if bad != nil {
			if skipped++; skipped == 1 {
				report.Warnings = append(report.Warnings, fmt.Sprintf("%s: line %d %v; what depends on it was left out", mirrorName, number, bad))
			}
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	return loader.flush()
}

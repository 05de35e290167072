package journal

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/troupe-agent/troupe/messages"
)

// backupMark is the comment in the gzip header of a backup. The rest is every
// session's events, one a line, as in logs.jsonl. Format 2 goes on with every
// log's records, as in the mirror; a store with no log is written as format 1.
const (
	backupKind         = "troupe backup "
	backupMark         = backupKind + "1"
	backupMarkWithLogs = backupKind + "2"
)

// Backup writes every session to a file that does not exist yet, and counts them.
func (s *Store) Backup(path string) (int, error) {
	if _, err := os.Lstat(path); err == nil {
		return 0, fmt.Errorf("%s already exists; name a new file", path)
	}
	keys, logs := s.Keys(""), s.Logs("")
	err := replace(path, func(w io.Writer) error {
		packed := gzip.NewWriter(w)
		if packed.Comment = backupMark; len(logs) > 0 {
			packed.Comment = backupMarkWithLogs
		}
		for _, key := range keys {
			if err := s.lines(key, 0, func(line []byte) error {
				_, err := packed.Write(append(line, '\n'))
				return err
			}); err != nil {
				return err
			}
		}
		for _, log := range logs {
			if err := s.recordLines(log, 0, func(line []byte) error {
				_, err := packed.Write(appendLogged(nil, log, line))
				return err
			}); err != nil {
				return err
			}
		}
		return packed.Close()
	})
	if err != nil {
		return 0, fmt.Errorf("cannot write the backup: %w; name a file in a writable directory with room", err)
	}
	return len(keys), nil
}

// Replaced reports on a Restore or a Rebuild.
type Replaced struct {
	Sessions int
	// KeptAt is where the earlier store was moved to, if there was one.
	KeptAt   string
	Warnings []string
}

// Restore replaces the store with a backup's sessions. A bad backup changes nothing.
// The caller holds the daemon's lock.
func Restore(stateDir, path string) (Replaced, error) {
	file, err := os.Open(path)
	if err != nil {
		return Replaced{}, fmt.Errorf("cannot read the backup: %w", err)
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	if err != nil || !strings.HasPrefix(unpacked.Comment, backupKind) {
		return Replaced{}, fmt.Errorf("%s is not a backup; `troupe daemon backup FILE` makes one", path)
	}
	if unpacked.Comment != backupMark && unpacked.Comment != backupMarkWithLogs {
		return Replaced{}, fmt.Errorf("%s is a backup in a later format; install a newer troupe", path)
	}
	return replaceStore(stateDir, func(s *Store, _ *Replaced) error {
		s.unmirrored = true
		if err := s.load(unpacked); err != nil {
			return fmt.Errorf("cannot restore %s: %w; nothing was changed", path, err)
		}
		if err := s.mirrorAll(); err != nil {
			return err
		}
		// A directory that is there may be newer than the backup, and `rebuild` can still use it.
		for _, key := range s.Keys("") {
			if _, err := os.Stat(SessionDir(stateDir, key)); errors.Is(err, fs.ErrNotExist) {
				if err := s.Export(stateDir, key); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// Rebuild replaces the store with one made from every session's logs.jsonl, and the mirror of the logs. A damaged
// log gives what it holds up to the damage, and a warning. The caller holds the daemon's lock.
func Rebuild(stateDir string) (Replaced, error) {
	logs, err := fs.Glob(os.DirFS(stateDir), "repos/*/sessions/*/"+logName)
	if err != nil {
		return Replaced{}, err
	}
	return replaceStore(stateDir, func(s *Store, report *Replaced) error {
		for _, name := range logs {
			if err := checkExport(filepath.Dir(filepath.Join(stateDir, name))); err != nil {
				return err
			}
			file, err := os.Open(filepath.Join(stateDir, name))
			if err == nil {
				err = s.load(file)
				_ = file.Close()
			}
			if errors.Is(err, ErrNoSpace) {
				return err
			}
			if err != nil {
				report.Warnings = append(report.Warnings, fmt.Sprintf("%s: %v; the events before that were kept", name, err))
			}
		}
		return s.loadMirror(stateDir, report)
	})
}

// checkExport refuses a session's directory that a later format wrote.
func checkExport(dir string) error {
	var written struct{ Format int }
	content, _ := os.ReadFile(filepath.Join(dir, manifestName)) // the log alone is enough
	if json.Unmarshal(content, &written) == nil && written.Format > format {
		return fmt.Errorf("%s has format %d and this troupe reads format %d; nothing was changed, install a newer troupe", dir, written.Format, format)
	}
	return nil
}

func replaceStore(stateDir string, fill func(*Store, *Replaced) error) (report Replaced, err error) {
	dir := Dir(stateDir)
	fresh := dir + ".new"
	if err := os.RemoveAll(fresh); err != nil {
		return report, err
	}
	defer os.RemoveAll(fresh)
	s, err := Open(fresh, zap.NewNop())
	if err != nil {
		return report, err
	}
	err = fill(s, &report)
	report.Sessions = len(s.Keys(""))
	if err := errors.Join(err, s.Close()); err != nil {
		return report, err
	}
	keptAt := dir + ".before-" + time.Now().UTC().Format("20060102T150405.000")
	if err := os.Rename(dir, keptAt); err == nil {
		report.KeptAt = keptAt
	} else if !errors.Is(err, fs.ErrNotExist) {
		return report, err
	}
	return report, os.Rename(fresh, dir)
}

// load writes the events of whole sessions, and the records of logs, up to the first bad line.
func (s *Store) load(r io.Reader) (err error) {
	var batch Batch
	size := 0
	flush := func() error {
		if len(batch.Events) == 0 {
			return nil
		}
		err := s.Write(batch)[0]
		batch.Events, size = nil, 0
		return err
	}
	records := recordLoader{store: s, last: map[string]int64{}}
	defer func() { err = errors.Join(err, flush(), records.flush()) }()
	lines, last := bufio.NewReader(r), int64(0)
	for number := 1; ; number++ {
		line, err := lines.ReadBytes('\n')
		if len(line) == 0 && errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && bytes.HasPrefix(line, []byte(logMark)) {
			if err := records.add(line); err != nil {
				return fmt.Errorf("line %d %w", number, err)
			}
			continue
		}
		var event messages.Event
		if err == nil || errors.Is(err, io.EOF) {
			err = event.UnmarshalJSON(line)
		}
		if err != nil {
			return fmt.Errorf("line %d is damaged (%w)", number, err)
		}
		start, starts := event.Body.(messages.SessionStarted)
		if starts || size > groupBytes/2 {
			if err := flush(); err != nil {
				return err
			}
		}
		if starts {
			batch.Key, last = messages.SessionKey(start.SessionID, start.RepoID), 0
		}
		if last++; event.Seq != last || !filepath.IsLocal(SessionDir(".", batch.Key)) || batch.Key == "" {
			return fmt.Errorf("line %d is out of place", number)
		}
		batch.Events, size = append(batch.Events, event), size+min(len(line), 2*largeValue)+3*entryOverhead
	}
}

package git

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// phase says how far an execution got, so that the next can pick up after a crash.
type phase int

const (
	finished phase = iota
	// shelving means that the user's changes are on their way into or out of the stash.
	shelving
	running
)

// state is what PrivateDir remembers of a run. It is stored as a gob, because
// file names need not be UTF-8.
type state struct {
	Phase phase
	// Base is the run's base. GivenBase is the one that the caller gave last, as
	// it may have died before it learned of a new one.
	Base, GivenBase string
	WorkStart       string
	// Stash is the stash commit that holds the user's changes during an execution.
	Stash string
	// UserIndex tells whether the user has had git change the checkout since Begin.
	UserIndex signature
	Head      headMark

	// Held are files that stay out of commits for as long as they keep their signature.
	Held map[string]heldFile
	// Ignored are the files and directories that were ignored at the start.
	// A run that drops an ignore rule does not make them its own.
	Ignored pathSet
	// Backups are by path. BackupTree holds those that this execution made.
	Backups    map[string]backup
	BackupTree string
	// Lacking are files that the run saw and did not commit.
	Lacking pathSet
	// Adopted are files of the user's that the run changed, and so committed.
	Adopted    pathSet
	Submodules pathSet
	Reported   pathSet
}

type heldFile struct {
	Signature signature
	ByProduct bool
	// Theirs marks an untracked file of the user's, until its loss has been reported.
	Theirs bool
}

func loadState(dir string) (*state, error) {
	s := &state{
		Held: map[string]heldFile{}, Backups: map[string]backup{},
		Ignored: pathSet{}, Lacking: pathSet{}, Adopted: pathSet{}, Submodules: pathSet{}, Reported: pathSet{},
	}
	file := filepath.Join(dir, "state")
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(s)
	}
	if err != nil {
		return nil, fmt.Errorf("read %q: %w: delete the file, look in `git stash list` for changes of yours, then resume", file, err)
	}
	return s, nil
}

func (s *state) save(dir string) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(s); err != nil {
		return err
	}
	file := filepath.Join(dir, "state")
	if err := os.WriteFile(file+".new", data.Bytes(), 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

// base is the run's base, given the one that the caller knows.
func (s *state) base(given string) string {
	if s.Base != "" && s.GivenBase == given {
		return s.Base
	}
	return given
}

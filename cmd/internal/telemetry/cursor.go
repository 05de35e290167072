package telemetry

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
)

// cursor is how far one endpoint has been given each of a repository's journals, for each signal.
type cursor struct {
	Endpoint string           `json:"endpoint"`
	Traces   map[string]int64 `json:"traces"`
	Logs     map[string]int64 `json:"logs"`
	path     string
}

func newCursor(stateDir, repoID, endpoint string) (*cursor, error) {
	sum := sha256.Sum256([]byte(endpoint))
	c := &cursor{Endpoint: endpoint, path: filepath.Join(stateDir, "repos", repoID, "telemetry", fmt.Sprintf("%x.json", sum[:8]))}
	if err := os.MkdirAll(filepath.Dir(c.path), 0o700); err != nil {
		return nil, fmt.Errorf("cannot keep the export's cursor: %w", err)
	}
	return c, c.load()
}

func (c *cursor) load() error {
	c.Traces, c.Logs = map[string]int64{}, map[string]int64{}
	stored, err := os.ReadFile(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(stored, c)
	}
	if err == nil && (c.Traces == nil || c.Logs == nil) {
		err = errors.New("a signal's table is null")
	}
	if err != nil {
		return fmt.Errorf("cannot read the export's cursor: %w; remove %s to send everything again", err, c.path)
	}
	return nil
}

func (c *cursor) save() error {
	encoded, err := json.Marshal(c)
	if err == nil {
		err = renameio.WriteFile(c.path, encoded, 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot save the export's cursor: %w; the next export sends the last batch again", err)
	}
	return nil
}

// lock keeps other exports to the endpoint waiting for one batch, and reads how far they have come.
func (c *cursor) lock(ctx context.Context) (unlock func(), err error) {
	file, err := os.OpenFile(c.path+".lock", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot lock the export's cursor: %w", err)
	}
	try := func() error { return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) }
	for err = try(); errors.Is(err, syscall.EWOULDBLOCK); err = try() {
		if err = pause(ctx, 20*time.Millisecond); err != nil {
			break
		}
	}
	if err == nil {
		err = c.load()
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() { _ = file.Close() }, nil
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

package client

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/textfile"
)

// ReadFile reads a file that the operator named, for the daemon to judge. The error leaves its name to the caller.
func ReadFile(name string) (*messages.File, error) {
	opened, err := os.Open(name)
	if err != nil {
		return nil, textfile.Cause(err)
	}
	defer opened.Close()
	file := &messages.File{Name: name}
	if file.Data, err = ReadAll(opened); err != nil {
		return nil, err
	}
	if info, err := opened.Stat(); err != nil || !info.Mode().IsRegular() {
		return file, err
	}
	path := name
	if !filepath.IsAbs(name) {
		dir, err := WorkingDir()
		if err != nil {
			return nil, err
		}
		path = dir + string(filepath.Separator) + name // Join would take a .. back over a link
	}
	file.Path = filepath.Clean(path)
	if file.Real, err = filepath.EvalSymlinks(path); errors.Is(err, os.ErrNotExist) {
		return file, nil // it is open and deleted, as a shell's here-document is
	}
	return file, textfile.Cause(err)
}

// ReadAll reads the content of a messages.File.
func ReadAll(from io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, messages.MaxFileBytes+1))
	if err == nil && len(data) > messages.MaxFileBytes {
		err = fmt.Errorf("it is over the limit of 1 MiB for text, and of %d MiB for an image", messages.MaxFileBytes>>20)
	}
	return data, textfile.Cause(err)
}

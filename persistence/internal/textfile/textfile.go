// Package textfile owns reading a file that a user edits.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Open is os.OpenFile, or the same method of an os.Root.
type Open func(name string, flag int, perm fs.FileMode) (*os.File, error)

// Read returns a file of at most limit bytes as text with LF line endings, however an
// editor saved it. It never blocks on a pipe. The error leaves the file's name to the caller.
func Read(open Open, name string, limit int64) (string, error) {
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	var text []byte
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())), limit+1))
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	if err == nil && int64(len(text)) > limit {
		err = fmt.Errorf("it is over the limit of %d KiB", limit>>10)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), err
}

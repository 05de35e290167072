package files

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// attributes are a file's extended attributes, which include its ACL.
type attributes map[string]string

func readAttributes(f *os.File) attributes {
	size, err := unix.Flistxattr(descriptor(f), nil)
	if err != nil || size == 0 {
		return nil
	}
	buffer := make([]byte, max(size, 64<<10)) // Linux's limit, for the list and for a value
	if size, err = unix.Flistxattr(descriptor(f), buffer); err != nil {
		return nil
	}
	attrs := attributes{}
	for name := range strings.SplitSeq(string(buffer[:size]), "\x00") {
		if n, _ := unix.Fgetxattr(descriptor(f), name, nil); n > len(buffer) { // macOS has larger ones
			buffer = make([]byte, n)
		}
		if n, err := unix.Fgetxattr(descriptor(f), name, buffer); err == nil {
			attrs[name] = string(buffer[:n])
		}
	}
	return attrs
}

// inherit gives f the owner and attributes of the file that v came from.
func inherit(f *os.File, v *version) error {
	if v.stat == nil {
		return nil
	}
	var stat unix.Stat_t
	if err := unix.Fstat(descriptor(f), &stat); err != nil {
		return err
	}
	if stat.Uid != v.stat.Uid || stat.Gid != v.stat.Gid {
		if err := f.Chown(int(v.stat.Uid), int(v.stat.Gid)); err != nil {
			return err
		}
	}
	has := readAttributes(f)
	for name := range has {
		if _, wanted := v.attrs[name]; !wanted && !strings.HasPrefix(name, "security.") {
			if err := unix.Fremovexattr(descriptor(f), name); err != nil {
				return err
			}
		}
	}
	for name, value := range v.attrs {
		if own, ok := has[name]; !ok || own != value {
			if err := unix.Fsetxattr(descriptor(f), name, []byte(value), 0); err != nil {
				return err
			}
		}
	}
	return nil
}

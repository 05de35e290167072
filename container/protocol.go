package container

import (
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"encoding/binary"
	"fmt"
	"strings"
)

//go:embed serve.sh
var serveScript string

// The kinds of frame that serve.sh sends.
const (
	frameStarted      = "s"
	frameNoDirectory  = "d"
	frameUnexecutable = "x"
	frameOutput       = "o"
	frameEndOfOutput  = "z"
)

// A tag tells which processes belong to which command. From the top, it is one set bit,
// 24 bits for the session, 9 for one box of that session, and 20 for the command.
const (
	commandBits = 20
	boxBits     = 9
	sessionBits = 24
	maxCommand  = 1<<commandBits - 1
)

// tags are the lowest tag of a session, and of one of its boxes.
type tags struct{ session, box uint64 }

func newTags(session string) tags {
	sum := sha256.Sum256([]byte(session))
	first := (1<<sessionBits | binary.BigEndian.Uint64(sum[:])>>(64-sessionBits)) << (boxBits + commandBits)
	var random [8]byte
	_, _ = rand.Read(random[:]) // it never fails
	return tags{session: first, box: first | binary.BigEndian.Uint64(random[:])>>(64-boxBits)<<commandBits}
}

// program is serve.sh as one compound command, which the shell reads whole before it runs any of it.
// It travels on stdin, where `pkill -f` cannot match it and no prefix such as ssh can requote it.
func (t tags) program() string {
	return fmt.Sprintf("{ troupe_first=%d troupe_last=%d troupe_own=%d troupe_own_last=%d\n%s}\n",
		t.session, t.session|(1<<(boxBits+commandBits)-1), t.box, t.box|maxCommand, serveScript)
}

// request is one line that the shell evaluates to exactly these words.
func request(words ...string) string {
	var line strings.Builder
	for _, word := range words {
		word = strings.ReplaceAll(word, `'`, `'\''`)
		line.WriteString("'" + strings.ReplaceAll(word, "\n", `'"$troupe_nl"'`) + "' ")
	}
	return line.String() + "\n"
}

// assignable says whether a shell can export a NAME=value entry.
func assignable(entry string) bool {
	const letters, digits = "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"
	name, _, ok := strings.Cut(entry, "=")
	return ok && name != "" && strings.Trim(name, letters+digits) == "" && !strings.Contains(digits, name[:1]) && !strings.ContainsRune(entry, 0)
}

package job

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/clip"
	"github.com/troupe-agent/troupe/persistence/outputs"
)

// keptHalf is the most that is kept of each end of an output that Take cuts.
const keptHalf = 4 << 20

// ends holds the first and at least the last size bytes that it is given, and counts those between.
type ends struct {
	head, tail []byte
	cut        int64
}

func (e *ends) add(p []byte, size int) {
	room := min(size-len(e.head), len(p))
	e.head, e.tail = append(e.head, p[:room]...), append(e.tail, p[room:]...)
	if extra := len(e.tail) - size; extra > size {
		e.cut += int64(extra)
		e.tail = e.tail[:copy(e.tail, e.tail[extra:])]
	}
}

// Archive is where the whole of an output goes when a result has room only for its ends.
type Archive struct {
	Dir outputs.Dir
	// Redact takes Secrets out of a text. They are listed for the pieces that a cut leaves.
	Redact  func(string) string
	Secrets []string
}

// ArchiveOf is a session's archive.
func ArchiveOf(h *host.Host, session *messages.View) Archive {
	_, secrets := h.Secrets()
	return Archive{Dir: h.Outputs(session), Redact: h.Redact, Secrets: secrets}
}

// Take is Job.Take, with the way to the whole output at the place of the cut.
func (a Archive) Take(j *Job) string {
	return j.output.takeNoting(j.over(), a.keep)
}

func (a Archive) keep(whole ends) (note string) {
	text, extent := a.redacted(slices.Concat(whole.head, whole.tail)), "The whole output is"
	if extra := len(whole.tail) - keptHalf; extra > 0 {
		head := withoutPieces(a.redacted(whole.head), a.Secrets)
		tail := withoutPieces(a.redacted(whole.tail[extra:]), a.Secrets)
		text = fmt.Sprintf("%s\n[... %d bytes cut ...]\n%s", head, whole.cut+int64(extra), tail)
		extent = fmt.Sprintf("Its first and last %d MiB are", keptHalf>>20)
	}
	path, lines, err := a.Dir.Keep(text)
	if err != nil {
		return "[The whole output could not be kept; send it to a file if you need it.]\n"
	}
	return fmt.Sprintf("[%s kept, as %d lines, and the cut starts near line %d. Use search or read_file with the path %s; commands cannot open it.]\n",
		extent, lines, strings.Count(clip.Head(text, half, ""), "\n")+1, path)
}

func (a Archive) redacted(raw []byte) string { return a.Redact(plainText(raw)) }

package session

import (
	"io"
	"os"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestAPipeThatFallsSilentEndsWithWhatCame(t *testing.T) {
	g := NewWithT(t)
	reader, writer, err := os.Pipe()
	g.Expect(err).NotTo(HaveOccurred())
	defer reader.Close()
	g.Expect(writer.WriteString("early")).Error().NotTo(HaveOccurred())

	pipe := &impatient{file: reader, patience: time.Hour, later: time.Millisecond}
	g.Expect(io.ReadAll(pipe)).To(BeEquivalentTo("early"))
	g.Expect(pipe.gaveUp).To(BeTrue())

	g.Expect(writer.WriteString("late")).Error().NotTo(HaveOccurred())
	g.Expect(writer.Close()).To(Succeed())
	pipe = &impatient{file: reader, patience: time.Hour, later: time.Hour}
	g.Expect(io.ReadAll(pipe)).To(BeEquivalentTo("late"), "no read was left pending")
	g.Expect(pipe.gaveUp).To(BeFalse())
}

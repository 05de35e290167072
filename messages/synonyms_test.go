package messages_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/messages"
)

var _ = DescribeTable("a call's argument is found for its title",
	func(arguments, own, want string) {
		Expect(messages.Block{Arguments: arguments}.Given(own)).To(Equal(want))
	},
	Entry("under another harness's name", `{"path": "", "filePath": "a.go"}`, "path", "a.go"),
	Entry("as a list of words", `{"cmd": ["ls", "-l"]}`, "command", "ls -l"),
	Entry("only if it is text", `{"regex": true}`, "pattern", ""),
	Entry("only in an object", `["path"]`, "path", ""),
)

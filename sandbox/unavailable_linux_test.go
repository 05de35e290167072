package sandbox

import (
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("A refusal by the host names its remedy", func(file, text, refusal, remedy string) {
	err := unavailable(fstest.MapFS{file: {Data: []byte(text)}}, refusal)
	Expect(err).To(MatchError(ErrUnavailable))
	Expect(err.Error()).To(And(ContainSubstring(remedy), ContainSubstring(refusal), Not(ContainSubstring("\n"))))
},
	Entry("on Ubuntu", "proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", "permission denied", "troupe system apparmor install"),
	Entry("in Docker", "proc/self/mountinfo", "9 8 0:5 /sys /proc/sys ro - proc proc rw\n", "operation not permitted", "--security-opt"),
	Entry("with no namespaces allowed", "proc/sys/user/max_user_namespaces", "0\n", "no space left on device", "user.max_user_namespaces"),
	Entry("on an old kernel", "proc/version", "", "function not implemented", "Linux 5.12"),
)

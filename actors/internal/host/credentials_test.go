package host

import (
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestHost(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "host")
}

var _ = DescribeTable("The environment", func(entry string, kept bool) {
	env := withoutCredentials([]string{entry}, []string{"NAMED"}, []string{"known-value\n", "none", ""})
	Expect(slices.Contains(env, entry)).To(Equal(kept))
},
	func(entry string, kept bool) string {
		return map[bool]string{true: "keeps ", false: "drops "}[kept] + entry
	},
	Entry(nil, "PATH=/opt/none/bin", true), Entry(nil, "KEYBOARD=us", true), Entry(nil, "TOKENIZERS_PARALLELISM=0", true),
	Entry(nil, "GIT_AUTHOR_NAME=a", true), Entry(nil, "URL=http://host:80/a@b", true), Entry(nil, "EMPTY=", true),
	Entry(nil, "REMOTE=ssh://git@host/repo", true), Entry(nil, "PWD=/a", true),
	Entry(nil, "NAMED=x", false), Entry(nil, "OPENAI_API_KEY=x", false), Entry(nil, "npm_config__authToken=x", false),
	Entry(nil, "PGPASSWORD=x", false), Entry(nil, "HEADER=Bearer known-value", false), Entry(nil, "COPY=none", false),
	Entry(nil, "DB=postgres://u:p@host/db", false), Entry(nil, "DB=Server=a;Password=b", false), Entry(nil, "SSH_AUTH_SOCK=/a", false),
	Entry(nil, "TROUPE_X=1", false), Entry(nil, "AGENT6_X=1", false), Entry(nil, "GIT_DIR=/a", false),
)

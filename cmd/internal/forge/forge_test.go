package forge_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/cmd/internal/forge"
)

func TestForge(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "forge")
}

var _ = DescribeTable("the page that opens a pull request", func(remote, page string) {
	project, ok := forge.Parse(remote)
	Expect(ok).To(Equal(page != ""))
	if ok {
		address, prefilled := forge.Request{From: project, Into: project, Branch: "a/b#c", Base: "main", Body: strings.Repeat("long ", 2000)}.Address()
		Expect(address).To(Equal(page))
		Expect(prefilled).To(BeFalse())
	}
},
	Entry(nil, "git@github.com:o/r.git", "https://github.com/o/r/compare/main...a/b%23c?expand=1"),
	Entry(nil, "ssh://git@ssh.github.com:443/o/r", "https://github.com/o/r/compare/main...a/b%23c?expand=1"),
	Entry(nil, "https://me:p%40ss@GitHub.com/o/r.git/?token=x", "https://github.com/o/r/compare/main...a/b%23c?expand=1"),
	Entry(nil, "http://token@gitlab.corp:8080/g/sub/r.git",
		"http://gitlab.corp:8080/g/sub/r/-/merge_requests/new?merge_request%5Bsource_branch%5D=a%2Fb%23c&merge_request%5Btarget_branch%5D=main"),
	Entry(nil, "codeberg.org:/o/r", "https://codeberg.org/o/r/compare/main...a/b%23c"),
	Entry(nil, "git@bitbucket.org:o/r.git", "https://bitbucket.org/o/r/pull-requests/new?dest=main&source=a%2Fb%23c"),
	Entry(nil, "ssh://me@git.corp:2222/o/r.git", "https://git.corp/o/r"),
	Entry(nil, "https://me:pa/ss@git.corp/o/r.git", ""),
	Entry(nil, "https://me:12/ss@git.corp/o/r.git", ""),
	Entry(nil, "/srv/git/a:b/r.git", ""),
	Entry(nil, "file:///srv/git/r.git", ""),
	Entry(nil, "ext::ssh host %S o/r", ""),
)

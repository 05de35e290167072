package project_test

import (
	"fmt"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/actors/internal/project"
)

var _ = Describe("the overview", func() {
	It("names all of a small project, but for clutter, what is hidden and where links lead", func() {
		root := repository(files{
			"go.mod": "", "shop/shop.go": "", "shop/pay/card.go": "", "my notes.md": "", "a\n<b>": "",
			".env": "", "node_modules/x/i.js": "", "private/plan.md": "", "shop/prices.csv": "",
		})
		Expect(os.Symlink(repository(files{"outside": ""}), filepath.Join(root, "link"))).To(Succeed())
		source := project.Source{Root: root, Hidden: []string{filepath.Join(root, "private"), filepath.Join(root, "shop/prices.csv")}}
		Expect(source.Overview()).To(Equal(`"a\n<b>" go.mod link "my notes.md" shop/pay/card.go shop/shop.go`))
	})

	It("leaves closed a folder that does not fit, and keeps the folders of a top that does not", func() {
		many := files{"src/main.go": ""}
		for i := range 100 {
			many[fmt.Sprintf("docs/page-%d.md", i)] = ""
		}
		many["docs/z/last.md"] = ""
		root := repository(many)
		Expect(project.Source{Root: root}.Overview()).To(Equal("docs/ src/main.go"))
		top := project.Source{Root: filepath.Join(root, "docs")}.Overview()
		Expect(top).To(And(HavePrefix("z/ page-0.md "), HaveSuffix(" and more")))
		Expect(len(top)).To(BeNumerically("<", 520))
	})
})

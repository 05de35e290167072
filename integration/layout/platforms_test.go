package layout_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

type listed struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string
}

type importer func(path string) (*types.Package, error)

func (i importer) Import(path string) (*types.Package, error) { return i(path) }

// typeErrors checks the binary's packages for a platform. It takes seconds where a cross-compilation
// takes minutes, since it generates no code and skips the function bodies of libraries.
func typeErrors(system, arch string) (failures []string) {
	cmd := exec.Command("go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap", "./cmd/troupe")
	cmd.Dir, cmd.Stderr, cmd.Env = "../..", GinkgoWriter, append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0")
	output, err := cmd.Output()
	Expect(err).NotTo(HaveOccurred())
	positions, checked := token.NewFileSet(), map[string]*types.Package{"unsafe": types.Unsafe}
	for listing := json.NewDecoder(bytes.NewReader(output)); listing.More(); { // each package follows its imports
		var p listed
		Expect(listing.Decode(&p)).To(Succeed())
		if checked[p.ImportPath] != nil {
			continue
		}
		var files []*ast.File
		for _, name := range p.GoFiles {
			file, err := parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
			Expect(err).NotTo(HaveOccurred())
			files = append(files, file)
		}
		_, ours := folder(p.ImportPath)
		config := types.Config{
			IgnoreFuncBodies: !ours, Sizes: types.SizesFor("gc", arch),
			Importer: importer(func(path string) (*types.Package, error) { return checked[cmp.Or(p.ImportMap[path], path)], nil }),
			Error:    func(err error) { failures = append(failures, err.Error()) },
		}
		checked[p.ImportPath], _ = config.Check(p.ImportPath, positions, files, nil) // Error has had each one
	}
	Expect(checked).To(HaveKey(module + "cmd/troupe"))
	return failures
}

var _ = DescribeTable("the binary type-checks for",
	func(system, arch string) {
		failures := typeErrors(system, arch)
		for _, failure := range failures {
			GinkgoWriter.Println(failure)
		}
		Expect(failures).To(BeEmpty())
	},
	EntryDescription("%s/%s"),
	Entry(nil, "darwin", "arm64"),
	Entry(nil, "darwin", "amd64"),
	Entry(nil, "linux", "arm64"),
)

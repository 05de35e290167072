package starter

import "slices"

type ecosystem struct {
	name               string
	manifests, ignores []string
	advice             string
}

var ecosystems = []ecosystem{
	{
		"go", []string{"go.mod", "go.work"}, []string{"/*.test", "/coverage.out"},
		"Format Go with `gofmt`, and keep `go vet ./...` quiet.",
	},
	{
		"node", []string{"package.json"}, []string{"node_modules/", "/coverage/", "*.tsbuildinfo"},
		"Use the package manager that the lock file belongs to, and do not edit that file by hand.",
	},
	{
		"py", []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"},
		[]string{"__pycache__/", ".venv/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", "*.egg-info/"},
		"Run Python from the project's own environment, and declare each new dependency in its manifest.",
	},
	{
		"rust", []string{"Cargo.toml"}, []string{"/target/"},
		"Format Rust with `cargo fmt`, and keep `cargo clippy` quiet.",
	},
}

// ecosystemsOf returns the one named, or else each that has a manifest at the top of the checkout.
func ecosystemsOf(checkout, name string) (found []ecosystem) {
	for _, e := range ecosystems {
		if e.name == name || name == "" && slices.ContainsFunc(e.manifests, func(manifest string) bool { return exists(checkout, manifest) }) {
			found = append(found, e)
		}
	}
	return found
}

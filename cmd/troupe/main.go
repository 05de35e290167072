// Command troupe is a coding agent that can be left alone with a repository.
package main

import (
	"os"

	"github.com/troupe-agent/troupe/cmd/internal/cli"
)

// version is set by the linker for a tagged build.
var version = "0.1.0"

func main() { os.Exit(cli.Main(version, os.Args[1:])) }

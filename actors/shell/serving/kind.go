// Package serving owns the judgment that a command in the foreground is a server, which will not end by itself.
package serving

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// Kind is what a command line's words say of its end.
type Kind int

// The kinds.
const (
	// Unknown is a server only if it listens and then idles.
	Unknown Kind = iota
	// Ends is a test, a build or the like, which is waited for whatever it listens on.
	Ends
	// Serves is named as a server is.
	Serves
	// passes is a command such as cd, whose words say nothing of those that follow it.
	passes
)

const (
	endingWords = "test tests spec specs e2e pytest unittest jest vitest mocha rspec ctest nextest tox nox playwright cypress phpunit bats " +
		"build compile check verify lint bench benchmark coverage ci install package migrate generate help version"
	passingPrograms = "cd source . mkdir rm cp touch timeout sleep curl wget kill pkill cat grep rg echo git ls tail head"
	servingWords    = "dev serve server start preview watch runserver devserver bootrun " +
		"vite uvicorn gunicorn hypercorn daphne flask streamlit nodemon storybook rackup puma"
	// fileServers take a directory, which is often named as a build is.
	fileServers = "serve http.server http-server live-server sirv"
	// launchers run what their arguments name. To any other program, such as grep, "server" is only a word.
	launchers = "npm npx pnpm pnpx yarn bun bunx node deno tsx python uv uvx poetry pipenv pdm hatch ruby bundle rails php go cargo dotnet mix " +
		"make just task mvn mvnw gradle gradlew sh bash env exec nohup next nuxt astro ng webpack hugo jekyll mkdocs fastapi django-admin manage.py"
	// longestLine bounds the parser, which recurses.
	longestLine = 16 << 10
)

// KindOf reads a command line. Its last command decides, but one that follows a test or a build has yet to show that it has begun.
func KindOf(line string) Kind {
	if len(line) > longestLine {
		return Unknown
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil || len(file.Stmts) == 0 {
		return Unknown
	}
	var kinds []Kind
	for _, statement := range file.Stmts {
		kinds = append(kinds, kindsOf(statement)...)
	}
	last := kinds[len(kinds)-1]
	switch {
	case last == passes:
		return Ends
	case last == Serves && slices.Contains(kinds, Ends):
		return Unknown
	}
	return last
}

// kindsOf has one kind for each command in turn. A pipeline is its first.
func kindsOf(statement *syntax.Stmt) []Kind {
	switch command := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		if command.Op == syntax.AndStmt {
			return append(kindsOf(command.X), kindsOf(command.Y)...)
		}
		return kindsOf(command.X)
	case *syntax.CallExpr:
		if len(command.Args) > 0 {
			return []Kind{kindOfCall(command.Args)}
		}
	}
	return []Kind{Unknown}
}

func kindOfCall(args []*syntax.Word) Kind {
	program := path.Base(args[0].Lit())
	var texts, words []string
	for _, arg := range args {
		text := arg.Lit()
		if !strings.HasPrefix(text, "-") || among(text, "--test --help --version") {
			words = append(words, wordsOf(path.Base(text))...)
		}
		texts = append(texts, text)
	}
	switch {
	case program == "tail" && anyAmong(texts, "-f -F --follow"):
		return Serves
	case among(program, passingPrograms):
		return passes
	case anyAmong(texts, "--help --version"):
		return Ends
	case watches(texts) || servesFiles(texts):
		return Serves
	case anyAmong(words, endingWords):
		return Ends
	case wrapsAnother(texts):
		return Unknown
	case anyAmong(wordsOf(program), servingWords) || launches(program) && anyAmong(words, servingWords):
		return Serves
	}
	return Unknown
}

func launches(program string) bool {
	return among(strings.TrimRight(path.Base(program), "0123456789."), launchers)
}

// watches knows a test or a build that runs again at every change.
func watches(args []string) bool {
	script := func(arg string) bool { return strings.HasSuffix(arg, ":watch") || strings.HasPrefix(arg, "watch:") }
	return anyAmong(args, "--watch --watchAll") || slices.ContainsFunc(args, script) || len(args) > 1 && args[0] == "cargo" && args[1] == "watch"
}

// servesFiles knows `npx serve build`.
func servesFiles(args []string) bool {
	at := slices.IndexFunc(args, func(arg string) bool { return among(arg, fileServers) })
	return at == 0 || at > 0 && launches(args[0]) && !anyAmong(wordsOf(strings.Join(args[:at], " ")), endingWords+" add remove uninstall")
}

// wrapsAnother knows `with_server.py --port 80 -- python shot.py`, which ends with the command that it is given.
func wrapsAnother(args []string) bool {
	at := slices.Index(args, "--")
	return at > 0 && at+1 < len(args) && launches(args[at+1]) && anyAmong(wordsOf(strings.Join(args[:at], " ")), servingWords)
}

func anyAmong(words []string, list string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return among(word, list) })
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func among(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

package project_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/actors/internal/project"
)

const (
	jest     = `{"scripts":{"test":"jest"}}`
	testCase = "class T(unittest.TestCase): pass"
	// everyTool is a PATH on which nothing is lacking.
	everyTool = "sh go make just npm pnpm yarn bun node jest vitest python3 pytest uv poetry pdm cargo mvn gradle rake bundle composer mix dotnet cmake ctest env gcc"
)

// having is a user whose PATH has just those programs.
func having(programs string) project.Surroundings {
	tools := files{}
	for _, name := range strings.Fields(programs) {
		tools[name] = ""
	}
	return project.Surroundings{Env: []string{"PATH=" + repository(tools)}}
}

func commandOf(gate project.Gate) string {
	return strings.ReplaceAll(strings.TrimPrefix(strings.Join(gate.Argv, " "), "sh -ec "), "\n", "; ")
}

var _ = Describe("an inferred gate", func() {
	DescribeTable("uses the nearest manifest", func(content files, subdir, want string) {
		root := repository(content)
		gate, _ := project.InferGate(root, subdir, project.Surroundings{Env: []string{"PATH=" + root + "/bin:" + root + "/local"}})
		Expect(fmt.Sprintf("%s: %s", gate.Dir, strings.Join(gate.Argv, " "))).To(Equal(want))
	},
		Entry("go.mod above", files{"go.mod": "", "a/b/x": ""}, "a/b", ".: go test ./..."),
		Entry("go.work", files{"go.work": "go 1.26\nuse ./a\nuse (\n\t./user // c\n\t../out\n)\nreplace x => ./y\n"}, "", ".: go test ./a/... ./user/..."),
		Entry("a nearer package.json", files{"go.mod": "", "pnpm-lock.yaml": "", "web/package.json": jest}, "web", "web: pnpm test"),
		Entry("npm", files{"package.json": "\ufeff" + jest}, "", ".: npm test"),
		Entry("a slip in package.json", files{"package.json": `{"scripts":{"test":"jest",},}`}, "", ".: npm test"),
		Entry("yarn", files{"package.json": jest, "yarn.lock": ""}, "", ".: yarn test"),
		Entry("bun", files{"package.json": jest, "bun.lock": ""}, "", ".: bun run test"),
		Entry("npm's placeholder", files{"package.json": `{"scripts":{"test":"echo \"Error: no test specified\" && exit 1"}}`}, "", ": "),
		Entry("pytest beside python", files{"tests/unit/test_a.py": "", "bin/python3": "", "bin/pytest": ""}, "tests/unit", ".: python3 -m pytest"),
		Entry("pytest apart", files{"test_a.py": "", "bin/python3": "", "local/pytest": ""}, "", ".: pytest -o pythonpath=."),
		Entry("pytest configured", files{"pyproject.toml": "[tool.pytest.ini_options]", "local/pytest": ""}, "", ".: pytest"),
		Entry("a .venv", files{"a/pytest.ini": "", ".venv/bin/python": "", "bin/pytest": ""}, "a", "a: ../.venv/bin/python -m pytest"),
		Entry("unittest", files{"tests/test_a.py": testCase, "bin/python3": ""}, "", ".: python3 -m unittest discover -s tests"),
		Entry("Python with no tests", files{"pyproject.toml": "", "bin/python3": ""}, "", ": "),
		Entry("Cargo", files{"Cargo.toml": ""}, "", ".: cargo test"),
		Entry("make", files{"Makefile": "test := 1\n# test: no\nall check: x\n\techo test: x\n"}, "", ".: make check"),
		Entry("instructions above a manifest", files{"AGENTS.md": "## Verify command\n`./ci`", "a/go.mod": ""}, "a", ".: ./ci"),
		Entry("a Maven module", files{"pom.xml": "<module>a</module>", "a/pom.xml": ""}, "a", ".: mvn test"),
	)

	expectGate := func(content files, programs, want string, leftOut ...string) {
		gate, _ := project.InferGate(repository(content), "", having(programs))
		Expect(commandOf(gate)).To(Equal(want))
		Expect(gate.LeftOut).To(HaveLen(len(leftOut)))
		for i, part := range leftOut {
			Expect(gate.LeftOut[i]).To(MatchRegexp(part))
		}
	}
	const pyproject, locked = "[tool.pytest.ini_options]\n", `name = "pytest"`

	DescribeTable("prefers the project's own entry point", expectGate,
		Entry("make test", files{"go.mod": "", "Makefile": "test:\n\tgo test -race ./...\n"}, everyTool, "make test"),
		Entry("make tests, beside uv.lock", files{"uv.lock": "", "tests/test_a.py": "", "Makefile": ".PHONY: tests\ncheck: lint tests\ntests:\n\tuv run pytest\n"}, everyTool, "make tests"),
		Entry("even when its runner is missing", files{"uv.lock": "", "tests/test_a.py": "", "Makefile": ".PHONY: tests\ntests:\n\tuv run pytest\n"}, "make python3 pytest", "make tests"),
		Entry("in the lockfile's environment", files{"poetry.lock": "", "test_a.py": "", "Makefile": "test:\n\tpytest\n"}, everyTool, "poetry run make test"),
		Entry("in the project's virtualenv", files{".venv/bin/python": "", "test_a.py": "", "Makefile": "test:\n\tpytest\n"}, everyTool, `PATH="$PWD/.venv/bin:$PATH" make test`),
		Entry("a justfile", files{"Cargo.toml": "", "justfile": "test *args:\n  cargo test {{args}}\n"}, everyTool, "just test"),
		Entry("a script", files{"go.mod": "", "scripts/test": "#!/bin/sh\ngo test -tags x ./..."}, everyTool, "scripts/test"),
		Entry("a target named as a folder", files{"test/run": "", "Makefile": "test:\n\ttest/run\n"}, everyTool, "make -B test"),
		Entry("unless it only prints", files{"go.mod": "", "Makefile": "test:\n\t@echo to do\n"}, everyTool, "go test ./..."),
		Entry("unless it only lints", files{"go.mod": "", "Makefile": "check:\n\t./lint\n"}, everyTool, "go test ./..."),
		Entry("unless it needs Docker", files{"go.mod": "", "Makefile": "test:\n\tdocker compose up -d\n\tgo test ./...\n"}, everyTool, "go test ./...", "`make test`.*docker"),
		Entry("unless it downloads", files{"test_a.py": "", "Makefile": "test:\n\ttox\n"}, everyTool, "python3 -m pytest", "runs offline"),
		Entry("unless its recipe ignores a failure", files{"test_a.py": "", "Makefile": "test:\n\t-pytest\n"}, everyTool, "python3 -m pytest", "`make test`.*even when `pytest` fails"),
		Entry("or loses it in a pipe", files{"test_a.py": "", "Makefile": "test:\n\tpytest | tee out.log\n"}, everyTool, "python3 -m pytest", "even when"),
		Entry("or its script goes on", files{"test_a.py": "", "scripts/test.sh": "#!/bin/sh\npytest\necho done"}, everyTool, "python3 -m pytest", "even when"),
		Entry("which one that stops does not", files{"test_a.py": "", "scripts/test.sh": "#!/bin/sh -e\npytest\necho done"}, everyTool, "scripts/test.sh"),
		Entry("and is no gate even with no other", files{"t": "", "Makefile": "test:\n\t./t || true\n"}, everyTool, "", "whatever fails"),
		Entry("unless it lacks a program", files{"go.mod": "", "Makefile": "test:\n\tgotestsum\n"}, everyTool, "go test ./...", "gotestsum"),
	)

	DescribeTable("uses the lockfile's runner and the build's own tool", expectGate,
		Entry("uv, synced", files{"uv.lock": "", "test_a.py": "", ".venv/bin/python": "", ".venv/bin/pytest": ""}, everyTool, "uv run --no-sync python -m pytest"),
		Entry("uv, with pytest in an extra", files{"uv.lock": "", "test_a.py": "", "pyproject.toml": "[project.optional-dependencies]\nci = ['pytest>=8']"},
			everyTool, "uv run --frozen --extra=ci python -m pytest"),
		Entry("uv, with unittest", files{"uv.lock": "", "test_a.py": testCase}, everyTool, "uv run --frozen python -m unittest discover"),
		Entry("the virtualenv, with no uv", files{"uv.lock": "", "test_a.py": "", ".venv/bin/python": ""}, "python3", ".venv/bin/python -m pytest"),
		Entry("Poetry", files{"poetry.lock": locked, "src/app/tests/test_a.py": "", "pyproject.toml": ""}, everyTool, "poetry run python -m pytest"),
		Entry("PDM", files{"pdm.lock": locked, "test_a.py": ""}, everyTool, "pdm run python -m pytest"),
		Entry("Django", files{"manage.py": "", "polls/tests.py": ""}, everyTool, "python3 manage.py test"),
		Entry("packageManager", files{"package.json": `{"packageManager":"pnpm@9.1.0","scripts":{"test":"jest"}}`}, everyTool, "pnpm test"),
		Entry("a runner that would watch", files{"package.json": `{"scripts":{"test":"react-scripts test"}}`}, everyTool, "env CI=true npm test"),
		Entry("unit tests beside a browser's", files{"package.json": `{"scripts":{"test":"cypress run","test:unit":"vitest"}}`}, everyTool, "npm run test:unit"),
		Entry("Maven's wrapper", files{"pom.xml": "", "mvnw": ""}, everyTool, "./mvnw test"),
		Entry("Maven, as its wrapper would download", files{"pom.xml": "", "mvnw": "", ".mvn/wrapper/maven-wrapper.properties": "distributionUrl=https://x/m-bin.zip"}, everyTool, "mvn test"),
		Entry("Gradle", files{"settings.gradle.kts": "", "app/build.gradle.kts": ""}, everyTool, "gradle test"),
		Entry("Rake", files{"Rakefile": "Rake::TestTask.new"}, everyTool, "rake test"),
		Entry("RSpec under Bundler", files{"Gemfile": "", "spec/a_spec.rb": ""}, everyTool, "bundle exec rspec"),
		Entry("Composer", files{"composer.json": `{"scripts":{"test":["phpunit"]}}`}, everyTool, "composer test"),
		Entry("Mix", files{"mix.exs": "apps_path: 'apps'", "apps/a/mix.exs": ""}, everyTool, "mix test"),
		Entry(".NET", files{"A.sln": "A.csproj", "A.Tests/A.csproj": "Microsoft.NET.Test.Sdk"}, everyTool, "dotnet test A.sln"),
		Entry("CMake", files{"CMakeLists.txt": "project(a)\nENABLE_TESTING ()"}, everyTool,
			"cmake -S . -B build/gate; cmake --build build/gate; ctest --test-dir build/gate --output-on-failure"),
	)

	It("uses a wrapper whose download the user has", func() {
		in := having(everyTool)
		in.Env = append(in.Env, "HOME="+repository(files{".gradle/wrapper/dists/gradle-8.5-bin/hash/gradle-8.5/LICENSE": ""}))
		root := repository(files{"build.gradle": "", "gradlew": "", "gradle/wrapper/gradle-wrapper.properties": `distributionUrl=https\://x/gradle-8.5-bin.zip`})
		gate, _ := project.InferGate(root, "", in)
		Expect(commandOf(gate)).To(Equal("./gradlew test"))
	})

	DescribeTable("covers each part of a mixed repository, and says what it leaves out", expectGate,
		Entry("a Python extension with a helper package.json", files{
			"Makefile": "test:\n\tuv run pytest\n", "pyproject.toml": pyproject, "uv.lock": "", "tests/test_a.py": "", "Cargo.toml": "cdylib pyo3",
			"package.json": `{"scripts":{"test":"node tests/emscripten_runner.js"}}`, "tests/emscripten_runner.js": "",
		}, everyTool, "make test", "`npm test`.*helper", "`cargo test`.*extension"),
		Entry("a back end, and a front end with browser tests", files{
			"package.json": `{"workspaces":["frontend"],"scripts":{"test":"bun run --filter frontend test"}}`, "bun.lock": "",
			"frontend/package.json": `{"scripts":{"test":"bunx playwright test"}}`, "pyproject.toml": "[tool.uv.workspace]", "uv.lock": locked,
			"backend/pyproject.toml": "", "backend/tests/api/test_a.py": "", "scripts/test.sh": "#!/bin/sh\ndocker compose up",
		}, everyTool, "(cd backend && uv run --frozen python -m pytest)", "browser", "frontend/package.json.*browser"),
		Entry("two ecosystems in one folder", files{"package.json": jest, "test_a.py": ""}, everyTool, "npm test; python3 -m pytest"),
		Entry("parts with no manifest above them", files{"services/my api/go.mod": "", "web/package.json": jest}, everyTool,
			"(cd web && npm test); (cd 'services/my api' && go test ./...)"),
		Entry("what make test does not reach", files{"go.mod": "", "a/package.json": jest, "b/package.json": jest, "Makefile": "test:\n\tgo test ./...\n\tcd a && npm test\n"},
			everyTool, "make test; (cd b && npm test)"),
		Entry("nested Go modules with tests", files{"go.mod": "", "a/go.mod": "", "a/x/a_test.go": "", "tools/go.mod": ""}, everyTool, "go test ./...; (cd a && go test ./...)"),
		Entry("a Cargo workspace", files{"Cargo.toml": "[workspace]", "crates/a/Cargo.toml": "", "Makefile": "test:\n\tcargo test --all\n"}, everyTool, "make test"),
		Entry("a workspace with its own script", files{"package.json": `{"scripts":{"test":"pnpm -r test"}}`, "pnpm-workspace.yaml": "", "packages/a/package.json": jest},
			everyTool, "pnpm test"),
		Entry("a package that the workspace's script omits", files{
			"package.json":            `{"workspaces":["packages/*"],"scripts":{"test":"npm test -w one --workspace=packages/c"}}`,
			"packages/a/package.json": `{"name":"one","scripts":{"test":"jest"}}`, "packages/b/package.json": jest, "packages/c/package.json": jest,
		}, everyTool, "npm test; (cd packages/b && npm test)"),
		Entry("a crate that its workspace excludes", files{"Cargo.toml": "[workspace]\nexclude = ['crates/b']", "crates/a/Cargo.toml": "", "crates/b/Cargo.toml": ""},
			everyTool, "cargo test --workspace", "crates/b/Cargo.toml.*not in the workspace"),
		Entry("a workspace with none", files{"package.json": `{"workspaces":{"packages":["packages/*"]}}`, "yarn.lock": "", "packages/a/package.json": jest, "packages/b/package.json": jest},
			everyTool, "(cd packages/a && yarn test); (cd packages/b && yarn test)"),
		Entry("nothing that is aside, ignored or another repository", files{
			"go.mod": "", ".gitignore": "/scratch/\n", "examples/a/package.json": jest, "docs/package.json": jest, "vendor/a/go.mod": "",
			"testdata/Cargo.toml": "", "scratch/Cargo.toml": "", "scripts/test_by_hand.py": "", "lib/.git": "", "lib/Cargo.toml": "",
		}, everyTool, "go test ./..."),
		Entry("a part whose tool is not installed", files{"go.mod": "", "core/Cargo.toml": ""}, "go", "go test ./...", `core/Cargo.toml.*"cargo" is not installed`),
		Entry("a part whose dependencies are not", files{"go.mod": "", "web/package.json": `{"devDependencies":{"jest":"1"},"scripts":{"test":"jest"}}`},
			"go npm", "go test ./...", "not in node_modules"),
	)
})

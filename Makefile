PREFIX ?= $(HOME)/.local
export GOFLAGS ?= -trimpath

# The suites that need more than Go and git. `make test-all` runs them.
EXTENDED = ./integration/extended/...
# The race detector needs a C compiler. The binary that the suites drive is static either way.
RACE = $(if $(shell command -v cc),CGO_ENABLED=1 go test -race,CGO_ENABLED=0 go test)
SUITE = TROUPE_BIN=$(CURDIR)/bin/troupe CGO_ENABLED=0 go test -count=1 -timeout 30m

.PHONY: build install demo test test-all lint chaos bench docs

build:
	CGO_ENABLED=0 go build -ldflags '-s -w' -o bin/troupe ./cmd/troupe

install: build
	install -D -m 755 bin/troupe $(DESTDIR)$(PREFIX)/bin/troupe

demo: build
	@CGO_ENABLED=0 go run ./integration/demo -troupe bin/troupe -model '$(MODEL)'

test: build
	$(RACE) -timeout 30m $$(go list ./... | grep -v /integration/) ./integration/internal/...
	$(SUITE) $$(go list ./integration/... | grep -v -e /internal/ -e /extended/)

test-all: build
	$(SUITE) $(EXTENDED)
	TROUPE_TEST_USER=1 $(SUITE) ./integration/run ./integration/control

lint:
	golangci-lint run ./...
	go vet ./...

chaos: build
	TROUPE_KILLS=1000 $(SUITE) -timeout 0 ./integration/crash -v -ginkgo.timeout 24h -ginkgo.focus 'however often'

bench: build
	TROUPE_BIN=$(CURDIR)/bin/troupe CGO_ENABLED=0 go run ./integration/bench

docs:
	TROUPE_UPDATE_DOCS=1 go test -count=1 ./persistence/config ./cmd/internal/cli

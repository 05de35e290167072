PREFIX ?= $(HOME)/.local
export CGO_ENABLED = 0

.PHONY: build install
build:
	go build -ldflags '-s -w' -o bin/troupe ./cmd/troupe

# docs/contributing.md says what each target needs and how long it takes.
export CGO_ENABLED = 0
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)

.PHONY: build packages lab test test-full lint fuzz bench clean

build:
	go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o bin/piezo ./cmd/piezo

packages:
	scripts/packages

lab: packages
	lab/build

test: lab
	go test -timeout 40m ./...

test-full: lab
	PIEZO_FULL=1 go test -timeout 120m ./...

lint:
	scripts/lint

fuzz:
	scripts/fuzz

clean:
	rm -rf bin dist

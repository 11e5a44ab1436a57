# docs/contributing.md says what each target does.
export CGO_ENABLED = 0
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)

.PHONY: build image dist demo packages lab test test-full lint fuzz bench power-cuts guards clean

build:
	go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o bin/piezo ./cmd/piezo

image:
	scripts/image $(ARCHES)

dist:
	scripts/dist dist $(ARCHES)

# The whole-boot test, told aloud.
demo: lab
	cd tests/guest && PIEZO_DEMO=1 go test -count=1 -timeout 40m -run '^TestPXEToConfiguredMachine$$'

packages:
	scripts/packages

lab: packages
	lab/build

test: lab
	go test -count 1 -timeout 60m ./...

test-full: lab
	PIEZO_FULL=1 go test -count 1 -timeout 120m ./...

lint:
	scripts/lint

fuzz:
	scripts/fuzz

# Each figure beside its peer; a missed target fails. Run it on an idle machine.
bench:
	go test -run '^$$' -bench Agents -benchtime 1x ./internal/source
	go test -run '^$$' -bench Boot200 -benchtime 1x ./internal/rack/bmc
	go test -run '^$$' -bench . -benchtime 1x -timeout 60m ./tests/guest
	go test -run '^$$' -bench . -benchtime 1x -timeout 30m ./tests/bench

clean:
	rm -rf bin dist

power-cuts: lab
	PIEZO_POWER_CUTS=all go test -count 1 -timeout 120m -v -run TestPowerCuts ./tests/guest

guards:
	PIEZO_GUARDS=1 go test -count 1 -v -run TestEachGuardIsNeeded ./install

GUST_TOOLS ?= $(HOME)/.cache/gust-tools
export GUST_TOOLS

.PHONY: build dist test test-all tools lint fuzz chaos storm-suite bench-quick bench race race-jars nexmark soak

# The binary, as ./gust.
build:
	go build -o gust ./cmd/gust

# Static archives and their checksums, in dist/.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
dist:
	.ci/dist.sh $(PLATFORMS)

# Needs only Go.
test:
	go test ./...

# Everything, against real servers on loopback and with the race detector.
test-all: tools
	.ci/check-api.sh
	.ci/test-all.sh
	.ci/check-generated.sh

tools:
	@set -e; for script in .ci/install/*.sh; do echo "$$script"; bash "$$script"; done

# The linter caches findings with absolute paths. Findings from another checkout
# would miss the path rules in .golangci.yml, so each checkout has its own cache.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.tools/lint-cache
lint:
	.ci/install/lint.sh
	GOGC=400 go vet ./...
	GOGC=200 $(GUST_TOOLS)/lint/bin/golangci-lint run ./...
	.ci/check-web.sh
	.ci/check-python.sh
	.ci/install/java.sh
	internal/java/host/maven.sh checkstyle:check

# Every fuzz target in turn.
FUZZTIME ?= 10s
fuzz:
	.ci/fuzz.sh $(FUZZTIME)

# Three hosts in network namespaces, through a seeded schedule of faults. Needs Linux.
SEED ?= 0
FAULTS ?= 200
chaos: tools
	go test -tags heavy -count=1 -timeout 2h -v ./internal/testing/chaos -seed $(SEED) -faults $(FAULTS) -every-symptom

# The same jars on Storm and on Gust, with their results compared.
storm-suite: tools
	go test -tags heavy -count=1 -timeout 30m -v ./internal/testing/stormsuite -storm

# Each figure beside its floor from the same run. A missed target fails.
# The rows on real posts are not run without GUST_TEST_DATA.
bench-quick bench: export GUST_TEST_DATA ?= $(abspath $(wildcard ../shared/data))
bench-quick:
	go run ./bench

bench: tools
	go run ./bench -all; floors=$$?; $(MAKE) --keep-going --jobs=1 race nexmark && exit $$floors

# Gust beside Storm and Flink. Needs Linux.
race: tools
	bench/race/peers/install.sh
	go run ./bench/race -chart docs/race.svg

# Only the race's rows of Storm's jars on Gust.
race-jars: tools
	bench/race/peers/install.sh
	go run ./bench/race -jars

# Nexmark's queries beside Flink, state larger than memory, and recovery. Needs Linux, 20 GB of memory,
# 30 GB of disk, and the right to make a memory cgroup.
nexmark: tools
	bench/race/peers/install.sh
	go run ./bench/race -nexmark -chart docs/nexmark.svg

# Half an hour at 70% of the top rate, and five minutes of overload.
soak:
	go run ./bench -run soak

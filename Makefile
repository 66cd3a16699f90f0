VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
export VERSION

GO_BUILD = CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags '-s -w -buildid= -X main.version=$(VERSION)'
GOLANGCI_LINT = build/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
GOLANGCI_LINT_VERSION = v2.15.0
PLATFORMS = linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64

.PHONY: all page command run test lint fuzz bench dist clean

all: page
	cp dist/symdrop.html cmd/symdrop/symdrop.html
	$(GO_BUILD) -tags page -o dist/symdrop ./cmd/symdrop

page: web/node_modules/.installed
	node web/build.mjs

# Needs Go alone. Every export but html works.
command:
	$(GO_BUILD) -o dist/symdrop ./cmd/symdrop

web/node_modules/.installed: web/package-lock.json
	cd web && npm ci --no-audit --no-fund
	touch $@

run: all
	@scripts/open-page.sh

test: all
	scripts/install-browsers.sh
	go test ./...
	go test -C tools/reloop ./...
	cd web && npm test

$(GOLANGCI_LINT):
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

lint: $(GOLANGCI_LINT) web/node_modules/.installed
	$(GOLANGCI_LINT) run ./...
	cd tools/reloop && $(abspath $(GOLANGCI_LINT)) run ./...
	GOOS=js GOARCH=wasm $(GOLANGCI_LINT) run ./wasm/... ./internal/... ./elfread/... ./symbolize/...
	cd web && npm run lint && npm run typecheck

FUZZ_TIME ?= 2m
fuzz:
	scripts/fuzz.sh $(FUZZ_TIME)

bench: all
	go run ./bench

dist: all
	for platform in $(PLATFORMS); do \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} $(GO_BUILD) -tags page -o build/release/$$platform/ ./cmd/symdrop || exit; \
	done
	go run ./scripts/release $(VERSION) $(PLATFORMS)

clean:
	rm -rf dist build cmd/symdrop/symdrop.html

export CGO_ENABLED := 0

# The lint tool is built into bin/, so that Go and make are all that any target but typecheck needs. .ci/run reads the version here.
LINT_VERSION := v2.12.2
LINT := bin/golangci-lint-$(LINT_VERSION)

.PHONY: build run dev demo test lint typecheck bench bench-scale soak dist clean

build: ## bin/zapflow
	go build -o bin/zapflow ./cmd/zapflow

run: build ## the real service on flows.yaml; ARGS adds flags
	bin/zapflow run $(ARGS)

dev: build ## the same on the simulator
	bin/zapflow dev $(ARGS)

demo: build ## a message in, webhooks and a reply out; no phone, no key
	@go run ./examples/demo bin/zapflow

test: ## every test; never from the cache, which cannot see into the binary that e2e builds. SEED chooses the property tests' inputs
	RAPID_SEED=$(or $(SEED),1) go test -count=1 -timeout 20m ./...

lint: $(LINT) ## golangci-lint and go vet, tests included
	$(LINT) run --allow-parallel-runners ./...
	go vet ./...

typecheck: node_modules/.package-lock.json ## the TypeScript and the JSDoc-typed JavaScript; it needs npm
	npx tsc --noEmit
	npx tsc --noEmit -p examples/ordering

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund

$(LINT):
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv bin/golangci-lint $@

bench: ## zapflow beside its peers; OUT=file adds JSON and takes medians; CASES, SYSTEMS, RUNS and PROFILE are in docs/performance.md
	go run ./bench -out '$(OUT)' -cases '$(CASES)' -systems '$(SYSTEMS)' -runs '$(or $(RUNS),0)' -profile '$(PROFILE)'

soak: ## 100,000 messages under 100 kills and other faults; SEED chooses the mix
	go test ./e2e/soak -count=1 -v -timeout 60m -messages 100000 -kills 100 -race-binary=false -seed $(or $(SEED),1)

dist: ## an archive for each platform; PLATFORMS="linux/amd64" makes fewer
	deploy/dist.sh $(PLATFORMS)

bench-scale: ## the real binary at usual and ten times size; ONLY=Outage or ONLY=Outage/100000 selects, and PROFILE is as for bench
	go test ./bench/scale -run '^$$' -bench '$(or $(ONLY),.)' -benchtime 1x -timeout 1h -profile '$(abspath $(PROFILE))'

clean:
	rm -rf bin dist

.PHONY: build

build:
	GOOS=wasip1 GOARCH=wasm go build -buildvcs=false -o bin/redact.wasm .

.PHONY: build

build:
	CGO_ENABLED=0 go build -buildvcs=false -o bin/stock .

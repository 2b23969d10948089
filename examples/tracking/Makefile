.PHONY: build

# It needs the npm packages assemblyscript and assemblyscript-json. In this checkout, `npm ci` at the top brings them.
# An instance serves one run, so the stub runtime, which frees nothing, is enough.
build:
	npx --no -- asc tracking.ts -o bin/tracking.wasm -O --runtime stub --exportStart _start --use abort=zapflow/abort --path ../../node_modules

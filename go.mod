module github.com/zapflow/zapflow

go 1.26.0

require (
	github.com/oklog/ulid/v2 v2.1.2
	github.com/tidwall/btree v1.8.2
	go.etcd.io/bbolt v1.5.1
	pgregory.net/rapid v1.3.0
)

require (
	github.com/stretchr/testify v1.12.1 // indirect
	golang.org/x/sync v0.24.0 // indirect
	golang.org/x/sys v0.49.0 // indirect
)

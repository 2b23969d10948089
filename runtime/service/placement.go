package service

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"

	"github.com/zapflow/zapflow/runtime/store"
)

// Placement says which node should hold each partition. Every node computes it from the same two lists, so none has to
// lead. It is only an intention: the leases in the store decide who may write.
type Placement struct {
	Nodes []string
	// View is the same on two nodes exactly when their placements are.
	View   string
	owners map[string]string
}

// place gives each partition, oldest first, to the node that ranks it highest among those that do not have more than
// their share so far. So a new instance moves no other, and a node that comes or goes moves few but its own.
func place(nodes, partitions []string) *Placement {
	partitions = slices.Sorted(slices.Values(partitions))
	view := sha256.Sum256([]byte(store.Key(nodes...) + store.Key(partitions...)))
	p := &Placement{Nodes: nodes, View: hex.EncodeToString(view[:8]), owners: make(map[string]string, len(partitions))}
	if len(nodes) == 0 {
		return p
	}
	load := map[string]int{}
	for i, partition := range partitions {
		share := i/len(nodes) + 1
		var best uint64
		for _, node := range nodes {
			sum := sha256.Sum256([]byte(store.Key(node, partition)))
			if rank := binary.BigEndian.Uint64(sum[:]); rank >= best && load[node] < share+share/8 {
				best, p.owners[partition] = rank, node
			}
		}
		load[p.owners[partition]]++
	}
	return p
}

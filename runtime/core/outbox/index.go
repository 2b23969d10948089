package outbox

import (
	"iter"
	"slices"

	"github.com/zapflow/zapflow/runtime/store"
)

// index finds jobs by something that they share. Those of each key are in order.
type index[K comparable] map[K][]store.Seq

func (x index[K]) add(key K, seq store.Seq) {
	at, _ := slices.BinarySearch(x[key], seq)
	x[key] = slices.Insert(x[key], at, seq)
}

func (x index[K]) remove(key K, seq store.Seq) {
	switch at, found := slices.BinarySearch(x[key], seq); {
	case !found:
	case len(x[key]) == 1:
		delete(x, key)
	case at == 0: // as is usual, and so the rest is not moved
		x[key] = x[key][1:]
	default:
		x[key] = slices.Delete(x[key], at, at+1)
	}
}

// jobsAt walks some jobs, leaving out those that the loop's body ends meanwhile.
func (b *Box) jobsAt(seqs []store.Seq) iter.Seq[*job] {
	return func(yield func(*job) bool) {
		for _, seq := range slices.Clone(seqs) {
			j := b.job(seq)
			if j == nil {
				continue
			}
			if !yield(j) {
				return
			}
		}
	}
}

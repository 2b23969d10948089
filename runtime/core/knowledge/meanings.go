package knowledge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const vectorsTable store.Table = "knowledge.vectors" // knowledge, hash of model and passage -> vector

const (
	batchSize    = 32 // the most that some servers take
	queryTimeout = 5 * time.Second
	batchTimeout = 30 * time.Second
	// A lookup begins no batch after this long. The next one goes on.
	embedFor = 5 * time.Second
	// After a failure, lookups do not wait for the server for this long.
	restFor = 30 * time.Second
	// fusionRank is the usual constant of reciprocal rank fusion.
	fusionRank = 60
)

var errIncomplete = errors.New("the embeddings of the files are still being computed")

// vector has a signed byte for each dimension, which ranks as well as a float in a quarter of the room.
type vector struct {
	values []byte
	length float64
}

func quantize(exact []float64) []byte {
	largest := math.SmallestNonzeroFloat64
	for _, value := range exact {
		largest = max(largest, math.Abs(value))
	}
	values := make([]byte, len(exact))
	for i, value := range exact {
		values[i] = byte(int8(math.Round(value / largest * math.MaxInt8)))
	}
	return values
}

func vectorOf(values []byte) vector { return vector{values, max(1, math.Sqrt(dot(values, values)))} }

func dot(a, b []byte) float64 {
	b, sum := b[:len(a)], 0
	for i, value := range a {
		sum += int(int8(value)) * int(int8(b[i]))
	}
	return float64(sum)
}

// meanings is an instance's embeddings of one knowledge.
type meanings struct {
	loaded    expiring[embedded]
	computing sync.Mutex
	failure   atomic.Pointer[failure]
}

type embedded struct {
	index   *index
	model   string
	vectors []vector // of each passage
}

type failure struct {
	err   error
	until time.Time
}

// nearest gives the places of the passages that are closest in meaning to the query.
func (m *meanings) nearest(ctx context.Context, own uploads, x *index, q sdk.Lookup) ([]int, error) {
	if last := m.failure.Load(); last != nil && own.db.Clock.Now().Before(last.until) {
		return nil, last.err
	}
	query, err := embed(ctx, q, queryTimeout, []string{q.Query})
	var vectors []vector
	if err == nil {
		vectors, err = m.vectors(ctx, own, x, q, len(query[0]))
	}
	if err != nil {
		if !errors.Is(err, errIncomplete) && ctx.Err() == nil {
			m.failure.Store(&failure{err, own.db.Clock.Now().Add(restFor)})
		}
		return nil, err
	}
	places, closeness := make([]int, len(vectors)), make([]float64, len(vectors))
	for i, passage := range vectors {
		places[i], closeness[i] = i, dot(query[0], passage.values)/passage.length
	}
	slices.SortFunc(places, func(a, b int) int { return cmp.Or(cmp.Compare(closeness[b], closeness[a]), a-b) })
	return places[:min(len(places), candidates)], nil
}

func embed(ctx context.Context, q sdk.Lookup, timeout time.Duration, texts []string) ([][]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	exact, err := q.Embed(ctx, texts)
	if err != nil {
		return nil, err
	}
	vectors := make([][]byte, len(exact))
	for i := range exact {
		vectors[i] = quantize(exact[i])
	}
	return vectors, nil
}

// vectors gives one for each passage, from memory, the store or the server.
func (m *meanings) vectors(ctx context.Context, own uploads, x *index, q sdk.Lookup, dimensions int) ([]vector, error) {
	model := fmt.Sprint(q.Model, " ", dimensions)
	if have := m.loaded.get(); have != nil && have.index == x && have.model == model {
		return have.vectors, nil
	}
	alone := m.computing.TryLock()
	if !alone {
		return nil, errIncomplete
	}
	defer m.computing.Unlock()
	stored, wanted := map[string][]byte{}, map[string]bool{}
	for row := range own.db.Rows(vectorsTable, own.all()) {
		stored[row.Key] = row.Value
	}
	keyOf := func(text string) string {
		hash := sha256.Sum256([]byte(model + "\x00" + text))
		return store.Key(own.name) + string(hash[:16])
	}
	var missing []string
	for _, passage := range x.passages {
		key := keyOf(passage.Text)
		if stored[key] == nil && !wanted[key] {
			missing = append(missing, passage.Text)
		}
		wanted[key] = true
	}
	began := time.Now()
	for texts := range slices.Chunk(missing, batchSize) {
		if time.Since(began) > embedFor {
			return nil, errIncomplete
		}
		batch, err := embed(ctx, q, batchTimeout, texts)
		if err != nil {
			return nil, err
		} else if slices.ContainsFunc(batch, func(values []byte) bool { return len(values) != dimensions }) {
			return nil, errors.New("the server's embeddings differ in length")
		}
		own.db.Update(func(tx *store.Tx) {
			for i, text := range texts {
				stored[keyOf(text)] = batch[i]
				tx.Put(vectorsTable, keyOf(text), batch[i])
			}
		})
	}
	own.db.Update(func(tx *store.Tx) {
		for key := range stored {
			if !wanted[key] {
				tx.Delete(vectorsTable, key)
			}
		}
	})
	vectors := make([]vector, len(x.passages))
	for i, passage := range x.passages {
		vectors[i] = vectorOf(stored[keyOf(passage.Text)])
	}
	m.loaded.set(&embedded{x, model, vectors})
	return vectors, nil
}

// merge ranks by reciprocal rank fusion, which needs no common scale of the scores.
func merge(rankings ...[]int) (merged []int) {
	scores := map[int]float64{}
	for _, ranking := range rankings {
		for rank, place := range ranking {
			if scores[place] == 0 {
				merged = append(merged, place)
			}
			scores[place] += 1 / float64(fusionRank+rank+1)
		}
	}
	slices.SortStableFunc(merged, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	return merged
}

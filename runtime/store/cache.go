package store

import (
	"sync"

	"github.com/bits-and-blooms/bloom/v3"
)

const (
	// A table that is this small when it is first read is held whole, until it outgrows wholeBytes.
	wholeRows  = 128
	wholeBytes = 512 << 10

	// Of other tables, two generations of recent rows are held.
	generationBytes = 1 << 20
	largestCached   = 16 << 10
	rowOverhead     = 96

	// A table in which this many reads have found nothing gets a filter of its keys.
	missesToFilter = 200
	firstFilter    = 1 << 14
	falsePositives = 0.005
	keysPerPage    = 10_000
)

// Cached wraps a partition whose reads cross a network, so that an ordinary event needs none: small tables are held
// whole, recent rows of the others are remembered, and a filter of their keys answers for those that do not exist,
// as the id of a new message does not. It relies on being the partition's only writer.
func Cached(part Partition) Partition {
	return &cache{Partition: part, tables: map[Table]*cachedTable{}, whole: layer{}}
}

type cache struct {
	Partition
	building sync.WaitGroup

	mu         sync.Mutex
	tables     map[Table]*cachedTable
	whole      layer
	young, old map[rowID][]byte
	youngBytes int
	// version is odd during a fold. What was read from the partition is kept only if it was even and has not changed.
	version int
	closed  bool
}

type rowID struct {
	table Table
	key   string
}

type cachedTable struct {
	isWhole bool
	bytes   int
	misses  int
	filter  *keyFilter
}

// table returns what is known of a table, and tries to load one that is new. It is called, and returns, with the lock.
func (c *cache) table(name Table) *cachedTable {
	if known := c.tables[name]; known != nil {
		return known
	}
	version := c.version
	c.mu.Unlock()
	rows, err := c.Partition.Scan(name, Range{Limit: wholeRows + 1})
	c.mu.Lock()
	if known := c.tables[name]; known != nil {
		return known
	}
	added := &cachedTable{}
	if err != nil || !c.unchanged(version) {
		return added // for this read alone
	}
	c.tables[name] = added
	added.isWhole = len(rows) <= wholeRows
	if added.isWhole {
		for _, row := range rows {
			c.applyWhole(added, Op{name, row})
		}
	}
	return added
}

func (c *cache) unchanged(version int) bool { return version == c.version && version%2 == 0 }

func (c *cache) applyWhole(table *cachedTable, op Op) {
	if !table.isWhole {
		return
	}
	if before := c.whole.get(op.Table, op.Key); before != nil {
		table.bytes -= sizeOf(before.Row)
	}
	c.whole.apply(op)
	if op.Value != nil {
		table.bytes += sizeOf(op.Row)
	}
	if table.bytes > wholeBytes {
		table.isWhole = false
		delete(c.whole, op.Table)
	}
}

func sizeOf(row Row) int { return len(row.Key) + len(row.Value) + rowOverhead }

func (c *cache) Get(name Table, key string) ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	table, id := c.table(name), rowID{name, key}
	if table.isWhole {
		if row := c.whole.get(name, key); row != nil {
			return row.Value, nil
		}
		return nil, nil
	}
	if value, known := c.young[id]; known {
		return value, nil
	}
	if value, known := c.old[id]; known {
		c.remember(id, value)
		return value, nil
	}
	if table.filter.lacks(key) {
		return nil, nil
	}
	version := c.version
	c.mu.Unlock()
	value, err := c.Partition.Get(name, key)
	c.mu.Lock()
	if err != nil || !c.unchanged(version) {
		return value, err
	}
	c.remember(id, value)
	if value == nil && table.filter == nil && c.tables[name] == table && !c.closed {
		table.misses++
		if table.misses >= missesToFilter {
			table.filter = new(keyFilter)
			c.building.Go(func() { c.fill(name, table.filter) })
		}
	}
	return value, nil
}

func (c *cache) remember(id rowID, value []byte) {
	delete(c.old, id)
	if len(value) > largestCached {
		delete(c.young, id)
		return
	}
	c.youngBytes += sizeOf(Row{id.key, value})
	if c.youngBytes > generationBytes || c.young == nil {
		c.young, c.old, c.youngBytes = map[rowID][]byte{}, c.young, 0
		delete(c.old, id)
	}
	c.young[id] = value
}

// fill reads a table's keys into its filter. Folds add theirs meanwhile.
func (c *cache) fill(name Table, filter *keyFilter) {
	for span := (Range{Limit: keysPerPage, KeysOnly: true}); ; {
		rows, err := c.Partition.Scan(name, span)
		c.mu.Lock()
		for _, row := range rows {
			filter.add(row.Key)
		}
		filter.complete = err == nil && len(rows) < keysPerPage
		done := err != nil || filter.complete || c.closed
		c.mu.Unlock()
		if done {
			return
		}
		span = span.Past(rows[len(rows)-1].Key)
	}
}

func (c *cache) Scan(name Table, span Range) ([]Row, error) {
	c.mu.Lock()
	if c.table(name).isWhole {
		defer c.mu.Unlock()
		return c.whole.scan(name, span), nil
	}
	c.mu.Unlock()
	return c.Partition.Scan(name, span)
}

// Append compresses the record, in which an event stands once for the journal and once for each endpoint.
func (c *cache) Append(record []byte) error { return c.Partition.Append(compress(record)) }

func (c *cache) Log() ([][]byte, error) {
	records, err := c.Partition.Log()
	for i := 0; i < len(records) && err == nil; i++ {
		records[i], err = expand(records[i])
	}
	return records, err
}

// Fold also spares the partition the deletion of rows that it is known not to have, which is most of a queue's.
func (c *cache) Fold(ops []Op) error {
	c.mu.Lock()
	for i, op := range ops {
		if i == 0 || op.Table != ops[i-1].Table {
			c.table(op.Table)
		}
	}
	c.version++
	needed := make([]Op, 0, len(ops))
	for _, op := range ops {
		if table := c.tables[op.Table]; op.Value != nil || table == nil || !table.isWhole || c.whole.get(op.Table, op.Key) != nil {
			needed = append(needed, op)
		}
	}
	c.mu.Unlock()
	if err := c.Partition.Fold(needed); err != nil {
		return err // which ends the partition's use
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.version++
	for _, op := range needed {
		table, id := c.tables[op.Table], rowID{op.Table, op.Key}
		if table != nil {
			c.applyWhole(table, op)
			if table.filter != nil && op.Value != nil {
				table.filter.add(op.Key)
			}
		}
		_, young := c.young[id]
		if _, old := c.old[id]; young || old {
			c.remember(id, op.Value)
		}
	}
	return nil
}

func (c *cache) Close() error {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.building.Wait()
	return c.Partition.Close()
}

// keyFilter is a Bloom filter that grows, by adding a larger one when the last is full.
type keyFilter struct {
	parts    []*bloom.BloomFilter
	room     uint
	complete bool
}

func (f *keyFilter) add(key string) {
	if f.room == 0 {
		f.room = firstFilter << (2 * len(f.parts))
		f.parts = append(f.parts, bloom.NewWithEstimates(f.room, falsePositives))
	}
	f.room--
	f.parts[len(f.parts)-1].AddString(key)
}

func (f *keyFilter) lacks(key string) bool {
	if f == nil || !f.complete {
		return false
	}
	for _, part := range f.parts {
		if part.TestString(key) {
			return false
		}
	}
	return true
}

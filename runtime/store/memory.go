package store

import (
	"bytes"
	"context"
	"slices"
	"sync"
)

// Memory is a Backend that keeps nothing past the process. Flow tests run on it.
type Memory struct {
	mu         sync.Mutex
	partitions map[string]*memoryPartition
	catalog    *memoryPartition
}

type memoryPartition struct {
	mu     sync.Mutex
	tables layer
	log    [][]byte
	held   bool
}

// Open implements Backend.
func (m *Memory) Open(_ context.Context, name string) (Partition, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.partitions == nil {
		m.partitions = map[string]*memoryPartition{}
	}
	if m.partitions[name] == nil {
		m.partitions[name] = &memoryPartition{tables: layer{}}
	}
	p := m.partitions[name]
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.held {
		return nil, ErrHeld
	}
	p.held = true
	return p, nil
}

// Remove implements Backend.
func (m *Memory) Remove(_ context.Context, name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.partitions, name)
	return nil
}

// Catalog implements Backend.
func (m *Memory) Catalog() Catalog {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.catalog == nil {
		m.catalog = &memoryPartition{tables: layer{}}
	}
	return m.catalog
}

// Close implements Backend.
func (m *Memory) Close() error { return nil }

func (p *memoryPartition) Get(table Table, key string) ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c := p.tables.get(table, key); c != nil {
		return c.Value, nil
	}
	return nil, nil
}

func (p *memoryPartition) Scan(table Table, span Range) ([]Row, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tables.scan(table, span), nil
}

func (p *memoryPartition) Log() ([][]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.log), nil
}

func (p *memoryPartition) Append(record []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.log = append(p.log, bytes.Clone(record))
	return nil
}

func (p *memoryPartition) Fold(ops []Op) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, op := range ops {
		p.tables.apply(op)
	}
	p.log = nil
	return nil
}

func (p *memoryPartition) Swap(table Table, key string, old, value []byte, along ...Op) (bool, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var current []byte
	if c := p.tables.get(table, key); c != nil {
		current = c.Value
	}
	if !bytes.Equal(current, old) {
		return false, nil
	}
	p.tables.apply(Op{table, Row{key, value}})
	for _, op := range along {
		p.tables.apply(op)
	}
	return true, nil
}

func (p *memoryPartition) Lost() <-chan struct{} { return nil }

func (p *memoryPartition) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held = false
	return nil
}

package store

import (
	"encoding/binary"
	"errors"
)

// A log record is a run of ops. Each is its table, key and value, each behind a varint of its length plus one;
// a value of length zero minus one, a bare 0, is a deletion.

func appendOp(record []byte, op Op) []byte {
	record = append(binary.AppendUvarint(record, uint64(len(op.Table))+1), op.Table...)
	record = append(binary.AppendUvarint(record, uint64(len(op.Key))+1), op.Key...)
	if op.Value == nil {
		return append(record, 0)
	}
	return append(binary.AppendUvarint(record, uint64(len(op.Value))+1), op.Value...)
}

// Record is the log record of some ops.
func Record(ops []Op) (record []byte) {
	for _, op := range ops {
		record = appendOp(record, op)
	}
	return record
}

func replay(record []byte, into layer) error {
	for len(record) > 0 {
		var parts [3][]byte
		for i := range parts {
			size, read := binary.Uvarint(record)
			if read <= 0 || size > uint64(len(record)-read)+1 {
				return errors.New("the store is damaged: a record of its log is cut short")
			}
			record = record[read:]
			if size > 0 {
				parts[i], record = record[:size-1:size-1], record[size-1:]
			}
		}
		table := Table(parts[0])
		value, err := expandRow(table, parts[2]) // a fold that was cut short leaves its other ops as a record
		if err != nil {
			return err
		}
		into.set(Op{table, Row{string(parts[1]), value}})
	}
	return nil
}

package bolt

import (
	"errors"
	"os"

	"go.etcd.io/bbolt"
)

// BlankFreePages overwrites the free pages of a snapshot, which still hold rows that were deleted.
func BlankFreePages(path string) (err error) {
	defer nameDamage(&err)()
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	free, pageSize, err := freePages(path)
	blank := make([]byte, pageSize)
	for i := 0; err == nil && i < len(free); i++ {
		_, err = file.WriteAt(blank, int64(free[i])*int64(pageSize))
	}
	return err
}

func freePages(path string) (free []int, pageSize int, _ error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true, PreLoadFreelist: true, FreelistType: bbolt.FreelistMapType})
	if err != nil {
		return nil, 0, err
	}
	pageSize = db.Info().PageSize
	err = db.View(func(tx *bbolt.Tx) error {
		for id := 0; ; id++ {
			page, err := tx.Page(id)
			if page == nil {
				return err
			}
			if page.Type == "free" {
				free = append(free, id)
			} else {
				id += page.OverflowCount
			}
		}
	})
	return free, pageSize, errors.Join(err, db.Close())
}

package journal

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
	"golang.org/x/sys/unix"
)

// checkTables opens the index of each table in use. Badger does so on goroutines of
// its own, where its panic over a damaged one would end the process.
func checkTables(settings badger.Options) error {
	file, err := os.Open(filepath.Join(settings.Dir, badger.ManifestFilename))
	if os.IsNotExist(err) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	manifest, _, err := badger.ReplayManifestFile(file, settings.ExternalMagicVersion, settings)
	if err != nil {
		return err
	}
	for id, entry := range manifest.Tables {
		if err := checkTable(table.NewFilename(id, settings.Dir), id, &table.Options{Compression: entry.Compression, BlockSize: settings.BlockSize}); err != nil {
			return err
		}
	}
	return nil
}

func checkTable(path string, id uint64, options *table.Options) (err error) {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("the table %s is damaged", info.Name())
		}
	}()
	var data []byte
	if info.Size() > 0 {
		if data, err = unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED); err != nil {
			return err
		}
		defer func() { _ = unix.Munmap(data) }()
	}
	_, err = table.OpenInMemoryTable(data, id, options)
	return err
}

package edit_test

import (
	"flag"
	"testing"
)

// TestMain fixes the seed of the properties; -rapid.seed=0 explores others.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

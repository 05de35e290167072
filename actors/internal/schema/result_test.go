package schema_test

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/actors/internal/schema"
)

func TestASchemaForAResultKeepsItsOrderHoweverItWasSaved(t *testing.T) {
	const want = `{"type":"object","required":["z","a"]}`
	wide := []byte{0xff, 0xfe}
	for _, c := range []byte(want) {
		wide = append(wide, c, 0)
	}
	for _, saved := range []string{want, string(wide), "\uFEFF{\r\n\t\"type\": \"object\",\r\n\t\"required\": [\"z\", \"a\"]\r\n}\r\n"} {
		NewWithT(t).Expect(schema.ForResult([]byte(saved))).To(BeEquivalentTo(want))
	}
}

// A schema that got through and then could not be read, or sent the validator round in a circle, would fail a run that had been paid for.
func TestASchemaThatIsAcceptedCanCheckAnyResult(t *testing.T) {
	g, random := NewWithT(t), rand.New(rand.NewPCG(1, 2))
	keywords := []string{"type", "$ref", "$defs", "properties", "a", "items", "allOf", "not", "enum", "required", "pattern", "multipleOf", "$schema", "$id"}
	leaves := []any{"object", "array", "#", "#/$defs/a", "#/properties/a", "#/not", "other.json", "(", 0, 0.5, true, nil}
	var anything func(depth int) any
	anything = func(depth int) any {
		switch kind := random.IntN(5); {
		case depth == 0 || kind < 2 && depth < 4:
			return leaves[random.IntN(len(leaves))]
		case kind == 2 && depth < 4:
			return []any{anything(depth - 1)}
		}
		made := map[string]any{}
		for range 1 + random.IntN(2) {
			made[keywords[random.IntN(len(keywords))]] = anything(depth - 1)
		}
		return made
	}
	accepted := 0
	for range 5000 {
		saved, err := json.Marshal(anything(4))
		g.Expect(err).NotTo(HaveOccurred())
		stored, refusal := schema.ForResult(saved)
		if refusal != nil {
			continue
		}
		accepted++
		read, err := schema.Read(stored)
		g.Expect(err).NotTo(HaveOccurred(), "%s", saved)
		g.Expect(func() { _ = read.Check(anything(3)) }).NotTo(Panic(), "%s", saved)
	}
	g.Expect(accepted).To(BeNumerically(">", 100))
}

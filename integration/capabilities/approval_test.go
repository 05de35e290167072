package capabilities_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/world"
)

var _ = Describe("an approval token", func() {
	var w *world.World
	var api *upstream
	var manifest string
	BeforeEach(func() {
		w, api = world.New(), serve(answering("{}"))
		manifest = shop(api.URL, read, order, "charge: method: GET, path: /charge, requiresApproval: true", "drop: method: DELETE, path: /, requiresApproval: false")
		connect(w, manifest)
	})

	It("is needed for a write and for a read that says so, before anything is sent or journaled", func() {
		for _, ref := range []string{"shop/order", "shop/charge", "shop/drop"} {
			Expect(token(w, ref, "{}")).NotTo(BeEmpty())
		}
		w.Troupe("cap", "run", "shop/order").Refuses("POST "+api.URL+"/orders", "--approve v1.")
		Expect(api.Seen()).To(BeEmpty())
		Expect(calls(w)).To(BeEmpty())
	})

	It("is good for its own input, capability and workspace alone", func() {
		given := token(w, "shop/order", `{"n":9007199254740993,"to":"a"}`)
		elsewhere := w.In(w.NewRepo("other"))
		connect(elsewhere, manifest)
		fails(run(w, "shop/order", `{"n":9007199254740992,"to":"a"}`, "--approve", given), "approval_mismatch", "none")
		fails(run(w, "shop/drop", `{"n":9007199254740993,"to":"a"}`, "--approve", given), "approval_mismatch", "none")
		fails(run(elsewhere, "shop/order", `{"n":9007199254740993,"to":"a"}`, "--approve", given), "approval_mismatch", "none")
		fails(run(w, "shop/order", "{}", "--approve", "yes"), "approval_mismatch", "none")
		Expect(api.Seen()).To(BeEmpty())
		run(w, "shop/order", `{ "to": "a", "n": 9007199254740993 }`, "--approve", given).Exits(0)
		Expect(api.Seen()).To(HaveExactElements(HaveField("Body", `{"n":9007199254740993,"to":"a"}`)))
	})

	It("lets exactly one of several simultaneous calls through", func() {
		given := token(w, "shop/order", "{}")
		var racers []*world.Process
		for range 6 {
			racers = append(racers, run(w, "shop/order", "{}", "--approve", given))
		}
		var codes []int
		for _, racer := range racers {
			codes = append(codes, racer.Wait())
		}
		Expect(codes).To(ConsistOf(0, 2, 2, 2, 2, 2))
		Expect(api.Seen()).To(HaveLen(1))
	})

	It("is void after a new revision, a disconnection or a restart, but not after connecting the same again", func() {
		given := token(w, "shop/order", "{}")
		connect(w, strings.ReplaceAll(manifest, "\n", "\r\n"))
		run(w, "shop/order", "{}", "--approve", given).Exits(0)

		given = token(w, "shop/order", "{}")
		manifest = strings.ReplaceAll(manifest, "/orders", "/refunds")
		connect(w, manifest)
		fails(run(w, "shop/order", "{}", "--approve", given), "capability_changed", "none")

		given = token(w, "shop/order", "{}")
		w.OK("cap", "disconnect", "shop")
		connect(w, manifest)
		fails(run(w, "shop/order", "{}", "--approve", given), "approval_mismatch", "none")

		given = token(w, "shop/order", "{}")
		w.OK("daemon", "stop")
		fails(run(w, "shop/order", "{}", "--approve", given), "approval_mismatch", "none")
		Expect(api.Seen()).To(HaveLen(1))
	})
})

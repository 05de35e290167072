package index_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/actors/capabilities/internal/index"
)

func TestIndex(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "index")
}

var _ = DescribeTable("a search ranks",
	func(query string, want ...int) {
		x := index.New()
		x.Add("shop", "", "list-customers", "List those who have placed an order.")
		x.Add("shop", "", "create-order", "Place a new one for the café.")
		x.Add("shop", "", "cancel-order", "Cancel it, and refund the payment.")
		x.Add("sky", "", "forecast", "查询城市天气")
		Expect(x.Search(query)).To(HaveExactElements(want))
	},
	Entry("names above descriptions", "orders", 1, 2, 0),
	Entry("more of the words first", "refund an order", 2, 1, 0),
	Entry("other forms of a word", "creating", 1),
	Entry("the start of a word", "forec", 3),
	Entry("without case or accents", "CAFE", 1),
	Entry("text with no spaces", "天气", 3),
	Entry("no filler when there is more", "the forecast", 3),
	Entry("nothing for punctuation", `"*(`),
)

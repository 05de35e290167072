package provider_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("A call in llama.cpp's Responses stream, which always ends as completed,",
	func(limit int, cutOff bool, arguments string) {
		const call = `{"type":"function_call","status":"completed","arguments":"{\"path\": \"README\"}","call_id":"fc_1","name":"read"}`
		r := serve("responses", stream(
			`{"type":"response.output_item.added","item":{"arguments":"","call_id":"fc_1","name":"read","type":"function_call","status":"in_progress"}}`,
			`{"type":"response.function_call_arguments.delta","delta":"{\"path\": \"README","item_id":"fc_1"}`,
			`{"type":"response.output_item.done","item":`+call+`}`,
			`{"type":"response.completed","response":{"status":"completed","output":[`+call+`],"usage":{"input_tokens":34,"output_tokens":24}}}`,
		))
		r.route.MaxOutputTokens = int64(limit)
		reply := r.ask()
		Expect(reply.CutOff).To(Equal(cutOff))
		Expect(reply.Message.Blocks).To(ConsistOf(HaveField("Arguments", arguments)))
	},
	Entry("is cut off when the reply is as long as the limit", 24, true, "{}"),
	Entry("stands when the reply is shorter", 25, false, `{"path": "README"}`),
	Entry("stands when no limit was set", 0, false, `{"path": "README"}`),
)

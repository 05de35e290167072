package scripted_test

import (
	"encoding/json"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
)

// The services are built directly, since a whole client would read the environment.
var _ = Describe("The vendor's own client reads a reply, and its replay is accepted,", func() {
	var server *scripted.Server
	BeforeEach(func() {
		reply := scripted.Run("echo é")
		reply.Thinking, reply.Text, reply.InputTokens, reply.CachedTokens, reply.OutputTokens = "let me see", "héllo there", 100, 70, 5
		server = start(scripted.Turns(reply))
	})
	const arguments = `{"command":"echo é"}`
	AfterEach(func() {
		Expect(server.Rejections()).To(BeEmpty())
		Expect(server.Requests()).To(HaveLen(2))
		last := server.Requests()[1]
		Expect([]any{last.Model, last.System, last.UserText(), last.Turn(), last.LastResult()}).To(Equal([]any{"m", "Be brief.", "hi", 1, "ok"}))
		Expect(last.Messages[1]).To(And(HaveField("Text", "héllo there"), HaveField("Calls", ConsistOf(HaveField("Args", MatchJSON(arguments))))))
	})

	It("for Anthropic", func(ctx SpecContext) {
		service := anthropic.NewMessageService(anthropicoption.WithBaseURL(server.URL()[:len(server.URL())-len("v1")]), anthropicoption.WithAPIKey("k"))
		params := anthropic.MessageNewParams{
			Model: "m", MaxTokens: 9, System: []anthropic.TextBlockParam{{Text: "Be brief."}},
			Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("hi"))},
		}
		ask := func() (message anthropic.Message) {
			stream := service.NewStreaming(ctx, params)
			for stream.Next() {
				Expect(message.Accumulate(stream.Current())).To(Succeed())
			}
			Expect(stream.Err()).NotTo(HaveOccurred())
			return message
		}
		reply := ask()
		Expect(reply.Content[0].Thinking).To(Equal("let me see"))
		Expect(reply.StopReason).To(Equal(anthropic.StopReasonToolUse))
		Expect([]int64{reply.Usage.InputTokens, reply.Usage.CacheReadInputTokens, reply.Usage.OutputTokens}).To(Equal([]int64{30, 70, 5}))
		params.Messages = append(params.Messages, reply.ToParam(), anthropic.NewUserMessage(anthropic.NewToolResultBlock(reply.Content[2].ID, "ok", false)))
		Expect(ask().Content[0].Text).To(Equal("done"))
	})

	It("for Chat Completions", func(ctx SpecContext) {
		service := openai.NewChatCompletionService(option.WithBaseURL(server.URL()))
		params := openai.ChatCompletionNewParams{Model: "m", Messages: []openai.ChatCompletionMessageParamUnion{openai.SystemMessage("Be brief."), openai.UserMessage("hi")}}
		ask := func() openai.ChatCompletion {
			var whole openai.ChatCompletionAccumulator
			stream := service.NewStreaming(ctx, params)
			for stream.Next() {
				Expect(whole.AddChunk(stream.Current())).To(BeTrue())
			}
			Expect(stream.Err()).NotTo(HaveOccurred())
			return whole.ChatCompletion
		}
		reply := ask()
		Expect([]int64{reply.Usage.PromptTokens, reply.Usage.PromptTokensDetails.CachedTokens, reply.Usage.CompletionTokens}).To(Equal([]int64{100, 70, 5}))
		said := reply.Choices[0].Message
		params.Messages = append(params.Messages, said.ToParam(), openai.ToolMessage("ok", said.ToolCalls[0].ID))
		Expect(ask().Choices[0].Message.Content).To(Equal("done"))
	})

	It("for Responses", func(ctx SpecContext) {
		service := responses.NewResponseService(option.WithBaseURL(server.URL()))
		input := responses.ResponseInputParam{responses.ResponseInputItemParamOfMessage("hi", responses.EasyInputMessageRoleUser)}
		ask := func() (response responses.Response) {
			stream := service.NewStreaming(ctx, responses.ResponseNewParams{
				Model: "m", Instructions: openai.String("Be brief."), Input: responses.ResponseNewParamsInputUnion{OfInputItemList: input},
			})
			streamed := ""
			for stream.Next() {
				switch event := stream.Current().AsAny().(type) {
				case responses.ResponseTextDeltaEvent:
					streamed += event.Delta
				case responses.ResponseCompletedEvent:
					response = event.Response
				}
			}
			Expect(stream.Err()).NotTo(HaveOccurred())
			Expect(streamed).To(Equal(response.OutputText()))
			return response
		}
		reply := ask()
		Expect([]int64{reply.Usage.InputTokens, reply.Usage.InputTokensDetails.CachedTokens, reply.Usage.OutputTokens}).To(Equal([]int64{100, 70, 5}))
		thought, said, call := reply.Output[0].AsReasoning().ToParam(), reply.Output[1].AsMessage().ToParam(), reply.Output[2].AsFunctionCall()
		var outcome responses.ResponseInputItemUnionParam
		Expect(json.Unmarshal([]byte(`{"type":"function_call_output","call_id":"`+call.CallID+`","output":"ok"}`), &outcome)).To(Succeed())
		input = append(input, responses.ResponseInputItemUnionParam{OfReasoning: &thought}, responses.ResponseInputItemUnionParam{OfOutputMessage: &said},
			responses.ResponseInputItemParamOfFunctionCall(call.Arguments, call.CallID, call.Name), outcome)
		Expect(ask().OutputText()).To(Equal("done"))
	})
})

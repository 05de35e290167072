package scripted

import "github.com/tidwall/gjson"

func readAnthropic(r *reading) {
	r.require(r.root.Get("max_tokens").Int() > 0, "max_tokens is missing")
	r.system(r.root.Get("system"))
	for _, tool := range r.root.Get("tools").Array() {
		r.offer(tool, tool.Get("name"))
	}
	for _, message := range r.root.Get("messages").Array() {
		r.anthropicMessage(message.Get("role").Str, message.Get("content"))
	}
}

func (r *reading) anthropicMessage(role string, content gjson.Result) {
	if !content.IsArray() {
		r.Messages = append(r.Messages, Message{Role: role, Text: content.Str})
		return
	}
	message, results, others := Message{Role: role}, 0, 0
	for _, block := range content.Array() {
		switch block.Get("type").Str {
		case "tool_result":
			result := Message{Role: "tool", CallID: block.Get("tool_use_id").Str, IsError: block.Get("is_error").Bool()}
			r.mark(block)
			r.content(&result, block.Get("content"))
			r.require(others == 0, "the result for %q is not directly after its call", result.CallID)
			r.require(results > 0 || len(r.Messages) == 0 || r.Messages[len(r.Messages)-1].Role != "tool",
				"the result for %q is not in the message directly after its call", result.CallID)
			r.Messages, results = append(r.Messages, result), results+1
			continue
		case "tool_use":
			id := block.Get("id").Str
			r.mark(block)
			r.require(isName(id, 256), "the call id %q does not match ^[a-zA-Z0-9_-]+$", id)
			message.Calls = append(message.Calls, r.call(id, block.Get("name").Str, block.Get("input").Raw))
		case "thinking":
			thinking := block.Get("thinking").Str
			r.require(block.Get("signature").Str == sign(r.Model, thinking), "Invalid `signature` in `thinking` block")
			message.Thinking += thinking
		case "redacted_thinking":
		default:
			r.block(&message, block)
		}
		others++
	}
	if others > 0 || results == 0 {
		r.Messages = append(r.Messages, message)
	}
}

func writeAnthropic(s *stream, a answer) {
	start := object{"id": "msg_" + a.id, "type": "message", "role": "assistant", "model": a.model, "content": []object{}}
	if !a.NoUsage {
		start["usage"] = object{"input_tokens": a.InputTokens - a.CachedTokens, "cache_read_input_tokens": a.CachedTokens, "output_tokens": 1}
	}
	s.event("message_start", object{"message": start})
	s.event("ping", object{})
	index := 0
	block := func(content object, kind, key, text string, last ...object) {
		s.event("content_block_start", object{"index": index, "content_block": content})
		for _, piece := range pieces(text) {
			s.event("content_block_delta", object{"index": index, "delta": object{"type": kind, key: piece}})
		}
		for _, delta := range last {
			s.event("content_block_delta", object{"index": index, "delta": delta})
		}
		s.event("content_block_stop", object{"index": index})
		index++
	}
	if a.Thinking != "" {
		block(object{"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking", a.Thinking,
			object{"type": "signature_delta", "signature": sign(a.model, a.Thinking)})
	}
	if a.Text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", a.Text)
	}
	if a.partial() {
		return
	}
	reason := "end_turn"
	for _, call := range a.Calls {
		block(object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}, "input_json_delta", "partial_json", call.Args.(string))
		reason = "tool_use"
	}
	if a.CutOff {
		reason = "max_tokens"
	}
	end := object{"delta": object{"stop_reason": reason}}
	if !a.NoUsage {
		end["usage"] = object{"output_tokens": a.OutputTokens}
	}
	s.event("message_delta", end)
	s.event("message_stop", object{})
}

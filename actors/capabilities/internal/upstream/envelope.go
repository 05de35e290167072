package upstream

import (
	"encoding/base64"
	"encoding/json"
	"net/url"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// envelopeSchema is the input of every A2A capability.
const envelopeSchema = `{
	"type": "object", "required": ["parts"], "additionalProperties": false,
	"properties": {
		"parts": {"type": "array", "minItems": 1, "items": {
			"type": "object", "additionalProperties": false,
			"oneOf": [{"required": ["text"]}, {"required": ["data"]}, {"required": ["url"]}, {"required": ["raw"]}],
			"properties": {
				"text": {"type": "string"}, "data": {}, "url": {"type": "string", "format": "uri"}, "raw": {"type": "string", "contentEncoding": "base64"},
				"metadata": {"type": "object"}, "filename": {"type": "string"}, "mediaType": {"type": "string"}
			}
		}},
		"configuration": {"type": "object", "additionalProperties": false, "properties": {
			"acceptedOutputModes": {"type": "array", "items": {"type": "string"}},
			"historyLength": {"type": "integer", "minimum": 0, "maximum": 1000000}
		}}
	}
}`

// readEnvelope makes a request of an input that fits envelopeSchema. The library's own decoding would round numbers.
func readEnvelope(input any) (*a2a.SendMessageRequest, error) {
	envelope := input.(map[string]any)
	request := &a2a.SendMessageRequest{Message: a2a.NewMessage(a2a.MessageRoleUser), Config: &a2a.SendMessageConfig{}}
	for i, item := range envelope["parts"].([]any) {
		fields := item.(map[string]any)
		part := &a2a.Part{Content: a2a.Data{Value: fields["data"]}}
		part.Metadata, _ = fields["metadata"].(map[string]any)
		part.Filename, _ = fields["filename"].(string)
		part.MediaType, _ = fields["mediaType"].(string)
		if text, ok := fields["text"].(string); ok {
			part.Content = a2a.Text(text)
		} else if text, ok := fields["url"].(string); ok {
			if address, err := url.Parse(text); err != nil || !address.IsAbs() {
				return nil, fault(InvalidRequest, "parts[%d].url must be an absolute URL", i)
			}
			part.Content = a2a.URL(text)
		} else if text, ok := fields["raw"].(string); ok {
			raw, err := base64.StdEncoding.DecodeString(text)
			if err != nil {
				return nil, fault(InvalidRequest, "parts[%d].raw must be standard base64", i)
			}
			part.Content = a2a.Raw(raw)
		}
		request.Message.Parts = append(request.Message.Parts, part)
	}
	configuration, _ := envelope["configuration"].(map[string]any)
	request.Config.AcceptedOutputModes = spellings(configuration["acceptedOutputModes"])
	if number, ok := configuration["historyLength"].(json.Number); ok {
		length, _ := number.Float64() // the schema has bounded it
		request.Config.HistoryLength = new(int(length))
	}
	return request, nil
}

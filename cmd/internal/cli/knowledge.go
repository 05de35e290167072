package cli

func knowledgeVerbs() []verb { return nil }

package main

import (
	"fmt"
	"strings"

	"github.com/troupe-agent/troupe/messages"
)

const columns = "%-12s %7s %6v %10v %11v %10s %10s  %s"

var header = fmt.Sprintf(columns, "task", "solved", "turns", "tokens in", "tokens out", "cost", "cache hit", "ended")

// score is a row of the report: one task's, or the sum of many.
type score struct {
	name, ended          string
	tasks, solved, turns int
	usage                messages.Usage
}

func (s *score) add(other score) {
	s.tasks, s.solved, s.turns, s.usage = s.tasks+other.tasks, s.solved+other.solved, s.turns+other.turns, s.usage.Plus(other.usage)
}

func (s score) String() string {
	cost, read := fmt.Sprintf("$%.4f", s.usage.CostUSD), s.usage.PromptTokens()
	if s.usage.UnpricedTokens > 0 {
		cost = "no price"
	}
	hits := fmt.Sprintf("%.0f%%", 100*float64(s.usage.CacheReadTokens)/float64(max(read, 1)))
	return strings.TrimSpace(fmt.Sprintf(columns, s.name, fmt.Sprintf("%d/%d", s.solved, s.tasks), s.turns, read, s.usage.OutputTokens, cost, hits, s.ended))
}

// Package jq owns a manifest's transforms. They see no environment, file or network.
package jq

import (
	"context"
	"encoding/json"
	"errors"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/itchyny/gojq"

	"github.com/troupe-agent/troupe/actors/internal/value"
	"github.com/troupe-agent/troupe/messages"
)

const timeLimit = 5 * time.Second

// Program is an expression. Its code takes many times the memory, so it is made at the first Run.
type Program struct{ code func() (*gojq.Code, error) }

// Compile checks an expression.
func Compile(expression string) (*Program, error) {
	_, err := compile(expression)
	return Trust(expression), err
}

// Trust returns an expression that has passed Compile before.
func Trust(expression string) *Program {
	return &Program{sync.OnceValues(func() (*gojq.Code, error) { return compile(expression) })}
}

func compile(expression string) (*gojq.Code, error) {
	query, err := gojq.Parse(expression)
	if err != nil {
		return nil, err
	}
	return gojq.Compile(query)
}

// Run returns the one value that the expression makes of another.
func (p *Program) Run(ctx context.Context, input any) (any, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, errors.New("it ran past the limit of 5 seconds"))
	defer cancel()
	output, err := p.one(ctx, input)
	if err != nil {
		return nil, err
	}
	if p.rounds(ctx, input, output) {
		return nil, errors.New("it does arithmetic on a decimal with more digits than a 64-bit float keeps")
	}
	if room := messages.MaxDocument; !fits(output, &room) {
		return nil, errors.New("its result is over the limit of 8 MiB")
	}
	text, err := gojq.Marshal(output)
	if err != nil {
		return nil, err
	}
	return value.Decode(text)
}

func (p *Program) one(ctx context.Context, input any) (output any, err error) {
	code, err := p.code()
	if err != nil {
		return nil, err
	}
	results := code.RunWithContext(ctx, input)
	for count := 0; ; count++ {
		result, more := results.Next()
		switch err, failed := result.(error); {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case failed:
			return nil, err
		case !more && count == 0:
			return nil, errors.New("it gave no value, where exactly one is needed")
		case !more:
			return output, nil
		case count == 1:
			return nil, errors.New("it gave several values; wrap the expression in [ ] to make them one")
		}
		output = result
	}
}

// fits measures a value before it is written out, as one that shares its parts can be far larger than its memory.
func fits(v any, room *int) bool {
	*room--
	switch v := v.(type) {
	case string:
		*room -= len(v)
	case []any:
		for _, item := range v {
			if *room < 0 || !fits(item, room) {
				return false
			}
		}
	case map[string]any:
		for key, item := range v {
			if *room -= len(key); *room < 0 || !fits(item, room) {
				return false
			}
		}
	}
	return *room >= 0
}

// rounds says whether the output was computed from a decimal that a float cannot hold.
// Such decimals are nudged: numbers that were only passed on are ignored, and any other that moves was computed.
func (p *Program) rounds(ctx context.Context, input, output any) bool {
	found := false
	nudged := value.Map(input, func(leaf any) any {
		if number, ok := leaf.(json.Number); ok && tooPrecise(string(number)) {
			near, _ := number.Float64()
			leaf, found = json.Number(strconv.FormatFloat(near*(1+1e-9), 'e', -1, 64)), true
		}
		return leaf
	})
	if room := messages.MaxDocument; !found || !fits(output, &room) {
		return false
	}
	computed := func(leaf any) any {
		if _, ok := leaf.(float64); ok {
			return leaf
		}
		return nil
	}
	other, err := p.one(ctx, nudged)
	return err == nil && !reflect.DeepEqual(value.Map(output, computed), value.Map(other, computed))
}

// tooPrecise is false for both usual spellings of a float: the shortest, and 17 digits.
func tooPrecise(number string) bool {
	const alwaysExact, longest = 15, 400
	if len(number) <= alwaysExact || !strings.ContainsAny(number, ".eE") {
		return false
	}
	near, err := strconv.ParseFloat(number, 64)
	if err != nil || near == 0 {
		return false
	}
	if len(number) > longest {
		return true
	}
	exact, _ := new(big.Rat).SetString(number)
	for _, digits := range []int{-1, 17} {
		if spelled, _ := new(big.Rat).SetString(strconv.FormatFloat(near, 'g', digits, 64)); spelled.Cmp(exact) == 0 {
			return false
		}
	}
	return true
}

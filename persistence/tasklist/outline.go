package tasklist

import (
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/messages/clip"
	"github.com/troupe-agent/troupe/messages/lazy"
)

// isList tells a list, with prose around it, from one task a line, with bullets of detail below some.
func isList(lines []line) bool {
	first := slices.IndexFunc(lines, line.marked)
	if first < 0 {
		return false
	}
	var margin []line
	for _, l := range lines {
		if l.kind == checkbox || l.marked() && l.indent == 0 {
			return true
		}
		if l.kind == plain && l.indent < lines[first].indent && !label().MatchString(l.text) {
			margin = append(margin, l)
		}
	}
	return len(margin) < 2
}

// label matches words that introduce the items below them.
var label = lazy.Regexp(`^(?:\*\*[^*]+\*\*|.*[:：]\**)$`)

// node is an item, with the lines of its detail.
type node struct {
	line
	parent *node
	around string
	detail []line
	// nests says that an item is nested in it.
	nests bool
	// task is the number that those below it wait for.
	task int
}

// reader gathers a file's items, line by line.
type reader struct {
	// listed is false for one task a line.
	listed bool
	nodes  []*node
	// open is the item that further lines may belong to, and apart says that a blank line came last.
	open  *node
	apart bool
	// above has the headings in force, each with the prose that follows it.
	above []line
	prose []int
}

func outline(lines []line, listed bool) List {
	r := reader{listed: listed}
	for _, l := range lines {
		r.take(l)
		r.apart = l.kind == blank
	}
	list := List{Prose: r.prose}
	for _, n := range r.nodes {
		if n.parent != nil {
			n.task = n.parent.task
		}
		switch text := n.whole(); {
		case n.ticked:
			list.Ticked++
		case text != "" && !n.groups():
			list.Items = append(list.Items, newItem(text, n.context(), n.number, n.task))
			n.task = len(list.Items)
		}
	}
	return list
}

func (r *reader) take(l line) {
	owner := r.open
	for owner != nil && l.indent <= owner.indent+1 && (l.marked() || l.indent <= owner.indent) { // one stray space nests nothing
		owner = owner.parent
	}
	switch {
	case l.kind == unseen:
	case l.kind == blank || l.kind == code:
		r.keep(l)
	case l.kind == heading && owner == nil:
		if at := slices.IndexFunc(r.above, func(other line) bool { return other.kind == heading && other.level >= l.level }); at >= 0 {
			r.above = r.above[:at]
		}
		r.open, r.above = nil, append(r.above, l)
	case owner == nil && (l.marked() || !r.listed), owner != nil && nests(owner, l):
		r.add(l, owner)
	case owner != nil:
		if owner != r.open {
			owner.detail = append(owner.detail, line{})
		}
		r.open = owner
		r.keep(l)
	case r.open != nil && !r.apart && !label().MatchString(l.text): // a line that was wrapped, and not indented
		r.keep(l)
	default:
		r.open, r.above = nil, append(r.above, l)
		if !label().MatchString(l.text) {
			r.prose = append(r.prose, l.number)
		}
	}
}

// nests tells an item below another from its detail: it has a box, or the same kind of marker.
func nests(owner *node, l line) bool {
	return l.kind == checkbox || l.marked() && (l.kind == owner.kind || owner.isBoldLabel())
}

func (n *node) isBoldLabel() bool {
	return n.kind == bullet && strings.HasPrefix(n.text, "**") && label().MatchString(n.text)
}

// groups says that an item is only a heading for those nested in it.
func (n *node) groups() bool {
	return n.nests && n.kind != checkbox && label().MatchString(n.whole())
}

func (r *reader) add(l line, parent *node) {
	r.open = &node{line: l, parent: parent}
	if parent != nil {
		parent.nests = true
	} else {
		r.open.around = r.around()
	}
	r.nodes = append(r.nodes, r.open)
}

func (r *reader) keep(l line) {
	if r.open != nil {
		r.open.detail = append(r.open.detail, l)
	} else if l.kind == code {
		r.above = append(r.above, l)
	}
}

func (r *reader) around() string {
	var text strings.Builder
	for _, l := range r.above {
		if text.Len() > maxContext {
			break
		}
		text.WriteString(l.raw + "\n")
	}
	return text.String()
}

// whole is the item's text, with its detail moved to the margin.
func (n *node) whole() string {
	margin := -1
	for _, l := range n.detail {
		if l.text != "" && (margin < 0 || l.indent < margin) {
			margin = l.indent
		}
	}
	text := []string{n.text}
	for i, l := range n.detail {
		if i > 0 && l.kind == blank && n.detail[i-1].kind == blank {
			continue
		}
		text = append(text, outdent(l.raw, margin))
	}
	return strings.TrimSpace(strings.Join(text, "\n"))
}

func outdent(raw string, columns int) string {
	for at, r := range raw {
		if columns <= 0 || !isSpace(r) {
			return raw[at:]
		}
		columns--
		if r == '\t' {
			columns -= tabWidth - 1
		}
	}
	return ""
}

func (n *node) context() string {
	var within []string
	for ; n.parent != nil; n = n.parent {
		within = append(within, "- "+n.parent.text)
	}
	slices.Reverse(within)
	return clipContext(n.around + strings.Join(within, "\n"))
}

func clipContext(text string) string { return clip.Head(strings.TrimSpace(text), maxContext, "…") }

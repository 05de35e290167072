package edit

import "strings"

const tabWidth = 4

// indenter rewrites the indentation of a loosely matched hunk's new lines in
// the text's own style. The nil indenter changes nothing.
type indenter struct {
	own               map[int]string // the text's indentation for each width that the hunk uses
	tabs              bool           // the text indents with tabs
	hunkStep, ownStep int            // the width of one level
}

func indentation(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

func width(line string) int {
	indent := indentation(line)
	return len(indent) + (tabWidth-1)*strings.Count(indent, "\t")
}

func blank(line string) bool { return strings.TrimSpace(line) == "" }

func (d *document) newIndenter(p placed) *indenter {
	if p.strictness < loose {
		return nil
	}
	in := &indenter{own: map[int]string{}, hunkStep: stepOf(p.Lines)}
	in.tabs, in.ownStep = d.style(p.at)
	same, shifts := true, map[int]bool{}
	old := p.old()
	for i := len(old) - 1; i >= 0; i-- {
		if own := d.line(p.at + i); !blank(own) {
			in.learn(old[i], own)
			same = same && indentation(old[i]) == indentation(own)
			shifts[width(own)-width(old[i])] = true
		}
	}
	if same {
		return nil
	}
	if len(shifts) == 1 && len(in.own) > 1 {
		in.hunkStep = in.ownStep
	}
	return in
}

// stepOf guesses the width of one level in a hunk: 2 if some line needs it, else 4.
func stepOf(lines []Line) int {
	for _, line := range lines {
		if !blank(line.Text) && width(line.Text)%4 == 2 {
			return 2
		}
	}
	return 4
}

// style returns how the lines round at are most often indented.
func (d *document) style(at int) (tabs bool, step int) {
	const reach = 200
	var steps [9]int
	tabbed, previous := 0, 0
	step = tabWidth
	for i := max(at-reach, 0); i < min(at+reach, d.len()); i++ {
		line := d.line(i)
		if blank(line) {
			continue
		}
		if line[0] == '\t' {
			tabbed++
		} else if width(line) > 1 {
			tabbed--
		}
		if more := width(line) - previous; 1 < more && more < len(steps) {
			if steps[more]++; steps[more] > steps[step] {
				step = more
			}
		}
		previous = width(line)
	}
	if tabbed > 0 {
		return true, tabWidth
	}
	return false, step
}

// learn notes that a line of the hunk stands for one of the text. The latest pair wins.
func (in *indenter) learn(line, own string) {
	if in != nil && !blank(own) {
		in.own[width(line)] = indentation(own)
	}
}

func (in *indenter) apply(line string) string {
	if in == nil || blank(line) {
		return line
	}
	wanted, body := width(line), strings.TrimLeft(line, " \t")
	if own, ok := in.own[wanted]; ok {
		return own + body
	}
	nearest := -1
	for known := range in.own {
		if closer := abs(nearest-wanted) - abs(known-wanted); nearest < 0 || closer > 0 || closer == 0 && known < nearest {
			nearest = known
		}
	}
	own, more := in.own[nearest], wanted-nearest
	columns := max(width(own)+more/in.hunkStep*in.ownStep+more%in.hunkStep, 0)
	if strings.HasPrefix(own, "\t") || own == "" && in.tabs {
		return strings.Repeat("\t", columns/tabWidth) + strings.Repeat(" ", columns%tabWidth) + body
	}
	return strings.Repeat(" ", columns) + body
}

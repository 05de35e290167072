package cli

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jessevdk/go-flags"
)

// manualFrame is the man page less what the table of verbs gives.
//
//go:embed manual.roff
var manualFrame string

type manualCommand struct{}

func (*manualCommand) run(_ context.Context, a *app) error {
	line, date := newCommandLine(&globals{}, everyVerb), time.Now()
	if seconds, err := strconv.ParseInt(os.Getenv("SOURCE_DATE_EPOCH"), 10, 64); err == nil {
		date = time.Unix(seconds, 0)
	}
	var commands strings.Builder
	line.describeBelow(&commands, line.Command)
	_, err := strings.NewReplacer(
		"@DATE@", date.UTC().Format(time.DateOnly), "@VERSION@", a.client.Build.Version,
		"@EXAMPLES@\n", roffExamples(root), "@OPTIONS@\n", roffOptions(line.Group), "@COMMANDS@\n", commands.String(),
	).WriteString(os.Stdout, manualFrame)
	return err
}

func (l commandLine) describeBelow(page *strings.Builder, parent *flags.Command) {
	for _, command := range parent.Commands() {
		if command.Hidden {
			continue
		}
		if v := l.verbs[command]; v.command != nil {
			fmt.Fprintf(page, ".SS \"%s\"\n%s\n", roff(synopsis(v, command)), roff(command.LongDescription))
			for _, argument := range command.Args() {
				if argument.Description != "" {
					fmt.Fprintf(page, ".TP\n\\fI%s\\fR\n%s\n", roff(argument.Name), roff(argument.Description))
				}
			}
			page.WriteString(roffOptions(command.Group) + roffExamples(v))
		}
		l.describeBelow(page, command)
	}
}

func roffOptions(group *flags.Group) (text string) {
	for _, option := range shownOptions(group) {
		text += fmt.Sprintf(".TP\n\\fB%s\\fR\n%s\n", roff(spelling(option)), roff(option.Description))
	}
	return text
}

func roffExamples(v verb) (text string) {
	for _, example := range v.examples {
		text += roff(example) + "\n"
	}
	return ".PP\n.RS 4\n.EX\n" + text + ".EE\n.RE\n"
}

// roff escapes one line, so that it is never a request and can be pasted into a shell as shown.
func roff(text string) string {
	const special = `\-"'^~` + "`"
	var escaped strings.Builder
	escaped.WriteString(`\&`)
	for _, r := range text {
		switch at := strings.IndexRune(special, r); {
		case at >= 0:
			escaped.WriteString([]string{`\e`, `\-`, `\(dq`, `\(aq`, `\(ha`, `\(ti`, `\(ga`}[at])
		case r > '~':
			fmt.Fprintf(&escaped, `\[u%04X]`, r)
		default:
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// synopsis is a verb with its arguments.
func synopsis(v verb, command *flags.Command) string {
	usage := strings.TrimSpace("troupe " + v.name)
	for _, argument := range command.Args() {
		if argument.Required > 0 {
			usage += " " + argument.Name
		} else {
			usage += " [" + argument.Name + "]"
		}
	}
	return usage
}

// spelling is a flag with its value.
func spelling(option *flags.Option) string {
	name := "--" + option.LongName
	if option.ShortName != 0 {
		name = fmt.Sprintf("-%c, %s", option.ShortName, name)
	}
	return strings.TrimSpace(name + " " + option.ValueName + strings.Join(option.Choices, "|"))
}

func shownOptions(group *flags.Group) (options []*flags.Option) {
	for _, option := range group.Options() {
		if !option.Hidden && option.LongName != "help" {
			options = append(options, option)
		}
	}
	for _, inner := range group.Groups() {
		options = append(options, shownOptions(inner)...)
	}
	return options
}

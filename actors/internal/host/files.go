package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/secrets"
	"github.com/troupe-agent/troupe/persistence/textfile"
)

// opened turns each attachment that is still a file into text or an image.
func (h *Host) opened(given []messages.Attachment) (all []messages.Attachment, warnings []string, err error) {
	for _, attachment := range given {
		if file := attachment.File; file != nil {
			var warning string
			name := messages.Headline(file.Name, 200)
			if attachment, warning, err = h.Origin().open(file); err != nil {
				return nil, nil, messages.Refuse("%s cannot be attached: %v", name, err)
			}
			if warning != "" {
				warnings = append(warnings, name+" "+warning)
			}
		}
		all = append(all, attachment)
	}
	return all, warnings, nil
}

func (h *Host) open(file *messages.File) (attachment messages.Attachment, warning string, err error) {
	if err := h.mayAttach(file); err != nil {
		return attachment, "", err
	}
	data := file.Data
	switch h.kindOf(file) {
	case secrets.Credential:
		return attachment, "", errors.New("it is a secret file, or holds a private key; attach a copy without the secret")
	case secrets.Dotenv:
		data, warning = secrets.Mask(data), "is attached with its secret values replaced"
	}
	if slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, http.DetectContentType(data)) {
		return messages.Attachment{Name: file.Name, Image: data}, "", nil
	}
	data = textfile.Decode(data)
	switch {
	case bytes.IndexByte(data, 0) >= 0:
		return attachment, "", errors.New("it is neither an image nor text, or is UTF-16 with no byte order mark; attach it as UTF-8 text")
	case len(data) > messages.MaxText:
		return attachment, "", errors.New("it is over the limit of 1 MiB; attach a part, or put it in the workspace and name it in your words")
	case len(data) == 0:
		warning = "is attached, but is empty"
	case !utf8.Valid(data):
		warning = fmt.Sprintf("is not all UTF-8, so the model gets %c for some of its characters", utf8.RuneError)
	}
	return messages.Attachment{Name: file.Name, Text: evenLines(strings.ToValidUTF8(string(data), "\uFFFD"))}, warning, nil
}

// evenLines gives LF endings to a text whose lines all end in another way. In a mixed one, such as a diff, the endings may be the point.
func evenLines(text string) string {
	if strings.Count(text, "\n") == strings.Count(text, "\r\n") {
		return textfile.WithLF(text)
	}
	return text
}

// mayAttach refuses what is hidden, and what the repository chose and the operator did not: the target of one of its links.
func (h *Host) mayAttach(file *messages.File) error {
	if file.Real == "" {
		return nil
	}
	if slices.ContainsFunc(h.Hidden(), func(hidden string) bool { return holds(hidden, file.Real) }) {
		return errors.New("it is troupe's own, or hidden by sandbox.hide_paths or a label; attach a copy if the model may have it")
	}
	checkout := h.Location.Checkout
	visible := holds(checkout, file.Real) && !strings.Contains(strings.ToLower(strings.TrimPrefix(file.Real, checkout)), "/.git/")
	if visible || file.Real == file.Path || h.Location.GitDir == "" {
		return nil
	}
	for dir := filepath.Dir(file.Path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if holds(checkout, dir) {
			return errors.New("a link in the checkout leads to it, and it is not one of the checkout's files; name it by its own path")
		}
	}
	return nil
}

// kindOf judges a file of the checkout's as the file tools do, and any other by its names and its content.
func (h *Host) kindOf(file *messages.File) secrets.Kind {
	content := append([]byte{}, file.Data...) // nil would mean unread
	if len(content) > secrets.MaxSize {
		content = nil
	}
	if info, err := os.Stat(file.Real); err == nil && holds(h.Location.Checkout, file.Real) {
		inside, _ := filepath.Rel(h.Location.Checkout, file.Real)
		return h.Withheld(context.Background()).Kind(inside, inodeOf(info), content) // its git ends with the launcher's connection
	}
	return max(secrets.Classify(file.Path, content), secrets.Classify(file.Real, content))
}

package web_test

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/browser"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

func TestWeb(t *testing.T) { world.RunSuite(t, "the web hub in a browser") }

type args = map[string]any

var chromium *rod.Browser

var _ = BeforeSuite(func() {
	world.Need(browser.Installed(), "chromium")
	started, stop, err := browser.Start()
	Expect(err).NotTo(HaveOccurred())
	chromium = started
	DeferCleanup(stop)
})

// tab is a page of a browser with no cookies. Its spec fails if a script throws or the CSP blocks something.
type tab struct{ *rod.Page }

func visit(address string) tab {
	private := chromium.MustIncognito()
	page := private.MustPage().Timeout(5 * time.Minute)
	page.MustSetViewport(1280, 800, 1, false)
	var mu sync.Mutex
	var faults []string
	note := func(text string) {
		mu.Lock()
		defer mu.Unlock()
		faults = append(faults, text)
	}
	go page.EachEvent(
		func(e *proto.RuntimeExceptionThrown) {
			note(e.ExceptionDetails.Text + " " + e.ExceptionDetails.Exception.Description)
		},
		func(e *proto.LogEntryAdded) {
			if e.Entry.Source == proto.LogLogEntrySourceSecurity {
				note(e.Entry.Text)
			}
		},
	)()
	t := tab{page.MustNavigate(address).MustWaitLoad()}
	DeferCleanup(func() {
		if CurrentSpecReport().Failed() {
			GinkgoWriter.Println(t.text("body"))
		}
		private.MustClose()
		mu.Lock()
		defer mu.Unlock()
		Expect(faults).To(BeEmpty())
	})
	return t
}

// text is what a reader sees of all that a selector matches.
func (t tab) text(selector string) string {
	seen, err := t.Eval(`s => [...document.querySelectorAll(s)].filter(e => e.checkVisibility()).map(e => e.matches("input, textarea, select") ? e.value : e.innerText ?? e.textContent).join("\n")`, selector)
	if err != nil {
		return err.Error() // the page is being reloaded
	}
	return seen.Value.Str()
}

func (t tab) count(selector string) int {
	return t.MustEval(`s => document.querySelectorAll(s).length`, selector).Int()
}

func (t tab) sees(selector, text string) {
	GinkgoHelper()
	Eventually(t.text).WithArguments(selector).Should(ContainSubstring(text))
}

// click presses, with the mouse, the first of the matches that is on show, enabled, and has the text.
func (t tab) click(selector, text string) {
	GinkgoHelper()
	var middle proto.Point
	Eventually(func() bool {
		found := t.MustEval(`(s, text) => {
			const e = [...document.querySelectorAll(s)].find(e => e.checkVisibility() && !e.disabled && e.textContent.includes(text));
			if (!e) return null;
			e.scrollIntoView({block: "nearest"});
			const box = e.getBoundingClientRect(), x = box.x + box.width / 2, y = box.y + box.height / 2;
			return e.contains(document.elementFromPoint(x, y)) ? {x, y} : null;
		}`, selector, text)
		middle = proto.Point{X: found.Get("x").Num(), Y: found.Get("y").Num()}
		return !found.Nil()
	}).Should(BeTrue(), "there is no %s with %q to click", selector, text)
	t.Mouse.MustMoveTo(middle.X, middle.Y).MustClick(proto.InputMouseButtonLeft)
}

func (t tab) write(selector, text string) {
	GinkgoHelper()
	t.click(selector, "")
	t.MustInsertText(text)
}

func (t tab) press(keys ...input.Key) { t.Keyboard.MustType(keys...) }

func (t tab) focused(selector string) {
	GinkgoHelper()
	Eventually(func() int { return t.count(":is(" + selector + "):focus") }).Should(Equal(1))
}

func (t tab) scheme(name string) {
	Expect(proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: name}}}.Call(t)).To(Succeed())
}

// fits checks that nothing sticks out of the window. With TROUPE_SCREENSHOTS set to a directory, it also leaves a picture there.
func (t tab) fits(name string) {
	GinkgoHelper()
	if dir := os.Getenv("TROUPE_SCREENSHOTS"); dir != "" {
		Eventually(func() int { return t.count(".prompt :disabled") }).Should(BeZero())
		t.Mouse.MustMoveTo(0, 0)
		t.MustScreenshot(filepath.Join(dir, name+".png"))
	}
	Expect(t.MustEval(`() => [document.documentElement, ...document.querySelectorAll("main, .stage > .scroll, .page > .scroll, .dock, .rows")]
		.filter(e => e.scrollWidth > e.clientWidth).map(e => e.tagName + "." + e.className).join()`).Str()).To(BeEmpty(), name)
}

// Package browser starts the machine's Chromium, headless, with a profile of its own and no way out of this machine.
package browser

import (
	"os"
	"os/exec"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
)

// Installed says whether there is a Chromium to start.
func Installed() bool {
	_, err := exec.LookPath("chromium")
	return err == nil
}

// Start returns a browser, and the function that ends it.
func Start() (*rod.Browser, func(), error) {
	program, err := exec.LookPath("chromium")
	if err != nil {
		return nil, nil, err
	}
	// Chromium will not start as root with its sandbox on.
	process := launcher.New().Bin(program).Leakless(false).HeadlessNew(true).NoSandbox(os.Geteuid() == 0).
		Set("disable-background-networking").Set("disable-component-update").Set("disable-gpu").Set("no-proxy-server").
		Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1").
		Set("blink-settings", "primaryPointerType=4,availablePointerTypes=4,primaryHoverType=2,availableHoverTypes=2")
	address, err := process.Launch()
	if err != nil {
		return nil, nil, err
	}
	browser := rod.New().NoDefaultDevice().ControlURL(address)
	if err := browser.Connect(); err != nil {
		process.Kill()
		return nil, nil, err
	}
	return browser, func() {
		if browser.Close() != nil {
			process.Kill()
		}
		process.Cleanup()
	}, nil
}

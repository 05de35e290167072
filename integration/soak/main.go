// Command soak keeps sessions, groups and machines going against the scripted model, and kills the
// daemon under them. It fails when work is lost or done twice, a process is left, or the daemon grows.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/troupe-agent/troupe/integration/internal/procs"
	"github.com/troupe-agent/troupe/integration/internal/scratch"
	"github.com/troupe-agent/troupe/integration/internal/scripted"
)

// patience bounds one job, and any other wait.
const patience = 3 * time.Minute

// soak is one whole trial. It goes in rounds, and after each one it comes to rest and is weighed.
type soak struct {
	user    *scratch.User
	model   *model
	workers []*worker
	watcher *watcher
	// random picks the moments of the kills.
	random  *rand.Rand
	round   time.Duration
	started time.Time

	mu     sync.Mutex
	done   map[string]int
	kills  int
	faults int
}

func main() {
	binary := flag.String("troupe", cmp.Or(os.Getenv("TROUPE_BIN"), "bin/troupe"), "the binary to try")
	length := flag.Duration("for", 30*time.Minute, "how long to go on")
	workers := flag.Int("workers", 3, "how many jobs run at a time")
	seed := flag.Uint64("seed", rand.Uint64N(1e6), "repeats the choice of jobs and of kills, though not the machine's timing")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *binary, *length, *workers, *seed)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, binary string, length time.Duration, workers int, seed uint64) error {
	if length < time.Second || workers < 1 {
		return errors.New("-for must be at least 1s, and -workers at least 1")
	}
	user, err := scratch.New(binary)
	if err != nil {
		return err
	}
	s := &soak{user: user, model: &model{}, random: rand.New(rand.NewPCG(seed, 0)), round: length / 30, started: time.Now(), done: map[string]int{}}
	server := scripted.Start(s.model.reply, scripted.ForgetBodies())
	defer server.Close()
	defer user.Stop()
	if err := s.prepare(ctx, server.URL(), workers, seed); err != nil {
		return err
	}
	fmt.Printf("%s: %v, %d jobs at a time, -seed %d\n\n%s\n", strings.TrimSpace(user.Troupe(ctx, "--version").Stdout), length, workers, seed, readingHeader)

	// A kill starts the daemon's memory afresh, so growth is judged in one long stretch without any.
	s.stretch(ctx, length/5, 1, true)
	calm := s.stretch(ctx, length*4/5, leastReadings, false)
	s.stretch(ctx, length, 1, true)
	if ctx.Err() != nil {
		return cmp.Or(user.Close(), ctx.Err())
	}
	fmt.Println()
	for _, g := range growths(calm) {
		fmt.Println(g)
		if !g.flat() {
			s.fault(fmt.Errorf("not flat: %s", g.name))
		}
	}
	s.account(ctx)
	for _, why := range server.Rejections() {
		s.fault(fmt.Errorf("a vendor would have refused a request: %s", why))
	}
	fmt.Printf("%s; %d model calls; %d kills; %d tool calls reported as unknown\n", s.tally(), len(server.Requests()), s.kills, s.model.unknowns())
	if s.kills == 0 {
		s.fault(errors.New("the daemon was never killed; give a longer -for"))
	}
	if s.faults > 0 {
		return fmt.Errorf("%d faults; the state is kept in %s", s.faults, user.Root)
	}
	fmt.Println("Nothing was lost, done twice or left running, and memory is flat.")
	return user.Close()
}

func (s *soak) prepare(ctx context.Context, url string, workers int, seed uint64) error {
	if err := s.user.Configure(url, `sandbox.run_commands = "allow"`, `harness.verify.command = ["test", "-f", "README.md"]`); err != nil {
		return err
	}
	for n := range workers {
		w, err := newWorker(ctx, s, n+1, seed)
		if err != nil {
			return err
		}
		s.workers = append(s.workers, w)
	}
	var err error
	s.watcher, err = newWatcher(ctx, s.user)
	return err
}

// stretch runs at least so many rounds, and until the soak is of the given age. It returns a reading for each.
func (s *soak) stretch(ctx context.Context, until time.Duration, rounds int, kills bool) (readings []reading) {
	for ctx.Err() == nil && (time.Since(s.started) < until || len(readings) < rounds) {
		s.work(ctx, kills)
		r := s.rest(ctx)
		fmt.Println(r)
		readings = append(readings, r)
	}
	return readings
}

func (s *soak) work(ctx context.Context, kills bool) {
	busy, idle := context.WithCancel(ctx)
	var killer, workers sync.WaitGroup
	if kills {
		killer.Go(func() { s.kill(busy) })
	}
	end := time.Now().Add(s.round)
	for _, w := range s.workers {
		workers.Go(func() {
			for more := true; more && ctx.Err() == nil; more = time.Now().Before(end) {
				w.next(ctx)
			}
		})
	}
	workers.Wait()
	idle()
	killer.Wait()
}

// kill leaves time for progress between kills, since troupe ends a session under which the daemon keeps dying.
func (s *soak) kill(ctx context.Context) {
	for pause(ctx, time.Second/2+time.Duration(s.random.Int64N(int64(min(max(s.round, 3*time.Second), 5*time.Second))))) {
		if pid := procs.Daemon(s.user.Binary); pid != 0 && syscall.Kill(pid, syscall.SIGKILL) == nil {
			s.kills++
		}
	}
}

func (s *soak) fault(err error) {
	if err == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults++
	fmt.Printf("FAULT at %v: %v\n", time.Since(s.started).Round(time.Second), err)
}

func (s *soak) tally() string {
	var parts []string
	for _, k := range kinds {
		parts = append(parts, fmt.Sprintf("%d %s", s.done[k.name], k.name))
	}
	return strings.Join(parts, ", ")
}

// pause says whether ctx outlasted it.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}

// settle polls until a condition holds, and says whether it came to.
func settle(ctx context.Context, limit time.Duration, condition func() bool) bool {
	for end := time.Now().Add(limit); !condition(); {
		if time.Now().After(end) || !pause(ctx, 250*time.Millisecond) {
			return false
		}
	}
	return true
}

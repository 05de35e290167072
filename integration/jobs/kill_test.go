package jobs_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

var _ = DescribeTable("Kills at seeded moments lose no job, and give none two results", func(seed int) {
	const jobs = 12
	random, goal := rand.New(rand.NewPCG(uint64(seed), 0)), regexp.MustCompile(`goal of (\w+)`)
	asked := make(chan struct{}, 1)
	s := newSite(func(_ context.Context, r scripted.Request) scripted.Reply {
		select {
		case asked <- struct{}{}:
		default:
		}
		id := goal.FindStringSubmatch(r.UserText())[1]
		if r.Turn() == 0 {
			return scripted.Run("echo " + id + " >> ran.txt")
		}
		return scripted.Finish("did " + id)
	})
	for n := range jobs {
		s.seal(fmt.Sprint("j", n))
	}

	// Like a real transport it takes each result away, so that a second one would show.
	carried := map[string][]string{}
	carry := func() {
		for _, name := range names(s.outbound) {
			if id, isResult := strings.CutSuffix(name, ".result.jws"); isResult {
				away := filepath.Join(s.Root, fmt.Sprint(name, len(carried[id])))
				Expect(os.Rename(filepath.Join(s.outbound, name), away)).To(Succeed())
				carried[id] = append(carried[id], away)
			}
		}
	}

	rounds := 0
	for ; rounds < 20 && len(carried) < jobs; rounds++ {
		flags := []string{"--cap", "2"}
		if random.IntN(4) == 0 {
			flags = append(flags, "--offline")
		}
		if s.status().InboxDepth == 0 {
			break
		}
		daemon := *s.Daemon().PID
		consumers := []*world.Process{s.Start(s.consumeArgs(flags...)...), s.Start(s.consumeArgs(flags...)...)}
		// The moment is counted from the start or from a model call, so that kills reach every stage on a machine of any speed.
		if random.IntN(4) > 0 {
			select {
			case <-asked:
			case <-time.After(2 * time.Second):
			}
		}
		time.Sleep(time.Duration(random.IntN(60_000)) * time.Microsecond)
		if random.IntN(2) == 0 {
			_ = syscall.Kill(daemon, syscall.SIGKILL)
			time.Sleep(time.Duration(random.IntN(2)*random.IntN(100)) * time.Millisecond)
		}
		for _, consumer := range consumers {
			_ = consumer.Cmd.Process.Kill() // it may have finished
			consumer.Wait()
		}
		select {
		case <-asked:
		default:
		}
		carry()
	}
	s.consume("--cap", "2")
	carry()

	GinkgoWriter.Println(rounds, "rounds of kills")
	Expect(carried).To(HaveLen(jobs))
	for id, results := range carried {
		Expect(results).To(HaveLen(1), id)
		Expect(s.verified(results[0])).To(And(HaveField("Error", ""), HaveField("Status", "completed"), HaveField("Summary", "did "+id)))
		Expect(strings.Count(s.Read("ran.txt"), id+"\n")).To(BeNumerically("<=", 1), "the command of %s ran twice", id)
	}
	Expect(s.status()).To(And(HaveField("InboxDepth", 0), HaveField("OutboxDepth", 0), HaveField("Leased", 0), HaveField("Rejected", 0)))
}, Entry(nil, 1), Entry(nil, 2), Entry(nil, 3))

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/troupe-agent/troupe/integration/internal/procs"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/config"
	"github.com/troupe-agent/troupe/persistence/journal"
)

// audit verifies a long trail, of which every third record holds 2 KB of source code, in the journal and as an export.
func audit(l *lab) []figure {
	const turns, recordsEach = 99, 3*99 + 3
	const heapMB = 64 // under half of the trail's size
	sessions := l.size(100_000/recordsEach + 1)
	records := sessions * recordsEach
	export := filepath.Join(l.root, "trail.jsonl")
	l.seedAudited(0, sessions/10+1, turns)
	l.troupe("audit", "export", export+".short")
	l.seedAudited(sessions/10+1, sessions, turns)
	l.troupe("audit", "export", export)

	l.troupe("daemon", "stop")
	live, liveMemory := l.verifyAudit(records)
	l.troupe("daemon", "stop")
	exported, memory := l.verifyAudit(records, export)
	l.troupe("daemon", "stop")
	_, shortMemory := l.verifyAudit(lineCount(export+".short")-1, export+".short")
	return []figure{
		millis(fmt.Sprintf("`audit verify` of %d records, from a cold daemon", records), live).atMost(10_000),
		megabytes("the daemon's peak heap meanwhile", liveMemory).atMost(heapMB),
		millis("`audit verify` of their export", exported).atMost(10_000),
		megabytes("the daemon's peak heap for that export", memory).atMost(heapMB),
		megabytes("the same for a tenth of it", shortMemory),
	}
}

// seedAudited stores ended missions whose steps the trail has yet to take in.
func (l *lab) seedAudited(from, to, turns int) {
	l.troupe("daemon", "stop")
	store := must(journal.Open(journal.Dir(l.stateDir()), zap.NewNop()))
	defer func() { check(store.Close()) }()
	for n := from; n < to; n++ {
		id, repoID := fmt.Sprint("mission-", n), config.RepoKey(l.repo)
		events := history(messages.SessionStarted{SessionID: id, RepoID: repoID, Repository: l.repo, Workspace: l.repo, Mode: messages.ModeDo, Task: "tidy up"}, turns)
		events[1].Body = messages.ExecutionStarted{Model: "mock/m", Options: messages.Options{Scope: messages.Scope{Audit: true, WorkspaceID: "ws-bench"}}}
		for _, event := range events {
			if _, isResult := event.Body.(messages.ToolFinished); isResult {
				event.Message.Blocks[0].Text = strings.Repeat("\tif a < b && name != \"parser\" { x++ }\n", 55)
			}
		}
		for chunk := range slices.Chunk(events, 200) {
			check(store.Write(journal.Batch{Key: messages.SessionKey(id, repoID), Events: chunk})[0])
		}
	}
}

// verifyAudit times one verification, daemon's start included, and samples the daemon's anonymous memory meanwhile.
func (l *lab) verifyAudit(records int, args ...string) (took time.Duration, peak int) {
	finished, peaks := make(chan struct{}), make(chan int, 1)
	go func() {
		most := 0
		for pid := 0; ; {
			if pid == 0 {
				pid = procs.Daemon(l.binary)
			}
			_, anonymous := procs.Memory(pid)
			most = max(most, anonymous)
			select {
			case <-finished:
				peaks <- most
				return
			case <-time.After(50 * time.Millisecond):
			}
		}
	}()
	var report struct{ Logs []messages.AuditCheck }
	took = timed(func() {
		defer close(finished)
		check(json.Unmarshal([]byte(l.troupe(append([]string{"audit", "verify", "--json"}, args...)...)), &report))
	})
	if report.Logs[0].Records != int64(records) {
		panic(fmt.Sprintf("%d records were verified, of %d", report.Logs[0].Records, records))
	}
	return took, <-peaks
}

func lineCount(path string) (lines int) {
	file := must(os.Open(path))
	defer file.Close()
	for scanner := bufio.NewScanner(file); scanner.Scan(); {
		lines++
	}
	return lines
}

package main

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/troupe-agent/troupe/integration/internal/procs"
	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/persistence/journal"
)

// marathon is the model of a long run. It reads 2 KB a turn, edits every fifth, and notes what each turn cost.
type marathon struct {
	*lab
	turns, summaries int
	replied          time.Time
	gaps             []time.Duration
	// memory and storage are sampled at each turn that is a multiple of every.
	every           int
	memory, storage []int
}

func (m *marathon) reply(_ context.Context, r scripted.Request) scripted.Reply {
	if len(r.Tools) == 0 {
		m.summaries++
		return scripted.Say("So far the README was read in pieces, and notes.txt was rewritten. Keep going.")
	}
	m.gaps = append(m.gaps, time.Since(m.replied))
	defer func() { m.replied = time.Now() }()
	turn := len(m.gaps)
	if turn%m.every == 0 {
		_, anonymous := procs.Memory(procs.Daemon(m.binary))
		m.memory, m.storage = append(m.memory, anonymous), append(m.storage, diskUse(journal.Dir(m.stateDir())))
	}
	switch {
	case turn >= m.turns:
		return scripted.Finish("Read it all.")
	case turn%5 == 0:
		return scripted.Use("apply_edit", fmt.Sprintf(`{"path":"notes.txt","edits":[{"kind":"overwrite","old_string":"","new_string":"turn %d\n"}]}`, turn))
	}
	reply := scripted.Use("read_file", fmt.Sprintf(`{"path":"README.md","start_line":%d,"limit":40}`, 1+turn%900))
	reply.Text = fmt.Sprintf("Turn %d. Nothing in the last piece needs a change, so I will read on from where it left off.", turn)
	return reply
}

func diskUse(dir string) (bytes int) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		var stat syscall.Stat_t
		if syscall.Stat(path, &stat) == nil { // compaction removes files
			bytes += int(stat.Blocks) * 512
		}
		return nil
	})
	return bytes
}

// long compares the end of a run that compacts with its first tenth.
func long(l *lab) []figure {
	const samples = 100
	m := &marathon{lab: l, every: l.size(5000 / samples), replied: time.Now()}
	m.turns = m.every * samples
	write(filepath.Join(l.repo, "notes.txt"), "")
	l.serve(m.reply, "providers.mock.models.m.context_window = 16000", `git.dirty_tree = "include"`)
	l.troupe("run", "read the README again and again")
	l.model.Close()
	if len(m.gaps) < m.turns {
		panic(fmt.Sprintf("the run ended after %d turns", len(m.gaps)))
	}

	// Memory leaps for a few seconds whenever the store flushes its table, so each figure is a median, and the peak is shown apart.
	at := func(sample int) (gap, memory, storage figure) {
		turn := sample * m.every
		span := fmt.Sprintf(", median of turns %d to %d", turn/2, turn)
		return millis("gap between a reply and the next request"+span, percentile(m.gaps[turn/2:turn], 50)),
			megabytes("the daemon's anonymous memory"+span, percentile(m.memory[sample/2:sample], 50)),
			megabytes(fmt.Sprintf("the journal on disk at turn %d", turn), m.storage[sample-1])
	}
	earlyGap, earlyMemory, _ := at(samples / 10)
	_, _, halfway := at(samples / 2)
	gap, memory, storage := at(samples)
	return []figure{
		count("summaries", m.summaries),
		earlyGap, gap, ratio("growth of the gap", gap, earlyGap).atMost(1.5),
		earlyMemory, memory, ratio("growth of the memory", memory, earlyMemory).atMost(1.5),
		megabytes("its peak", slices.Max(m.memory)),
		halfway, storage, ratio("growth of the journal as the turns double, where 2 is linear", storage, halfway).atMost(2.5),
	}
}

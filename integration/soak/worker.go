package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/integration/internal/scratch"
	"github.com/troupe-agent/troupe/integration/internal/scripted"
)

// worker does one job after another, in a repository of its own.
type worker struct {
	*soak
	repo          *scratch.User
	number, count int
	random        *rand.Rand
	// sessions has, for each job that ended well, how many sessions it must have left in the history.
	sessions map[string]int
}

func newWorker(ctx context.Context, s *soak, number int, seed uint64) (*worker, error) {
	w := &worker{soak: s, repo: s.user.In(fmt.Sprint("repo-", number)), number: number, random: rand.New(rand.NewPCG(seed, uint64(number))), sessions: map[string]int{}}
	readme := strings.Repeat("A line for the model to read, of an ordinary length.\n", 200)
	return w, errors.Join(w.repo.Write("README.md", readme), w.repo.Write("errand.asm.toml", errandFile), w.repo.Commit(ctx))
}

func (w *worker) next(ctx context.Context) {
	w.count++
	k := kinds[w.random.IntN(len(kinds))]
	j := &job{worker: w, name: fmt.Sprintf("%s-%d-%d", k.name, w.number, w.count)}
	var cancel context.CancelFunc
	j.ctx, cancel = context.WithTimeout(ctx, patience)
	k.do(j)
	cancel()
	switch {
	case ctx.Err() != nil:
		return
	case j.err != nil:
		w.fault(fmt.Errorf("%s: %w", j.name, j.err))
		w.repo.Troupe(ctx, "stop")
	default:
		w.sessions[j.name] = k.sessions
		w.mu.Lock()
		w.done[k.name]++
		w.mu.Unlock()
	}
	w.fault(w.repo.Run(context.WithoutCancel(ctx), "git", "clean", "-fdq").Exited(0))
	pause(ctx, time.Duration(w.random.Int64N(int64(2*time.Second))))
}

// job is one piece of work, with its checks. After its first fault its steps do nothing.
type job struct {
	*worker
	ctx  context.Context
	name string
	err  error
}

func (j *job) task() string { return "Carry out <" + j.name + ">." }

func (j *job) expect(holds bool, format string, args ...any) {
	if j.err == nil && !holds {
		j.err = fmt.Errorf(format, args...)
	}
}

// troupe runs a command that must exit with code, and returns its stdout.
func (j *job) troupe(code int, args ...string) string {
	if j.err != nil {
		return ""
	}
	result := j.repo.Troupe(j.ctx, args...)
	j.err = result.Exited(code)
	return result.Stdout
}

func (j *job) decode(into any, args ...string) {
	if j.err == nil {
		j.err = j.repo.Troupe(j.ctx, args...).Decode(into)
	}
}

func (j *job) await(what string, condition func() bool) {
	j.expect(settle(j.ctx, patience, func() bool { return j.err != nil || condition() }), "%s never happened", what)
}

func (j *job) file(name string) string {
	content, _ := os.ReadFile(filepath.Join(j.repo.Dir, name)) // a call that never ran made none
	return string(content)
}

// ranOnce checks the calls that are the given results of a conversation, by the file that each wrote.
// Only one that the model was told is unknown may have left nothing.
func (j *job) ranOnce(r scripted.Request, turns ...int) {
	results := r.Results()
	for _, turn := range turns {
		if j.expect(turn < len(results), "the model never got the result of turn %d", turn); j.err != nil {
			return
		}
		content := j.file(fileOf(turn))
		j.expect(content == "once\n" || content == "" && isUnknown(results[turn]), "turn %d wrote %q, and the model was told %q", turn, content, results[turn])
	}
}

func (j *job) once(where, text, words string) {
	j.expect(strings.Count(text, words) == 1, "%s has %q %d times", where, words, strings.Count(text, words))
}

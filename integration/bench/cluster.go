package main

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
)

// cluster times 12 children on one worker and on three, with 4 slots each. All share this machine, and an etcd on its loopback.
func cluster(l *lab) []figure {
	const turns = 5
	reply := time.Duration(l.scale * float64(2*time.Second))
	etcdURL, peerURL := "http://"+freeAddress(), "http://"+freeAddress()
	defer background(l.command("etcd", "--data-dir", filepath.Join(l.root, "etcd"), "--listen-client-urls", etcdURL, "--advertise-client-urls", etcdURL, "--listen-peer-urls", peerURL))()
	l.serve(func(_ context.Context, r scripted.Request) scripted.Reply {
		if strings.HasPrefix(r.System, "You are a judge") {
			return scripted.Reply{Status: 400, Text: "no opinion"}
		}
		if time.Sleep(reply); r.Turn() < turns-1 {
			return scripted.Create(fmt.Sprint("file-", r.Turn()), "progress\n")
		}
		return scripted.Finish("Made them.")
	}, "harness.parallel.max_children = 12", fmt.Sprintf("cluster.etcd = [%q]", etcdURL), fmt.Sprintf("cluster.certificates = %q", l.troupe("cluster", "init")))
	settle(patience, func() bool { return l.command(l.binary, "cluster", "status").Run() == nil })

	var figures []figure
	joined := 0
	for _, workers := range []int{1, 3} {
		for ; joined < workers; joined++ {
			serve := l.command(l.binary, "cluster", "serve")
			serve.Env = append(serve.Env, "XDG_STATE_HOME="+filepath.Join(l.root, fmt.Sprint("worker-", joined)))
			defer background(serve)()
		}
		if !settle(patience, func() bool { return strings.Count(l.troupe("cluster", "status"), "0 of 4") == workers }) {
			panic("the workers did not join")
		}
		repo := l.in(l.newRepo(fmt.Sprint("repo-", workers)))
		took := timed(func() { repo.troupe("run", "make files", "--parallel", "12", "--cluster") })
		figures = append(figures, millis(fmt.Sprintf("12 children, %d turns at %v a reply, on %d × 4 slots", turns, reply, workers), took))
	}
	return append(figures, ratio("three workers against one", figures[1], figures[0]).atMost(0.45))
}

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

// background starts a command, and returns what ends it.
func background(cmd *exec.Cmd) func() {
	check(cmd.Start())
	return func() {
		_ = cmd.Process.Kill() // it may have ended
		_ = cmd.Wait()
	}
}

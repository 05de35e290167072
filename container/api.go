package container

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/containerd/errdefs"
	api "github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/client"
	"github.com/docker/docker/pkg/stdcopy"
)

// connect builds a client that takes nothing from this process's environment, not even a proxy.
func (e Engine) connect() (*client.Client, error) {
	address, err := client.ParseHostURL(e.Host)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, address.Scheme, strings.TrimSuffix(address.Host, "/"))
	}}
	options := []client.Opt{
		client.WithHost(e.Host), client.WithAPIVersionNegotiation(),
		client.WithHTTPClient(&http.Client{Transport: transport, CheckRedirect: client.CheckRedirect}),
	}
	if e.CertDir != "" {
		options = append(options, client.WithTLSClientConfig(filepath.Join(e.CertDir, "ca.pem"), filepath.Join(e.CertDir, "cert.pem"), filepath.Join(e.CertDir, "key.pem")))
	}
	return client.NewClientWithOpts(options...)
}

func (e Engine) listByAPI(ctx context.Context) ([]inspection, error) {
	engine, err := e.connect()
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	listed, err := engine.ContainerList(ctx, api.ListOptions{Filters: filters.NewArgs(filters.Arg("label", folderLabel))})
	if err != nil {
		return nil, err
	}
	var found []inspection
	for _, summary := range listed {
		var described inspection
		_, raw, err := engine.ContainerInspectWithRaw(ctx, summary.ID, false)
		if err == nil {
			err = json.Unmarshal(raw, &described)
		}
		if err != nil && !errdefs.IsNotFound(err) {
			return nil, err
		}
		found = append(found, described)
	}
	return found, nil
}

// attach starts `sh` in a container.
func (e Engine) attach(ctx context.Context, id, user string) (*link, error) {
	engine, err := e.connect()
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	exec, err := engine.ContainerExecCreate(ctx, id, api.ExecOptions{User: user, Cmd: []string{"sh"}, AttachStdin: true, AttachStdout: true, AttachStderr: true})
	if err != nil {
		return nil, err
	}
	attached, err := engine.ContainerExecAttach(ctx, exec.ID, api.ExecAttachOptions{})
	if err != nil {
		return nil, err
	}
	output, stdout := io.Pipe()
	l := &link{input: attached.Conn, endInput: attached.CloseWrite, output: output, errorsEnded: make(chan struct{})}
	l.sever = func() {
		attached.Close()
		output.Close()
	}
	go func() {
		_, _ = stdcopy.StdCopy(stdout, &l.errors, attached.Reader) // however it ends, the link has
		stdout.Close()
		close(l.errorsEnded)
	}()
	return l, nil
}

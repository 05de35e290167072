package container_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
)

// certify writes a certificate directory whose one certificate serves as authority, server and client.
func (p project) certify(dir string) *tls.Config {
	GinkgoHelper()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	Expect(err).NotTo(HaveOccurred())
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	Expect(err).NotTo(HaveOccurred())
	key, err := x509.MarshalPKCS8PrivateKey(private)
	Expect(err).NotTo(HaveOccurred())
	encoded := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	p.Write(dir+"/ca.pem", string(encoded))
	p.Write(dir+"/cert.pem", string(encoded))
	p.Write(dir+"/key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(encoded)
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert}
}

// relay puts the engine, which has a network of its own, on a port of this one.
func (p project) relay(config *tls.Config) (host string) {
	GinkgoHelper()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", config)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(listener.Close)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer client.Close()
				engine, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: strings.TrimPrefix(p.engine.Host, "unix://")})
				if err != nil {
					return
				}
				defer engine.Close()
				go func() { _, _ = io.Copy(engine, client); _ = engine.CloseWrite() }()
				_, _ = io.Copy(client, engine)
			}()
		}
	}()
	return "tcp://" + listener.Addr().String()
}

var _ = It("reaches an engine over TLS with each caller's own certificates", func() {
	p := newProject("docker")
	p.up("dev")
	p.serve(scripted.Turns(scripted.Run("sleep 600 & echo ok"), scripted.Finish("done")))
	remote := p.With("DOCKER_HOST="+p.relay(p.certify(p.Root+"/right")), "DOCKER_TLS_VERIFY=1")
	p.certify(p.Root + "/wrong")

	remote.With("DOCKER_CERT_PATH=" + p.Root + "/wrong").Run().Refuses("certificate")
	Expect(remote.With("DOCKER_CERT_PATH=" + p.Root + "/right").Run().Exits(0).Output()).NotTo(ContainSubstring("may still be running"))
	Expect(p.results()[0]).To(Equal("exit code 0\nok"))
	Expect(p.sleepers()).To(BeEmpty())
})

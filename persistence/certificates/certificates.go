// Package certificates owns a cluster's certificate authority, and its nodes' certificates.
package certificates

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	authorityCert = "ca.crt"
	authorityKey  = "ca.key"
	nodeCert      = "node.crt"
	nodeKey       = "node.key"
	// everyNode is in each node's certificate. Nodes dial one another by address, and check this name.
	everyNode = "node.troupe.invalid"
	year      = 365 * 24 * time.Hour
)

// Issue writes a node's directory under dir, signed by the authority there, which it makes if there is none.
// hosts are the names and addresses at which the certificate may serve etcd. It never replaces a node.
func Issue(dir, node string, hosts []string) (string, error) {
	if node == "" || len(node) > 64 || strings.Trim(strings.ToLower(node), "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
		return "", fmt.Errorf("%q cannot name a node; use up to 64 letters, digits, '-' and '_'", node)
	}
	authority, err := openAuthority(dir)
	if err != nil {
		return "", err
	}
	home := filepath.Join(dir, node)
	if err := os.Mkdir(home, 0o700); err != nil {
		return "", fmt.Errorf("cannot make the node %s: %w; choose another name, or move that directory away", node, err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: node}, DNSNames: []string{everyNode}, NotAfter: time.Now().Add(2 * year),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return home, errors.Join(
		sign(template, &authority, filepath.Join(home, nodeCert), filepath.Join(home, nodeKey)),
		write(filepath.Join(home, authorityCert), "CERTIFICATE", authority.Certificate[0], 0o644))
}

func openAuthority(dir string) (tls.Certificate, error) {
	cert, key := filepath.Join(dir, authorityCert), filepath.Join(dir, authorityKey)
	if _, err := os.Stat(cert); errors.Is(err, fs.ErrNotExist) {
		template := &x509.Certificate{
			Subject: pkix.Name{CommonName: "troupe cluster " + rand.Text()[:8]}, NotAfter: time.Now().Add(10 * year),
			IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
		}
		if err := errors.Join(os.MkdirAll(dir, 0o700), sign(template, nil, cert, key)); err != nil {
			return tls.Certificate{}, fmt.Errorf("cannot make a certificate authority in %s: %w", dir, err)
		}
	}
	authority, err := tls.LoadX509KeyPair(cert, key)
	if err != nil {
		err = fmt.Errorf("cannot use the certificate authority in %s: %w; name the directory that has %s, or a new one", dir, err, authorityKey)
	}
	return authority, err
}

// sign writes a new key and its certificate. With no authority, the certificate signs itself.
func sign(template *x509.Certificate, authority *tls.Certificate, certFile, keyFile string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	if authority == nil {
		authority = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-time.Hour) // clocks differ
	cert, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, key.Public(), authority.PrivateKey)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err == nil {
		err = write(keyFile, "PRIVATE KEY", private, 0o600)
	}
	if err != nil {
		return err
	}
	return write(certFile, "CERTIFICATE", cert, 0o644)
}

func write(path, kind string, der []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	return errors.Join(pem.Encode(file, &pem.Block{Type: kind, Bytes: der}), file.Close())
}

// Load reads a node's directory. The config takes only peers of the same authority, as a server and as a client.
func Load(dir string) (name string, config *tls.Config, err error) {
	own, err := tls.LoadX509KeyPair(filepath.Join(dir, nodeCert), filepath.Join(dir, nodeKey))
	authority, unread := os.ReadFile(filepath.Join(dir, authorityCert))
	roots := x509.NewCertPool()
	if err == nil && unread == nil {
		roots.AppendCertsFromPEM(authority)
		_, err = own.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: everyNode})
	}
	if err != nil || unread != nil {
		return "", nil, fmt.Errorf("cannot use the certificates in %s: %s; name a node's directory from `troupe cluster init`", dir, strings.ReplaceAll(errors.Join(err, unread).Error(), "\n", ", "))
	}
	return own.Leaf.Subject.CommonName, &tls.Config{
		Certificates: []tls.Certificate{own}, RootCAs: roots, ClientCAs: roots, ClientAuth: tls.RequireAndVerifyClientCert,
		ServerName: everyNode, MinVersion: tls.VersionTLS13,
	}, nil
}

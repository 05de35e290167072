// Package forge owns what troupe knows of GitHub, GitLab and their like: a remote's address on the web,
// and the opening of a pull request through the user's gh or glab.
package forge

import (
	"net/url"
	"strings"
)

// Project is a repository on a forge. It holds no credentials.
type Project struct {
	// Host has a port only if the remote is reached over HTTP. Path is like owner/name.
	Scheme, Host, Path string
	// OverSSH says that Host may be an alias in the user's ssh config.
	OverSSH bool
}

// Parse reads a remote's address: a URL, or scp's user@host:path. A local path is on no forge.
func Parse(remote string) (project Project, ok bool) {
	if !strings.Contains(remote, "://") {
		host, path, found := strings.Cut(remote, ":")
		if !found || strings.Contains(host, "/") || strings.HasPrefix(path, ":") {
			return project, false
		}
		remote = "ssh://" + host + "/" + path
	}
	address, err := url.Parse(remote)
	if err != nil {
		return project, false
	}
	project = Project{Scheme: "https", Host: strings.ToLower(address.Hostname()), Path: strings.TrimSuffix(strings.Trim(address.Path, "/"), ".git")}
	switch address.Scheme {
	case "http", "https":
		project.Scheme, project.Host = address.Scheme, strings.ToLower(address.Host)
	case "ssh", "git+ssh", "ssh+git":
		project.OverSSH = true
	case "git":
	default:
		return Project{}, false
	}
	project.Host = webHost(project.Host)
	return project, project.Host != "" && project.Host[0] != '-' && strings.Contains(project.Path, "/") && !strings.ContainsAny(project.Path, "@: ")
}

// webHost knows the other names under which the large forges take pushes.
func webHost(host string) string {
	switch host {
	case "ssh.github.com", "www.github.com":
		return "github.com"
	case "altssh.gitlab.com", "www.gitlab.com":
		return "gitlab.com"
	case "altssh.bitbucket.org":
		return "bitbucket.org"
	}
	return host
}

// URL is the project's page.
func (p Project) URL() string { return p.Scheme + "://" + p.Host + "/" + escaped(p.Path) }

func (p Project) owner() string {
	owner, _, _ := strings.Cut(p.Path, "/")
	return owner
}

func escaped(path string) string { return strings.ReplaceAll(url.PathEscape(path), "%2F", "/") }

// kind is the software that a forge runs.
type kind int

const (
	unknown kind = iota
	gitHub
	gitLab
	gitea
	bitbucket
)

// kind goes by the host's name.
func (p Project) kind() kind {
	switch name, _, _ := strings.Cut(p.Host, "."); {
	case name == "github" || strings.HasSuffix(p.Host, ".ghe.com"):
		return gitHub
	case name == "gitlab":
		return gitLab
	case name == "gitea" || name == "forgejo" || p.Host == "codeberg.org":
		return gitea
	case p.Host == "bitbucket.org":
		return bitbucket
	}
	return unknown
}

// Request is a pull request from a branch of one project to a branch of the same, or of the one that it is a fork of.
type Request struct {
	From, Into   Project
	Branch, Base string
	Title, Body  string
}

func (r Request) forked() bool { return !strings.EqualFold(r.From.Path, r.Into.Path) }

// head names the branch as GitHub and Gitea do.
func (r Request) head() string {
	if r.forked() {
		return r.From.owner() + ":" + r.Branch
	}
	return r.Branch
}

// Address is the page on which a person opens the request, or on a forge that is not known the project's. prefilled says that it has the title and the body.
func (r Request) Address() (address string, prefilled bool) {
	const longest = 6000 // servers refuse a request's line at about 8 KB
	query, words := url.Values{}, url.Values{}
	switch address = r.Into.URL() + "/compare/" + escaped(r.Base) + "..." + escaped(r.head()); r.Into.kind() {
	case gitHub:
		query.Set("expand", "1")
		words = url.Values{"title": {r.Title}, "body": {r.Body}}
	case gitLab:
		address = r.From.URL() + "/-/merge_requests/new"
		query = url.Values{"merge_request[source_branch]": {r.Branch}, "merge_request[target_branch]": {r.Base}}
		words = url.Values{"merge_request[title]": {r.Title}, "merge_request[description]": {r.Body}}
	case gitea:
		return address, false
	case bitbucket:
		address, query = r.From.URL()+"/pull-requests/new", url.Values{"source": {r.Branch}, "dest": {r.Base}}
	case unknown:
		return r.From.URL(), false
	}
	address += "?" + query.Encode()
	if full := address + "&" + words.Encode(); len(words) > 0 && len(full) <= longest {
		return full, true
	}
	return address, false
}

package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// A ciRepository has a fleet in a subfolder, and a change that reinstalls its machine.
type ciRepository struct {
	*testing.T
	dir string
}

func newCIRepository(t *testing.T, remote string) ciRepository {
	for _, program := range []string{"git", "curl"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	facts, err := filepath.Abs("../../testdata/machines/mini-pc.json")
	if err != nil {
		t.Fatal(err)
	}
	r := ciRepository{t, t.TempDir()}
	r.sh(`git init -q; git remote add origin "$REMOTE"
		piezo init "sites/dc 1" --facts "$FACTS"
		git add .; git -c user.name=test -c user.email=test@example.com commit -qm first
		echo "  install: {generation: 2}" >> "sites/dc 1/fleet.yaml"`, "REMOTE="+remote, "FACTS="+facts)
	return r
}

func (r ciRepository) sh(script string, env ...string) string {
	r.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = r.dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s\n%v\n%s", script, err, out)
	}
	return string(out)
}

func (r ciRepository) readYAML(file string, into any) {
	r.Helper()
	if err := yaml.Unmarshal([]byte(r.sh(`cat "$FILE"`, "FILE="+file)), into); err != nil {
		r.Fatal(err)
	}
}

func TestGitHubWorkflowPostsTheDiff(t *testing.T) {
	r := newCIRepository(t, "git@github.example.com:ops/fleet.git")
	var workflow struct {
		Jobs map[string]struct {
			Env   map[string]string
			Steps []struct{ Name, Run string }
		}
	}
	r.readYAML(".github/workflows/fleet-dc-1.yml", &workflow)
	job, output, temp := workflow.Jobs["piezo"], map[string]string{}, t.TempDir()
	for _, step := range job.Steps {
		if step.Name == "Check" || step.Name == "Diff" {
			// The real gh needs GitHub, so a function shows what it would post.
			output[step.Name] = r.sh(`gh() { echo "$1 $2 $3"; cat "$5"; }`+"\n"+step.Run, "FLEET="+job.Env["FLEET"],
				"BASE=HEAD", "PULL_REQUEST=7", "FORK=false", "RUNNER_TEMP="+temp, "GITHUB_STEP_SUMMARY="+temp+"/summary")
		}
	}
	if !strings.Contains(output["Check"], "OK: 1 machine") || !strings.HasPrefix(output["Diff"], "pr comment 7\n## piezo diff\n\n**1 to reinstall") {
		t.Errorf("got %q", output)
	}
}

func TestGitLabWorkflowPostsTheDiff(t *testing.T) {
	r := newCIRepository(t, "https://gitlab.example.com/ops/fleet.git")
	notes := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		notes <- request.URL.Path + " " + request.Header.Get("Private-Token") + " " + request.PostFormValue("body")
	}))
	defer server.Close()
	var jobs map[string]struct {
		Extends   string
		Variables map[string]string
		Script    []string
	}
	r.readYAML(".gitlab-ci.yml", &jobs)
	for _, name := range []string{"fleet-dc-1-check", "fleet-dc-1-diff"} {
		r.sh(strings.Join(jobs[name].Script, "\n"), "FLEET="+jobs[jobs[name].Extends].Variables["FLEET"], "no_proxy=*",
			"CI_MERGE_REQUEST_DIFF_BASE_SHA=HEAD", "PIEZO_COMMENT_TOKEN=token", "CI_API_V4_URL="+server.URL,
			"CI_MERGE_REQUEST_PROJECT_ID=3", "CI_MERGE_REQUEST_IID=7", "TMPDIR="+t.TempDir())
	}
	close(notes)
	if note := <-notes; !strings.HasPrefix(note, "/projects/3/merge_requests/7/notes token ## piezo diff\n\n**1 to reinstall") {
		t.Errorf("posted %q", note)
	}

	// A second fleet leaves the existing .gitlab-ci.yml alone.
	if out := r.sh("piezo init dc2; git diff --exit-code .gitlab-ci.yml; test -f .gitlab/fleet-dc2.yml"); !strings.Contains(out, "include: [{local: .gitlab/fleet-dc2.yml}]") {
		t.Errorf("init does not say how to include the jobs:\n%s", out)
	}
	if out := r.sh("piezo init dc3 --ci none"); strings.Contains(out, ".yml") {
		t.Errorf("--ci none wrote a workflow:\n%s", out)
	}
}

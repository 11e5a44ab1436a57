package render

import (
	"bytes"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"filippo.io/age/armor"

	"example.com/piezo/rules"
)

func newKey(t *testing.T) *age.X25519Identity {
	t.Helper()
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func encrypt(t *testing.T, key *age.X25519Identity, text string, armoured bool) string {
	t.Helper()
	var binary, out bytes.Buffer
	w, err := age.Encrypt(&binary, key.Recipient())
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	if !armoured {
		return binary.String()
	}
	w = armor.NewWriter(&out)
	_, _ = w.Write(binary.Bytes())
	_ = w.Close()
	return out.String()
}

func withKeys(t *testing.T, keys ...*age.X25519Identity) *Renderer {
	t.Helper()
	var options Options
	for _, key := range keys {
		options.AgeKeys = append(options.AgeKeys, filepath.Join(tree{"key": "# a key\r\n" + key.String() + "\r\n"}.write(t), "key"))
	}
	r, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func withSecret(t *testing.T, ciphertext, text string) *rules.Decision {
	t.Helper()
	return decision(t, tree{"t/t.bu": fcos + strings.ReplaceAll(text, "SECRET", `{{ secret "s.age" }}`), "t/s.age": ciphertext}, "t/t.bu")
}

const secretFile = "storage: {files: [{path: /s, contents: {inline: SECRET}}]}\n"

func TestSecretsOpenWithAnyKey(t *testing.T) {
	const plain = "a: b\n\xff\x00"
	key, other := newKey(t), newKey(t)
	armoured := encrypt(t, key, plain, true)
	for _, ciphertext := range []string{encrypt(t, key, plain, false), armoured, "\uFEFF" + strings.ReplaceAll(armoured, "\n", "\r\n")} {
		mustEqual(t, mustRenderWith(t, withKeys(t, other, key), withSecret(t, ciphertext, secretFile)).file("/s"), plain)
	}
	_, problems := withKeys(t, other).Render(withSecret(t, armoured, secretFile))
	mustSay(t, problems.Error(), "t/t.bu:3:", "none of the age keys")
	mustRefuse(t, withSecret(t, armoured, secretFile), "--age-key")
	mustRefuse(t, withSecret(t, "plain", secretFile), "not encrypted")
	mustRefuse(t, withSecret(t, armoured[:100], secretFile), "damaged")

	_, err := New(Options{AgeKeys: []string{filepath.Join(tree{"key": "AGE-SECRET-KEY-1HUNTER2"}.write(t), "key")}})
	if err == nil || strings.Contains(err.Error(), "HUNTER2") {
		t.Errorf("a broken key gave %v", err)
	}
}

func TestSealedSecretsPassValidationAndFollowTheCiphertext(t *testing.T) {
	const text = `ignition:
  proxy: {https_proxy: SECRET}
  config: {merge: [{inline: SECRET}, {source: SECRET, http_headers: [{name: A, value: SECRET}], verification: {hash: SECRET}}]}
passwd: {users: [{name: a, password_hash: SECRET}]}
systemd: {units: [{name: a.service, enabled: true, contents: SECRET, dropins: [{name: a.conf, contents: "[A]\nSECRET\nB=SECRET\n"}]}]}
boot_device: {luks: {tang: [{url: SECRET, thumbprint: SECRET, advertisement: SECRET}]}}
` + secretFile
	key := newKey(t)
	seal := func(ciphertext string) string {
		return string(mustRenderWith(t, &Renderer{sealed: true}, withSecret(t, ciphertext, text)).Ignition)
	}
	one, two := encrypt(t, key, "one", false), encrypt(t, key, "two", true)
	mustEqual(t, seal(one), seal(one))
	mustEqual(t, seal(one) == seal(two), false)
}

func TestASecretCannotHideAWipe(t *testing.T) {
	key := newKey(t)
	const wipe = `{"ignition": {"version": "3.2.0"}, "storage": {"disks": [{"device": "/dev/hunter2", "wipeTable": true}]}}`
	_, problems := withKeys(t, key).Render(withSecret(t, encrypt(t, key, wipe, false), "ignition: {config: {merge: [{inline: SECRET}]}}"))
	mustSay(t, problems.Error(), "must not change disks")
}

func TestNoMessageShowsASecret(t *testing.T) {
	key := newKey(t)
	r := withKeys(t, key)
	for _, plain := range []string{"hunter2%zz: \"", "[A] hunter2\nhunter2\n", "http://[hunter2", `{"ignition": {"version": "hunter2"}, "hunter2": 1}`,
		`{"ignition": {"version": "3.2.0"}, "hunter2": 1}`, `{"ignition": {"version": "3.2.0"}, "storage": {"files": [{"path": "/a", "contents": {"source": "%hunter2"}}]}}`} {
		refused := 0
		for _, text := range []string{
			"storage: {files: [{path: SECRET}]}", "storage: {files: [{path: /a, mode: SECRET}]}", "storage: {files: [{path: /a, contents: {source: SECRET}}]}",
			"storage: {files: [{path: /a, contents: {local: SECRET}}]}", "storage: {files: [{path: /a, contents: {source: 'data:,SECRET'}}]}",
			"systemd: {units: [{name: a.service, contents: SECRET}]}", "systemd: {units: [{name: a.service, dropins: [{name: a.conf, contents: SECRET}]}]}",
			"ignition: {config: {merge: [{inline: SECRET}]}}", "ignition: {config: {replace: {inline: SECRET}}}", "ignition: {proxy: {http_proxy: SECRET}}",
			"boot_device: {luks: {tang: [{url: SECRET, thumbprint: a}]}}", "storage: {filesystems: [{device: /a, format: xfs, path: /var/a, with_mount_unit: true, mount_options: [SECRET]}]}",
			`{{ add 1 (secret "s.age") }}`, `{{ gt (secret "s.age" | upper) 1 }}`, `{{ index .vars (secret "s.age") }}`, `{{ secret (secret "s.age") }}`,
			`{{ printf "%d" (secret "s.age") }}`, `{{ secret "s.age" | split ":" | first | join "" }}`, `{{ list (secret "s.age") | first | last }}`,
		} {
			_, problems := r.Render(withSecret(t, encrypt(t, key, plain, false), text))
			if strings.Contains(strings.ToLower(problems.Error()), "hunter2") {
				t.Errorf("%s\ngave %v", text, problems)
			}
			if problems.Fatal() {
				refused++
			}
		}
		if refused < 12 {
			t.Errorf("%q was refused only %d times", plain, refused)
		}
	}
}

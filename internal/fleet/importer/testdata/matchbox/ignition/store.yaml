variant: fcos
version: 1.5.0
passwd:
  users:
    - name: core
      ssh_authorized_keys:
        {{- range .keys }}
        - {{ . }} in {{ $.Rack }}
        {{- end }}
storage:
  files:
    - path: /etc/site
      contents:
        inline: "{{.Rack}} {{.mac}} {{.hostname}} {{.motto}}{{ if index . "spare" }} spare{{ end }}"

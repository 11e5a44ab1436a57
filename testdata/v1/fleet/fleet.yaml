version: 1
name: dc1
unlisted: refuse
defaults:
  vars: {site: ber, ntp: [a.example.com], net: {mtu: 9000}}
  templates: [templates/base.bu]
  install: {console: ["ttyS0,115200n8"], after: poweroff}
include:
  - {source: team, name: storage, allow: [erase]}
  - {source: absent, optional: true}

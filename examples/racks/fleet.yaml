version: 1
name: dc1
unlisted: refuse
defaults:
  vars:
    ssh_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFDYWOCYXsx/YEGKrwzFq1h/QsJXCohAlanozKzQ9lRc replace-me
    mtu: 9000
  labels:
    example.com/rack: "{{ .vars.rack }}"
  nics:
    uplink: {match: {speed: ">= 25G", carrier: true}, count: 2}
  network:
    bond0: {type: bond, ports: uplink, mode: 802.3ad, mtu: "{{ .vars.mtu }}"}
    bond0.20:
      type: vlan
      parent: bond0
      id: 20
      addresses: ["{{ .vars.ip }}/24"]
      gateway: "{{ .vars.gateway }}"
      dns: [10.20.0.53]
  templates: [templates/base.bu]
  install:
    console: [tty0, "ttyS0,115200n8"]

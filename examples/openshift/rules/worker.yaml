# Every listed machine: the small NVMe disk, a bond with a VLAN, a fixed address.
name: worker
labels:
  example.com/profile: "{{ .vars.profile }}"
disks:
  os: {match: {transport: nvme, size: "< 1TB"}}
nics:
  uplink: {match: {speed: ">= 25G"}, count: 2}
network:
  bond0: {type: bond, ports: uplink, mode: 802.3ad}
  bond0.120:
    type: vlan
    parent: bond0
    id: 120
    addresses: ["{{ .vars.ip }}/24"]
    gateway: 192.0.2.1
    dns: [192.0.2.53]
templates: [templates/node-ip.bu]

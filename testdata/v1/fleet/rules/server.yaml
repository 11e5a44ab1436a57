- name: server
  group: role
  overrides: [ceph]
  match:
    system.product: ["PowerEdge R6*", ProLiant]
    system.serial: {regex: "^4Q", not: 4QX0000}
    memory: 64GiB..256GiB
    any: [{cpu.cores: ">= 12"}, {vars.site: fra}]
    all: [{cpu.flags: avx2}, {vars.gpu: {exists: false}}]
    disks: {match: {transport: nvme, size: 480GB}, count: 1}
  require: {firmware.mode: uefi}
  hostname: "any-{{ .system.serial | lower }}"
  vars: {ntp: [b.example.com], tier: gold}
  labels: {example.com/tier: "{{ .vars.tier }}"}
  protect: [{vendor: PURE}]
  nics:
    uplink: {match: {mac: "02:00:5e:10:00:0?"}, count: 2, pick: first}
  network:
    bond0: {type: bond, ports: uplink, mode: 802.3ad, options: {lacp_rate: fast}, mtu: "{{ .vars.net.mtu }}"}
    bond0.120: {type: vlan, parent: bond0, id: 120}
    br0:
      type: bridge
      ports: [bond0.120]
      ipv4: static
      ipv6: "off"
      addresses: ["{{ .vars.ip }}/24"]
      gateway: 192.0.2.1
      dns: [192.0.2.53]
      search: [example.com]
      routes: [{to: 198.51.100.0/24, via: 192.0.2.2, metric: 50, table: 100}]
  install:
    kargs: [mitigations=auto]
    image: {url: "https://mirror.example.com/os.raw.xz", insecure: true}
    save_partitions: ["data*"]
    generation: 1
    take_over: [old-dc1]
- {name: other, group: role, match: {system.vendor: HPE}}

name: nas
group: role
match:
  disks: {match: {rotational: true, size: ">= 4TB"}, count: ">= 2"}
disks:
  # Two disks make a boot mirror.
  os: {match: {rotational: false, size: "< 1TB"}, count: 2}
  # These hold the files. Without "erase", nothing may write to them.
  tank: {match: {rotational: true}, count: ">= 2"}
nics:
  lan: {match: {carrier: true}}
network:
  lan0:
    type: ethernet
    ports: lan
    addresses: ["{{ .vars.ip }}/24"]
    gateway: 192.168.1.1
    dns: [192.168.1.1]
templates: [templates/nas.bu]

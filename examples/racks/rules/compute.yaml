name: compute
group: role
match:
  system.product: PowerEdge R650
  memory: ">= 256GiB"
labels: {example.com/role: compute}
vars: {swappiness: 10}
disks:
  os: {match: {model: DELLBOSS*}}
  # "own" lets a reinstall format the disk that had this role, and no other.
  scratch: {match: {transport: nvme}, pick: largest, erase: own}
templates: [templates/compute.bu]

# Chosen by the hardware: container images go on the large disk, where there is one.
name: big-disk
match:
  disks: {match: {transport: nvme, size: ">= 3TB"}}
labels:
  example.com/big-disk: "true"
disks:
  containers: {match: {transport: nvme, size: ">= 3TB"}, erase: own}
templates: [templates/containers.bu]

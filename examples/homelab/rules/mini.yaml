name: mini
group: role
match:
  system.product: ThinkCentre M7*
disks:
  # Bought second-hand, with another system still on the only disk.
  os: {match: {transport: nvme}, erase: any}
templates: [templates/containers.bu]

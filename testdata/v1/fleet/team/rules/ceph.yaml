name: ceph
vars: {tier: silver}
disks:
  os: {match: {transport: nvme}, pick: smallest, erase: coreos, luks: {tpm2: true}}

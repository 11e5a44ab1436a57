name: control
group: role
match:
  system.product: PowerEdge R450
# Without a TPM the machine is refused, and does not fall to another rule.
require:
  firmware.tpm: true
labels: {example.com/role: control}
disks:
  os: {match: {rotational: false}, count: 2, luks: {tpm2: true}}

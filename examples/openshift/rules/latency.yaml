# Chosen by a column: a MachineConfig for these machines, without a pool of their own.
name: latency
match:
  vars.profile: latency
machine_configs: [openshift/latency.yaml]

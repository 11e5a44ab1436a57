version: 1
name: ocp
defaults:
  base: openshift/worker.ign
  pool: openshift/worker-pool.yaml

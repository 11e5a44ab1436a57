apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 90-latency
  labels:
    machineconfiguration.openshift.io/role: worker
spec:
  kernelArguments:
    - nohz_full=4-31
    - rcu_nocbs=4-31
  config:
    ignition:
      version: 3.2.0
    storage:
      files:
        - path: /etc/sysctl.d/90-latency.conf
          mode: 0644
          contents:
            source: data:,net.core.busy_poll%20%3D%2050%0A

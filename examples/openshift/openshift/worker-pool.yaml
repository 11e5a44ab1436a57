# The names in the pool's rendered MachineConfig, without their contents. Shortened.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: rendered-worker-example
spec:
  config:
    ignition:
      version: 3.2.0
    storage:
      files:
        - path: /etc/chrony.conf
        - path: /etc/kubernetes/kubelet.conf
        - path: /var/lib/kubelet/config.json
    systemd:
      units:
        - name: iscsid.service
        - name: kubelet.service

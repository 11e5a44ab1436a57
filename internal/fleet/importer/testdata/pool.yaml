apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: rendered-worker-5f1c
  annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter2}
spec:
  kernelType: default
  config:
    ignition:
      version: 3.4.0
      proxy: {httpsProxy: "http://me:hunter2@proxy.example.com"}
    passwd:
      users: [{name: core, passwordHash: hunter2, sshAuthorizedKeys: [hunter2]}]
    storage:
      disks: [{device: /dev/sdb, wipeTable: true}]
      luks: [{name: data, device: /dev/sdb, keyFile: {source: "data:,hunter2"}}]
      files:
        - path: /var/lib/kubelet/config.json # hunter2
          overwrite: true
          contents: {source: "data:,hunter2"}
          append: [{source: "data:,hunter2"}]
    systemd:
      units:
        - name: kubelet.service
          contents: hunter2
          dropins: [{name: 10-proxy.conf, contents: hunter2}]

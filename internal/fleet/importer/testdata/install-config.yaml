apiVersion: v1
baseDomain: example.com
metadata: {name: ocp}
pullSecret: hunter2
platform:
  baremetal:
    apiVIPs: [192.0.2.5]
    hosts:
      - name: cp-1
        role: master
        bmc: {address: "redfish-virtualmedia://root:hunter2@192.0.2.101/redfish/v1/Systems/1", username: root, password: hunter2}
        bootMACAddress: 02:aa:00:00:0b:01
        hardwareProfile: default
        rootDeviceHints: {minSizeGigabytes: 480}
        networkConfig: |
          interfaces:
            - name: enp0
              ipv4: {enabled: true, address: [{ip: 192.0.2.21, prefix-length: 24}]}
      - name: cp-2
        bmc: {address: "ipmi://192.0.2.102", disableCertificateVerification: true}
        rootDeviceHints: {serialNumber: S2}

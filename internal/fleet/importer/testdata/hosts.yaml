apiVersion: v1
kind: List
items:
  - apiVersion: metal3.io/v1alpha1
    kind: BareMetalHost
    metadata: {name: metal-1, namespace: site}
    spec:
      bootMACAddress: "02:AA:00:00:08:01"
      bootMode: UEFI
      bmc: {address: "redfish://bmc-1.example.com", credentialsName: metal-1-bmc}
      rootDeviceHints: {vendor: ata, rotational: false, minSizeGigabytes: 480}
      preprovisioningNetworkDataName: metal-1-net
  - apiVersion: metal3.io/v1alpha1
    kind: BareMetalHost
    metadata: {name: control-1, namespace: site}
    spec: {bootMACAddress: "02:AA:00:00:08:02", externallyProvisioned: true}
---
apiVersion: v1
kind: Secret
metadata: {name: metal-1-net, namespace: site}
stringData:
  nmstate: |
    interfaces:
      - {name: eno1, type: ethernet, mac-address: "02:AA:00:00:08:01", identifier: mac-address}
      - {name: vlan7, type: vlan, vlan: {base-iface: eno1, id: 7}}
      - name: br0
        type: linux-bridge
        bridge: {port: [{name: vlan7}]}
        ipv4: {enabled: true, dhcp: true, auto-dns: false}
---
apiVersion: v1
kind: Secret
metadata: {name: metal-1-bmc, namespace: site}
stringData: {username: admin, password: hunter2}

apiVersion: ran.openshift.io/v1
kind: SiteConfig
metadata: {name: north}
spec:
  baseDomain: example.com
  clusters:
    - clusterName: north
      diskEncryption: {type: tpm2}
      nodes:
        - hostName: north-1.example.com
          role: master
          bmcAddress: "idrac-virtualmedia+https://[2001:db8::b1]/redfish/v1/Systems/System.Embedded.1"
          bmcCredentialsName: {name: north-1-bmc}
          bootMACAddress: "02:AA:00:00:0C:01"
          bootMode: UEFI
          cpuset: 0-3
          rootDeviceHints: {minSizeGigabytes: 480}
          installerArgs: '["--append-karg", "nosmt", "--save-partlabel=data*", "-n", "--save-partindex", "5"]'
          nodeNetwork:
            interfaces: [{name: uplink, macAddress: "02:AA:00:00:0C:02"}]
            config:
              interfaces:
                - {name: uplink, type: ethernet, ipv6: {enabled: true, address: [{ip: "2001:db8::c1", prefix-length: 64}]}}
---
apiVersion: siteconfig.open-cluster-management.io/v1alpha1
kind: ClusterInstance
metadata: {name: south, namespace: south}
spec:
  clusterName: south
  nodes:
    - hostName: south-1
      bmcAddress: redfish-virtualmedia://192.0.2.103/redfish/v1/Systems/1
      bootMACAddress: "02:AA:00:00:0D:01"
      ignitionConfigOverride: '{"ignition": {"version": "3.2.0"}}'
      rootDeviceHints: {serialNumber: B}

apiVersion: v1beta1
kind: AgentConfig
metadata: {name: edge}
rendezvousIP: 192.0.2.11
hosts:
  - hostname: edge-1
    role: master
    interfaces:
      - {name: west, macAddress: 52:54:00:12:34:56}
      - {name: east, macAddress: 52:54:00:12:34:57}
    rootDeviceHints: {serialNumber: 0012345, minSizeGigabytes: 480}
    networkConfig:
      interfaces:
        - {name: west, type: ethernet, state: up, ipv4: {enabled: false}}
        - &bond
          name: bond0
          type: bond
          mtu: "9000"
          link-aggregation: {mode: 4, port: [west, east], options: {miimon: 140}}
        - name: bond0.40
          type: vlan
          vlan: {base-iface: bond0, id: 40}
          ipv4: {enabled: true, dhcp: false, address: [{ip: 192.0.2.11, prefix-length: 24}]}
          ipv6: {enabled: true, address: [{ip: "2001:db8::11", prefix-length: 64}]}
      routes: &routes
        config:
          - {destination: 0.0.0.0/0, next-hop-address: 192.0.2.1, next-hop-interface: bond0.40, table-id: 254}
          - {destination: 10.0.0.0/8, next-hop-address: 192.0.2.2, next-hop-interface: bond0.40, metric: 50}
      dns-resolver: &dns
        config: {server: [192.0.2.53, "2001:db8::53"], search: [example.com], options: [rotate]}
  - hostname: edge-2
    role: worker
    interfaces:
      - {name: west, macAddress: 52:54:00:AB:00:01}
      - {name: east, macAddress: 52:54:00:AB:00:02}
    rootDeviceHints: {serialNumber: S4EV, minSizeGigabytes: 480}
    networkConfig:
      interfaces:
        - *bond
        - name: bond0.40
          type: vlan
          vlan: {base-iface: bond0, id: 40}
          ipv4: {enabled: true, address: [{ip: 192.0.2.12, prefix-length: 24}]}
          ipv6: {enabled: true, address: [{ip: "2001:db8::12", prefix-length: 64}]}
      routes: *routes
      dns-resolver: *dns

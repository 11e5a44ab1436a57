# Every rule whose match holds applies to a machine; one that no rule matches
# is left alone. Having no match, this rule takes any machine that boots the
# fleet's media. "piezo inspect" shows the facts that a match can name.
name: all

# match:
#   system.product: "PowerEdge R6*"
#   memory: ">= 64GiB"

# hostname: "node-{{ .system.serial | lower }}"

# Without network, every port uses DHCP.
# nics:
#   uplink: {match: {carrier: true}, pick: first, count: 2}
# network:
#   bond0: {type: bond, ports: uplink, mode: active-backup}

# A machine gets the settings of every rule that matches it. If no rule matches,
# it is not installed. This rule has no "match", so it applies to any machine that
# boots the fleet's media. "piezo inspect" shows the facts that a match can use.
name: all

# match:
#   system.product: "PowerEdge R6*"
#   memory: ">= 64GiB"

# hostname: "node-{{ .system.serial | lower }}"

# Without "network", every port uses DHCP.
# nics:
#   uplink: {match: {carrier: true}, pick: first, count: 2}
# network:
#   bond0: {type: bond, ports: uplink, mode: active-backup}

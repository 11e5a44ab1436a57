# A fleet says what to install on which machine. Keep this folder in git.
version: 1

# Stamped on each install, so that other fleets leave these machines alone.
# Choose it before the first install, and give no other fleet the same one.
name: [[ .Name ]]
[[ if .Rows ]]
# A machine without a row in machines.csv is not installed. Or: allow.
unlisted: refuse
[[ else ]]
# To name machines one by one, add machines.csv. Those without a row are then
# refused. Any column beyond serial, uuid, mac and hostname is a var:
#
#   hostname,serial,rack
#   node-1,7XK2P93,a4
[[ end ]]
# For every machine that a rule matches. A rule's own settings win.
defaults:
  templates: [templates/base.bu]
[[- if not .Rows ]]
  disks:
    os: # where CoreOS goes
      match: {size: ">= 10GB"}
      pick: smallest
      # The disk must be empty. "erase: coreos" also overwrites an old CoreOS;
      # "erase: any" overwrites whatever is there.
      erase: never
[[- end ]]

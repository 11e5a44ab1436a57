# A fleet says what to install on which machine. Keep this folder in git.
version: 1

# This name is written to each installed disk, so that other fleets leave these
# machines alone. Choose it before the first install, and keep it unique.
name: "[[ .Name ]]"
[[ if .HasRows ]]
# A machine without a row in machines.csv is not installed.
# "unlisted: allow" installs any machine that a rule matches.
unlisted: refuse
[[ else ]]
# To list your machines, add machines.csv. Machines without a row are then refused.
# Every column other than serial, uuid, mac and hostname becomes a variable:
#
#   hostname,serial,rack
#   node-1,7XK2P93,a4
[[ end ]]
# A column named bmc in machines.csv holds the address of each machine's BMC.
# "piezo bmc" can then read a machine's facts, and boot it from the media.

# Settings for every machine that a rule matches. Rules can override them.
defaults:
  templates: [templates/base.bu]
[[- if not .HasRows ]]
  disks:
    os: # where CoreOS goes
      match: {size: ">= 10GB"}
      pick: smallest
      # The disk must be empty. "erase: coreos" also overwrites an old CoreOS;
      # "erase: any" overwrites whatever is there.
      erase: never
[[- end ]]

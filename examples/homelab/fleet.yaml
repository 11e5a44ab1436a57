version: 1
name: homelab
# A laptop that boots the stick by accident has no row, and is left alone.
unlisted: refuse
defaults:
  vars:
    ssh_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFDYWOCYXsx/YEGKrwzFq1h/QsJXCohAlanozKzQ9lRc replace-me
  templates: [templates/base.bu]

name: storage
group: role
match:
  disks: {match: {rotational: true, size: ">= 4TB"}, count: ">= 8"}
labels: {example.com/role: storage}
disks:
  os: {match: {model: DELLBOSS*}}
  # Ceph prepares these itself. Rack a's already hold data, which stays.
  osd: {match: {rotational: true}, count: ">= 8"}
templates: [templates/storage.bu]

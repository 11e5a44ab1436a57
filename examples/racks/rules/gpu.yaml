name: gpu
match:
  pci: {match: {vendor: 10de, class: "03*"}}
# Both rules set swappiness; without this line that is an error.
overrides: [compute]
vars: {swappiness: 0}
labels: {example.com/gpu: "true"}
install:
  kargs: [modprobe.blacklist=nouveau]

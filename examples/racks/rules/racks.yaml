# A row whose rack is misspelt matches none of these, and is refused.
- name: rack-a
  group: rack
  match: {vars.rack: a}
  vars: {gateway: 10.20.1.1}
- name: rack-b
  group: rack
  match: {vars.rack: b}
  vars: {gateway: 10.20.2.1}
- name: rack-c
  group: rack
  match: {vars.rack: c}
  vars: {gateway: 10.20.3.1}

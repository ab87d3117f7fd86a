# Takes a snapshot of every host, for `topo fleet snapshots/`:
#   ansible-playbook -i hosts scripts/capture_fleet.yml -e topo_binary=$PWD/dist/topo
# Add --become to read the ACS settings. A host may set topo_options, a list of further options.
- name: Capture each node with topo
  hosts: all
  gather_facts: false
  vars:
    topo_binary: "{{ playbook_dir }}/../dist/topo"
    topo_snapshots: "{{ lookup('env', 'PWD') }}/snapshots"
  tasks:
    - name: Make a private folder
      ansible.builtin.tempfile:
        state: directory
        prefix: topo.
      register: work

    - name: Capture and fetch
      block:
        - name: Copy the binary
          ansible.builtin.copy:
            src: "{{ topo_binary }}"
            dest: "{{ work.path }}/topo"
            mode: "0700"

        - name: Take the snapshot
          ansible.builtin.command:
            argv: "{{ [work.path ~ '/topo', 'capture', '-o', work.path ~ '/node.json.gz'] + topo_options | default([]) }}"

        - name: Fetch it
          ansible.builtin.fetch:
            src: "{{ work.path }}/node.json.gz"
            dest: "{{ topo_snapshots }}/{{ inventory_hostname }}.json.gz"
            flat: true
      always:
        - name: Remove the folder
          ansible.builtin.file:
            path: "{{ work.path }}"
            state: absent

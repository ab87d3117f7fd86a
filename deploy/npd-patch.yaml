# Lets node-problem-detector's stock DaemonSet run topo. A detector on the host needs none of this.
#   kubectl -n kube-system create configmap topo-npd --from-file=npd-monitor.json --from-file=npd-topo.sh
#   kubectl -n kube-system patch daemonset node-problem-detector --patch-file npd-patch.yaml
spec:
  template:
    spec:
      # For the node's own host name, by which the policy chooses its rules.
      hostNetwork: true
      containers:
        - name: node-problem-detector
          args: [--config.custom-plugin-monitor=/topo/npd-monitor.json]
          resources:
            # The stock limits are 10m and 80Mi. One process of topo takes nearly all of that memory.
            limits: { cpu: "1", memory: 512Mi }
            requests: { cpu: 20m, memory: 256Mi }
          volumeMounts:
            - { name: topo, mountPath: /topo, readOnly: true }
            # The detector exits at its start when the path of a rule does not exist.
            - { name: topo, mountPath: /usr/bin/topo, subPath: npd-topo.sh, readOnly: true }
            - { name: host, mountPath: /host, mountPropagation: HostToContainer }
      volumes:
        - name: topo
          # 493 is the mode 755.
          configMap: { name: topo-npd, defaultMode: 493 }
        - name: host
          hostPath: { path: /, type: Directory }

# Writes each GPU node's labels for Node Feature Discovery, and its metrics for node_exporter.
# It runs the topo that is installed on the node, in the node's own root, because NVML has to be the
# driver's own copy. It therefore follows the node's /etc/topo/policy.toml. The image supplies only
# chroot.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: topo
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: topo
  template:
    metadata:
      labels:
        app.kubernetes.io/name: topo
    spec:
      nodeSelector:
        nvidia.com/gpu.present: "true"
      tolerations:
        - operator: Exists
      # For the node's own host name, which a pod shares only along with its network.
      hostNetwork: true
      automountServiceAccountToken: false
      containers:
        - name: topo
          image: busybox:1.37
          command: [chroot, /host, /bin/sh, -ec]
          args:
            - |
                mkdir -p "$LABELS_DIR" "$METRICS_DIR"
                while true; do
                  if ! topo export nfd --expires 15m --sees-all-gpus $TOPO_OPTIONS -o "$LABELS_DIR/topo"; then
                    # A mistake in the policy, for one. The last verdict must not stand.
                    sed -i 's|/health=.*|/health=unknown|' "$LABELS_DIR/topo"
                    exit 1
                  fi
                  topo export prometheus --sees-all-gpus $TOPO_OPTIONS -o "$METRICS_DIR/topo.prom"
                  sleep 300
                done
          env:
            - name: LABELS_DIR
              value: /etc/kubernetes/node-feature-discovery/features.d
            - name: METRICS_DIR
              value: /var/lib/node_exporter
            - name: TOPO_OPTIONS
              value: ""
          securityContext:
            # For the GPUs' device files, the kernel's log and PCI configuration space.
            privileged: true
          resources:
            requests: { cpu: 10m, memory: 128Mi }
          volumeMounts:
            - name: host
              mountPath: /host
              mountPropagation: HostToContainer
      volumes:
        - name: host
          hostPath: { path: /, type: Directory }

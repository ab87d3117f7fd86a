# Prometheus alert rules for `topo export prometheus`.
groups:
  - name: topo
    rules:
      - alert: TopoCheckFails
        expr: topo_check_status{status="fail"} == 1
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} fails the {{ $labels.check }} check; run topo check there"
      - alert: TopoCheckWarns
        expr: topo_check_status{status="warn"} == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has a {{ $labels.check }} warning; run topo check there"
      - alert: TopoGpuVanished
        expr: topo_gpus < max_over_time(topo_gpus[7d])
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has only {{ $value }} GPUs left"
      - alert: TopoGpuMemoryErrors
        expr: topo_gpu_ecc_uncorrected_errors > 0 or topo_gpu_remap_failed == 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.instance }} has uncorrectable memory errors"
      - alert: TopoGpuSlowedDown
        expr: topo_gpu_power_brake == 1 or topo_gpu_thermal_slowdown == 1
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "heat or the power brake holds {{ $labels.device }} of {{ $labels.instance }} back"
      - alert: TopoNicFlaps
        expr: delta(topo_nic_port_errors{kind=~"link_downed|carrier_changes"}[1h]) > 2
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.instance }} keeps losing its link"
      - alert: TopoNvlinkErrorsRise
        expr: delta(topo_nvlink_errors{kind=~"recovery|failed_recovery|packet"}[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: "the NVLinks of {{ $labels.device }} of {{ $labels.instance }} have new errors"
      - alert: TopoMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~".*topo.prom"} > 1800
        labels: { severity: warning }
        annotations:
          summary: "topo has not run on {{ $labels.instance }} for half an hour"

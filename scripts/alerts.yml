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
      - alert: TopoMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~".*topo.prom"} > 1800
        labels: { severity: warning }
        annotations:
          summary: "topo has not run on {{ $labels.instance }} for half an hour"

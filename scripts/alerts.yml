# Prometheus alert rules for `topo export prometheus`.
# One fault gives one alert. For that, a rule gives way to the alerts of the rules above it, so keep
# the rules in one group and in this order.
groups:
  - name: topo
    rules:
      - alert: TopoGpuVanished
        expr: |
          topo_gpus < max_over_time(topo_gpus[7d])
          unless on (instance) topo_silenced{check=~"missing-part|gpu-lost"}
          unless on (instance) topo_silenced{check="expect", device=""}
        for: 10m
        labels: { severity: critical }
        annotations:
          # The other GPUs have been renumbered, so the missing one goes by its bus id.
          summary: >-
            {{ $labels.instance }} has only {{ $value }} GPUs left; missing:
            {{- $gpus := printf "topo_device_info{instance=%q, kind=~'gpu|accelerator'}" $labels.instance }}
            {{- range printf "group by (bus_id) (last_over_time(%s[7d])) unless on (bus_id) %s" $gpus $gpus | query | sortByLabel "bus_id" }}
            {{ .Labels.bus_id }}{{ end }}
      - alert: TopoGpuMemoryErrors
        expr: topo_problem{status="fail", check="gpu-memory"}
        labels: { severity: critical }
        annotations:
          summary: "{{ or $labels.device \"a GPU\" }} of {{ $labels.instance }} has a memory fault; run topo check there"
      - alert: TopoGpuSlowedDown
        expr: topo_problem{status="fail", check="gpu-throttle"}
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ or $labels.device \"a GPU\" }} of {{ $labels.instance }} is slowed down; run topo check there"
      - alert: TopoCheckFails
        # What these four checks say of no device that is present, TopoGpuVanished says already.
        expr: |
          topo_problem{status="fail", check!~"gpu-memory|gpu-throttle"}
          unless (
            topo_problem{check=~"missing-part|gpu-lost|xid|expect"}
            unless on (instance, device) topo_device_info
            and on (instance) ALERTS{alertname="TopoGpuVanished"}
          )
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ with $labels.device }}{{ . }} of {{ end }}{{ $labels.instance }} fails the {{ $labels.check }} check; run topo check there"
      - alert: TopoCheckWarns
        expr: |
          topo_problem{status="warn"}
          unless on (instance, device) ALERTS{alertname=~"TopoGpu.*|TopoCheckFails", alertstate="firing", device!=""}
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ with $labels.device }}{{ . }} of {{ end }}{{ $labels.instance }} has a warning from the {{ $labels.check }} check; run topo check there"
      - alert: TopoCheckUnknown
        expr: topo_problem{status="unknown"} unless on (instance) ALERTS{alertname="TopoGpuVanished"}
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "the {{ $labels.check }} check cannot judge {{ with $labels.device }}{{ . }} of {{ end }}{{ $labels.instance }}; run topo check there"
      - alert: TopoNicFlaps
        expr: |
          max without (kind) (delta(topo_nic_port_errors{kind=~"link_downed|carrier_changes"}[1h])) > 2
          unless on (instance, device) topo_silenced{check=~"nic-errors|nic-port"}
          unless on (instance, device) ALERTS{alertname=~"TopoCheck(Fails|Warns)", alertstate="firing"}
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.instance }} keeps losing its link"
      - alert: TopoNvlinkErrorsRise
        expr: |
          max without (kind) (delta(topo_nvlink_errors{kind=~"recovery|failed_recovery|packet"}[1h])) > 0
          unless on (instance, device) topo_silenced{check="nvlink"}
          unless on (instance, device) topo_problem{status="fail"}
          unless on (instance, device) ALERTS{alertname="TopoCheckWarns", alertstate="firing"}
        labels: { severity: warning }
        annotations:
          summary: "the NVLinks of {{ $labels.device }} of {{ $labels.instance }} have new errors"
      - alert: TopoMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~".*topo.prom"} > 1800
        labels: { severity: warning }
        annotations:
          summary: "topo has written no metrics on {{ $labels.instance }} for half an hour; see its log"
      - alert: TopoMetricsMissing
        # A node whose topo is too old for these rules has topo_gpus, but no topo_verdict.
        expr: max_over_time(topo_gpus[1d]) unless on (instance) topo_verdict
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} no longer gives topo's verdict; check node_exporter, topo's version and its metrics file"

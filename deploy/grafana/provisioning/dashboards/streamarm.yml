apiVersion: 1
providers:
  - name: streamarm
    folder: streamarm
    type: file
    options:
      path: /var/lib/grafana/dashboards

apiVersion: 1
providers:
  - name: streamfs
    type: file
    options:
      path: /etc/grafana/dashboards

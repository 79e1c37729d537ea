apiVersion: 1
providers:
  - name: perceptrond
    type: file
    options:
      path: /etc/grafana/dashboards

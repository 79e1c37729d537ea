apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: perceptrond # The job becomes NAMESPACE/perceptrond.
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: perceptrond
  podMetricsEndpoints:
    - port: http
      path: /metrics
      interval: 15s

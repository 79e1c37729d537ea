# The base, with scraping and alerts for the Prometheus Operator and the dashboard for Grafana's sidecar.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - ../../grafana
  - pod-monitor.yaml
  - prometheus-rule.json
labels:
  - pairs:
      app.kubernetes.io/name: perceptrond
      # By default kube-prometheus-stack picks up only what bears its Helm release's name.
      release: kube-prometheus-stack

# The dashboard as a ConfigMap for Grafana's sidecar. kustomize reads no file outside this folder.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: perceptrond-dashboard
    files:
      - perceptrond.json
    options:
      disableNameSuffixHash: true
      labels:
        grafana_dashboard: "1"

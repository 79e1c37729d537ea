apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
labels:
  - pairs:
      app.kubernetes.io/name: perceptrond
    includeSelectors: true
images:
  - name: perceptrond
    newName: perceptrond # Your registry's copy of deploy/Dockerfile's image.
    newTag: 0.3.0
configMapGenerator:
  - name: perceptrond
    envs:
      - settings.env

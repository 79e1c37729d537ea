apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: perceptrond
spec:
  maxUnavailable: 1
  # Pods that are not ready, as when they start while the broker is down, must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: perceptrond

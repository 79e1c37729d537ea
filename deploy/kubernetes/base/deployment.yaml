apiVersion: apps/v1
kind: Deployment
metadata:
  name: perceptrond
spec:
  replicas: 2 # One for each model, and a standby. The state is in Kafka, so a pod needs no volume.
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    spec:
      automountServiceAccountToken: false
      # Else the Service adds PERCEPTROND_PORT and its like, under the prefix of the settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: perceptrond
      containers:
        - name: perceptrond
          image: perceptrond
          args: [run]
          envFrom:
            - configMapRef:
                name: perceptrond
          ports:
            - name: http
              containerPort: 8710
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          # It passes while the broker is down: a restart would not mend that.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          # The Service carries predictions, which a pod that has a model gives without the broker.
          readinessProbe:
            httpGet: {path: /readyz/predict, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          # Requests still come until every node has heard that the pod is going.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          # The limit has room for the default limits on waiting records and entities: see docs/deploy.md.
          # With no CPU limit, it can catch up after downtime.
          resources:
            requests: {cpu: 500m, memory: 384Mi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: secrets, mountPath: /etc/perceptrond, readOnly: true}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
        - name: secrets
          secret: {secretName: perceptrond, optional: true, defaultMode: 288} # 0440

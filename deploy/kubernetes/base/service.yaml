apiVersion: v1
kind: Service
metadata:
  name: perceptrond
spec:
  ports:
    - name: http
      port: 8710
      targetPort: http

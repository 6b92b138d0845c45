apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  replicas: 2
  selector:
    matchLabels: {app: gateway}
  template:
    metadata:
      labels: {app: gateway}
    spec:
      containers:
        - name: gateway
          image: papergrain
          command: [papergrain, gateway, --host, 0.0.0.0, --port, "8000"]
          env:
            - {name: PAPERGRAIN_API_KEY, valueFrom: {secretKeyRef: {name: papergrain, key: PAPERGRAIN_API_KEY}}}
            - {name: PAPERGRAIN_SECRET, valueFrom: {secretKeyRef: {name: papergrain, key: PAPERGRAIN_SECRET}}}
            # For `kubectl exec deploy/gateway -- papergrain ...`.
            - {name: PAPERGRAIN_URL, value: "http://127.0.0.1:8000"}
          ports: [{name: http, containerPort: 8000}]
          # Not /readyz: one queue without a worker would take every gateway away, from KEDA too.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          # Requests still arrive for a moment after the pod is told to end.
          lifecycle:
            preStop: {exec: {command: [sleep, "5"]}}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector: {app: gateway}
  ports: [{name: http, port: 8000}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: gateway}

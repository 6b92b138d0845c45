apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
    spec:
      # SIGTERM lets the jobs in hand finish.
      terminationGracePeriodSeconds: 3600
      # As process 1, a worker would not hear a SIGTERM that came while it was starting.
      shareProcessNamespace: true
      containers:
        - name: worker
          image: papergrain
          command: [papergrain, worker, --queues, $(QUEUE), --concurrency, "2"]
          env:
            - {name: QUEUE, valueFrom: {fieldRef: {fieldPath: "metadata.labels['queue']"}}}
            - {name: PAPERGRAIN_ALIVE_FILE, value: /tmp/alive}
          # On another processor than the image was built for, a worker first compiles its kernels.
          startupProbe:
            exec: &alive {command: [sh, -c, 'find "$PAPERGRAIN_ALIVE_FILE" -mmin -1 | grep -q .']}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 120
          livenessProbe:
            exec: *alive
            timeoutSeconds: 5
          # A worker reads its memory limit, and takes no more large images at once than fit.
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
spec:
  scaleTargetRef: {name: worker}
  # /readyz wants a worker on every queue, and a single job should not wait for a pod.
  minReplicaCount: 1
  maxReplicaCount: 10
  triggers:
    - type: metrics-api
      authenticationRef: {name: metrics-key}
      metadata:
        url: http://gateway.papergrain.svc:8000/metrics
        authMode: bearer
        format: prometheus
        # Queued and running jobs for each worker.
        targetValue: "20"

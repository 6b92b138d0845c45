apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: minio
spec:
  serviceName: minio
  selector:
    matchLabels: {app: minio}
  template:
    metadata:
      labels: {app: minio}
    spec:
      containers:
        - name: minio
          image: minio
          command: [minio, server, --quiet, --certs-dir, /tmp/certs, --address, "0.0.0.0:9000", /data]
          env:
            - {name: MINIO_ROOT_USER, valueFrom: {secretKeyRef: {name: papergrain, key: PAPERGRAIN_S3_ACCESS_KEY}}}
            - {name: MINIO_ROOT_PASSWORD, valueFrom: {secretKeyRef: {name: papergrain, key: PAPERGRAIN_S3_SECRET_KEY}}}
            - {name: MINIO_BROWSER, value: "off"}
            - {name: MINIO_UPDATE, value: "off"}
            - {name: MINIO_API_ODIRECT, value: "off"}
          ports: [{name: minio, containerPort: 9000}]
          readinessProbe:
            httpGet: {path: /minio/health/cluster, port: minio}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 1Gi}
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 500Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: minio
spec:
  selector: {app: minio}
  ports: [{name: minio, port: 9000}]

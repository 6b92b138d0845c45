# Only gateways and workers reach Redis and MinIO.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: private
spec:
  podSelector:
    matchExpressions: [{key: app, operator: In, values: [redis, minio]}]
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{key: app, operator: In, values: [gateway, worker]}]

# The key with which KEDA reads /metrics. Until its secret exists, each queue has one worker.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: metrics-key
spec:
  secretTargetRef:
    - {parameter: token, name: papergrain-metrics, key: key}

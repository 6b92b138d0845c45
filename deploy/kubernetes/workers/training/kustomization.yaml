apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
nameSuffix: -training
labels: [{pairs: {queue: training}, includeSelectors: true}]
patches:
  - target: {kind: ScaledObject}
    patch: |
      - {op: add, path: /spec/triggers/0/metadata/valueLocation, value: 'papergrain_backlog{queue="training"}'}
      # Training is long, so no job should wait for another.
      - {op: replace, path: /spec/triggers/0/metadata/targetValue, value: "2"}

apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
nameSuffix: -matching
labels: [{pairs: {queue: matching}, includeSelectors: true}]
patches:
  - target: {kind: ScaledObject}
    patch: |
      - {op: add, path: /spec/triggers/0/metadata/valueLocation, value: 'papergrain_backlog{queue="matching"}'}

# A ScaledObject follows its Deployment when that gets a queue's suffix.
nameReference:
  - kind: Deployment
    fieldSpecs: [{kind: ScaledObject, path: spec/scaleTargetRef/name}]

# For gateways and workers: the settings, and how to reach Redis and the store.
- op: add
  path: /spec/template/spec/containers/0/envFrom
  value: [{configMapRef: {name: settings}}]
- op: add
  path: /spec/template/spec/containers/0/env/-
  value: {name: REDIS_PASSWORD, valueFrom: {secretKeyRef: {name: papergrain, key: PAPERGRAIN_REDIS_PASSWORD}}}
- op: add
  path: /spec/template/spec/containers/0/env/-
  value: {name: PAPERGRAIN_REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@redis:6379"}
- op: add
  path: /spec/template/spec/containers/0/env/-
  value: {name: PAPERGRAIN_S3_ACCESS_KEY, valueFrom: {secretKeyRef: {name: papergrain, key: PAPERGRAIN_S3_ACCESS_KEY}}}
- op: add
  path: /spec/template/spec/containers/0/env/-
  value: {name: PAPERGRAIN_S3_SECRET_KEY, valueFrom: {secretKeyRef: {name: papergrain, key: PAPERGRAIN_S3_SECRET_KEY}}}

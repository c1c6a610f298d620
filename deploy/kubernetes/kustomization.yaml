# Needs a secret named streamarm, with STREAMARM_REDIS, STREAMARM_KAFKA and STREAMARM_TOKEN. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [ingest.yaml, miner.yaml, api.yaml]

images:
  - name: streamarm
    newName: registry.example.com/streamarm
    newTag: 0.1.0

# A change here renames the map, which rolls the pods.
configMapGenerator:
  - name: streamarm
    literals:
      - STREAMARM_LISTEN=0.0.0.0:8080
      - STREAMARM_LOG_FORMAT=json
      - STREAMARM_TOPIC=baskets
      - STREAMARM_WINDOW=30d

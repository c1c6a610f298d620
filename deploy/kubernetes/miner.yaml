apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamarm-miner
spec:
  # The miners share the views. With one view, the second is the standby.
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: streamarm, app.kubernetes.io/component: miner }
  template:
    metadata:
      labels: { app.kubernetes.io/name: streamarm, app.kubernetes.io/component: miner }
    spec:
      automountServiceAccountToken: false
      # Kubernetes would add variables that start with STREAMARM_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: streamarm, app.kubernetes.io/component: miner }
      containers:
        - name: miner
          image: streamarm
          command: [python, -m, workers.miner]
          envFrom:
            - configMapRef: { name: streamarm }
            - secretRef: { name: streamarm }
          ports:
            - { name: http, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
---
apiVersion: v1
kind: Service
metadata:
  name: streamarm-miner
spec:
  selector: { app.kubernetes.io/name: streamarm, app.kubernetes.io/component: miner }
  ports:
    - { name: http, port: 8080, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: streamarm-miner
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: streamarm, app.kubernetes.io/component: miner }

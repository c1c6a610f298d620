apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamarm-api
spec:
  # These hold no state, so any number will do.
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: streamarm, app.kubernetes.io/component: api }
  template:
    metadata:
      labels: { app.kubernetes.io/name: streamarm, app.kubernetes.io/component: api }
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
            matchLabels: { app.kubernetes.io/name: streamarm, app.kubernetes.io/component: api }
      containers:
        - name: api
          image: streamarm
          command: [python, -m, workers.api]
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
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 3Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
---
apiVersion: v1
kind: Service
metadata:
  name: streamarm-api
spec:
  selector: { app.kubernetes.io/name: streamarm, app.kubernetes.io/component: api }
  ports:
    - { name: http, port: 8080, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: streamarm-api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: streamarm, app.kubernetes.io/component: api }

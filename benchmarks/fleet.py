"""Distinct manifests of a realistic size and shape."""

_MANIFEST = """\
# Service {name}, owned by team-{team}. Ask before scaling it down.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {name}
  namespace: team-{team}
  labels:
    app.kubernetes.io/name: {name}
    app.kubernetes.io/part-of: shop
    app.kubernetes.io/component: backend
  annotations:
    example.com/runbook: "https://wiki.example.com/runbooks/{name}"
spec:
  replicas: {replicas} # sized for weekday traffic
  revisionHistoryLimit: 5
  selector:
    matchLabels:
      app.kubernetes.io/name: {name}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: {name}
    spec:
      serviceAccountName: {name}
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
      containers:
      - name: web
        image: registry.example.com/shop/app-{image}:1.4.{patch}
        imagePullPolicy: IfNotPresent
        args: ["--port=8080", "--log-format=json"]
        ports:
        - name: http
          containerPort: 8080
        env:
        - name: LOG_LEVEL
          value: info
        - name: SHARD
          value: "{number}"
        - name: DATABASE_URL
          valueFrom:
            secretKeyRef:
              name: {name}-database
              key: url
        resources:
          requests:
            cpu: 100m
            memory: 128Mi
          limits:
            cpu: 500m
            memory: 256Mi
        readinessProbe:
          httpGet:
            path: /ready
            port: http
          periodSeconds: 10
        livenessProbe:
          httpGet:
            path: /healthz
            port: http
          initialDelaySeconds: 15
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - name: settings
          mountPath: /etc/app
          readOnly: true
      # Ships the access log.
      - name: logs
        image: registry.example.com/platform/log-shipper:3.2
        resources:
          limits:
            cpu: 50m
            memory: 64Mi
      volumes:
      - name: settings
        configMap:
          name: {name}-settings
"""


def manifest(number: int) -> str:
    name = f"service-{number}"
    return _MANIFEST.format(
        name=name, number=number, team=number % 40, replicas=1 + number % 5, image=number % 50, patch=number % 7
    )

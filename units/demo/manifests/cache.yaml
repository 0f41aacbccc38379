# Holds baskets and sessions. Losing it signs customers out, but loses no order.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cache
  namespace: shop-${env}
spec:
  serviceName: cache
  replicas: 1  # the clients know nothing of replication
  selector:
    matchLabels:
      app.kubernetes.io/name: cache
  template:
    metadata:
      labels:
        app.kubernetes.io/name: cache
    spec:
      containers:
        - name: redis
          image: 'redis:7.2.5'
          args: ["--appendonly", "yes", "--maxmemory", "200mb"]
          resources:
            limits:
              memory: 256Mi  # maxmemory, plus room for rewriting the log
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 1Gi
---
apiVersion: v1
kind: Service
metadata:
  name: cache
  namespace: shop-${env}
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: cache
  ports:
    - {name: redis, port: 6379}

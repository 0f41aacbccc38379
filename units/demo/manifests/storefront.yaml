# The site that customers see. It keeps no state: baskets are in the cache.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
  namespace: shop-${env}
  labels:
    app.kubernetes.io/name: storefront
spec:
  replicas: ${replicas}
  selector:
    matchLabels:
      app.kubernetes.io/name: storefront
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}  # never dip below capacity
  template:
    metadata:
      labels:
        app.kubernetes.io/name: storefront
    spec:
      containers:
        - name: storefront
          image: registry.example.com/shop/storefront:1.4.2
          ports:
            - {name: http, containerPort: 8080}
          env:
            - name: LOG_LEVEL
              value: ${log_level}
            - name: ORDERS_URL
              value: "http://orders:8000"
            - name: CACHE_URL
              value: "redis://cache:6379/0"
          readinessProbe:
            httpGet: {path: /ready, port: http}
            initialDelaySeconds: 5  # the catalogue loads at start
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 512Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: storefront
  namespace: shop-${env}
spec:
  selector:
    app.kubernetes.io/name: storefront
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: storefront
  namespace: shop-${env}
spec:
  rules:
    - host: ${host}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: storefront
                port: {name: http}

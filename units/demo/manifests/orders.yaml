# Takes orders and payments. Only the storefront and the sales report call it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: orders
  namespace: shop-${env}
data:
  CURRENCY: EUR
  # Must stay below the payment provider's own timeout of 30 seconds.
  PAYMENT_TIMEOUT_SECONDS: "25"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
  namespace: shop-${env}
  labels:
    app.kubernetes.io/name: orders
spec:
  replicas: ${replicas}
  selector:
    matchLabels:
      app.kubernetes.io/name: orders
  template:
    metadata:
      labels:
        app.kubernetes.io/name: orders
    spec:
      terminationGracePeriodSeconds: 45  # lets a payment in flight finish
      initContainers:
      - name: migrate
        image: registry.example.com/shop/orders:2.11.0
        args: [migrate]
      containers:
      - name: orders
        image: registry.example.com/shop/orders:2.11.0
        ports:
        - name: http
          containerPort: 8000
        envFrom:
        - configMapRef:
            name: orders
        env:
        - name: LOG_LEVEL
          value: ${log_level}
        resources:
          requests:
            cpu: 500m
            memory: 384Mi
          limits:
            memory: 768Mi
---
apiVersion: v1
kind: Service
metadata:
  name: orders
  namespace: shop-${env}
spec:
  selector:
    app.kubernetes.io/name: orders
  ports:
  - name: http
    port: 8000

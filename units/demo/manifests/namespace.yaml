# Everything that the shop runs in ${env} lives in this namespace.
apiVersion: v1
kind: Namespace
metadata:
  name: shop-${env}
  labels:
    pod-security.kubernetes.io/enforce: baseline
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: shop
  namespace: shop-${env}
spec:
  hard:
    requests.cpu: "${cpu_quota}"  # leaves room for one rolling update
    persistentvolumeclaims: "4"

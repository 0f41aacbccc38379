# Sums up yesterday's orders before the office opens.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: sales-report
  namespace: shop-${env}
spec:
  schedule: "15 5 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid  # two at once would send the report twice
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: report
              image: registry.example.com/shop/orders:2.11.0
              args: [report, --since, 24h]
              env:
                - name: LOG_LEVEL
                  value: ${log_level}

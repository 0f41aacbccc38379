"""A small text in each toolchain, to try functions on."""

SAMPLES = {
    "Kubernetes/YAML": """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  replicas: 2  # one per zone
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: "example.com/shop/web:1.4"
          env:
            - name: LOG_LEVEL
              value: info
""",
    "OpenTofu/HCL": """\
resource "aws_instance" "web" {
  instance_type = "t3.small" # enough for staging
  subnet_id     = var.subnet_id
}
""",
    "AppConfig/Properties": "# Orders\ndatabase.host=db.internal\ndatabase.port=5432\n",
    "AppConfig/TOML": '[database]\nhost = "db.internal" # the primary\nport = 5432\n',
    "AppConfig/INI": "[database]\n; the primary\nhost = db.internal\nport = 5432\n",
    "AppConfig/Env": "# Orders\nDATABASE_HOST=db.internal\nDATABASE_PORT=5432\n",
    "AppConfig/Text": "server {\n  listen 80;\n  server_name db.internal;\n}\n",
    "AppConfig/JSON": '{\n  "database": {\n    "host": "db.internal",\n    "port": 5432\n  }\n}\n',
    "AppConfig/YAML": "database:\n  host: db.internal  # the primary\n  port: 5432\n",
}

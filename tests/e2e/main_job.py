"""The main job over REST, for any running server: edit a unit, run functions on workers, approve the revision."""

from tests.factories import invocation

MANIFEST = """\
# The storefront. Keep the port in step with the Service below.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
  labels: {app: storefront}
spec:
  replicas: 2  # one per zone
  selector:
    matchLabels:
      app: storefront
  template:
    metadata:
      labels:
        app: storefront
    spec:
      containers:
      - name: web
        image: "nginx:1.27.0"  # pinned
        ports:
        - containerPort: 8080
      - name: metrics
        image: nginx/nginx-prometheus-exporter:1.3.0
---
apiVersion: v1
kind: Service
metadata:
  name: storefront
spec:
  selector:
    app: storefront
  ports:
    - port: 80
      targetPort: 8080
"""


def do_the_main_job(server, org):
    author = server.add_user(f"{org}-author", org=org)
    reviewer = server.add_user(f"{org}-reviewer", org=org, role="approver")
    unit = author.create_unit("prod", "storefront", MANIFEST)

    read = author.send("GET", f"{unit}/data")
    assert (read.text, read.headers["ETag"]) == (MANIFEST, '"1"')
    edited = MANIFEST.replace("replicas: 2", "replicas: 3")
    author.ok("PUT", f"{unit}/data", content=edited, headers={"If-Match": read.headers["ETag"]})

    run = author.run(
        invocation("set-image", "web", "nginx:1.27.3"),
        invocation("cel-validate", "r.kind != 'Deployment' || r.spec.replicas >= 3"),
        Space="prod",
    )
    assert [run[key] for key in ("Status", "Total", "Done", "Changed", "Errors")] == ["Succeeded", 1, 1, 1, 0]
    assert author.send("GET", f"{unit}/data").text == edited.replace("nginx:1.27.0", "nginx:1.27.3")

    [result] = author.ok("GET", f"runs/{run['ID']}/results")["Results"]
    assert (result["Space"], result["Unit"], result["RevisionNum"]) == ("prod", "storefront", 3)
    assert [check["Passed"] for check in result["Outputs"]["ValidationResult"]] == [True]
    assert '+        image: "nginx:1.27.3"  # pinned\n' in result["Diff"]

    revision = author.ok("GET", f"{unit}/revisions/3")
    changed_paths = [path for resource in revision["Mutations"] for path in resource["PathMutationMap"] or ()]
    assert changed_paths == ["spec.template.spec.containers.0.image"]
    assert [check["Passed"] for check in revision["ValidationResults"]] == [True]

    assert author.send("POST", f"{unit}/revisions/3/approvals", {}).status_code == 403
    assert reviewer.send("POST", f"{unit}/revisions/3/approvals", {"Comment": "Fine."}).status_code == 201
    assert author.ok("GET", unit)["ApprovedBy"] == [f"{org}-reviewer"]

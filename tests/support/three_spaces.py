"""A fleet for the whole job: dev, and its clones staging and prod, where prod has settings and rules of its own."""

from tests.factories import KUBERNETES, MANIFEST, invocation

REPOSITORY = "example.com/shop/web"
OLD, NEW = f"{REPOSITORY}:1.4", f"{REPOSITORY}:1.5"
RUNNING_IT = ("web", "worker")
IN_PROD = MANIFEST.replace("replicas: 2  # one per zone", "replicas: 9  # sized for the sale")


def set_up(admin):
    for slug in RUNNING_IT:
        admin.create_unit("dev", slug, MANIFEST)
    admin.create_unit("dev", "cache", MANIFEST.replace(OLD, "redis:7"))
    for space in ("staging", "prod"):
        admin.ok("POST", "spaces/dev/clone", {"Slug": space})
    admin.ok("PATCH", "spaces/prod", {"RequiredApprovals": 1})
    admin.ok("PUT", "spaces/prod/units/web/data", content=IN_PROD, headers={"If-Match": "*"})
    trigger = {"Slug": "redundant", "Event": "Mutation", "ToolchainType": KUBERNETES}
    admin.ok("POST", "spaces/prod/triggers", trigger | invocation("cel-validate", "r.spec.replicas >= 2"))
    for run in admin.ok("GET", "runs?kind=Triggers")["Results"]:
        admin.wait(run)


def texts(client):
    units = client.ok("GET", "units")["Results"]
    paths = {f"{unit['Space']}/{unit['Slug']}": f"spaces/{unit['Space']}/units/{unit['Slug']}/data" for unit in units}
    return {name: client.send("GET", path).text for name, path in paths.items()}


def upgraded(before, *spaces):
    """What the texts should be once these spaces have the new image, and nothing else has changed."""
    return {name: text.replace(OLD, NEW) if name.startswith(spaces) else text for name, text in before.items()}

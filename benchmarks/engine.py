"""The engine beside yq and kustomize, and how its cost grows."""

import json
import sys
import tempfile
import textwrap
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.fleet import manifest
from benchmarks.measure import cpu_seconds, output_of, peak_bytes, program, write_fleet
from functions.api import FunctionInvocation
from functions.catalog import FUNCTIONS
from functions.engine.executor import Outcome, Pipeline
from functions.model.collector import settle_collector
from functions.model.projection import project
from functions.toolchains.stored import stored_config
from functions.toolchains.table import parse_config

K8S = "Kubernetes/YAML"
COUNT = 2000
IMAGE = "registry.example.com/shop/app:1.5.0"
YQ_EXPRESSION = f'(.spec.template.spec.containers[] | select(.name == "web") | .image) = "{IMAGE}"'
MOST_GROWTH = 12


def invocation(name: str, *values: str) -> FunctionInvocation:
    return {"FunctionName": name, "Arguments": [{"Value": value} for value in values]}


SET_IMAGE = invocation("set-image", "web", IMAGE)


def hedgerow(folder: Path, names: list[str]) -> str:
    pipeline = Pipeline(FUNCTIONS, [SET_IMAGE])
    texts = []
    for name in names:
        outcome = pipeline.run(parse_config(K8S, (folder / name).read_text()), {})
        assert len(outcome.mutations[0]["PathMutationMap"]) == 1
        texts.append(outcome.config.text)
    return "---\n".join(texts)


def projected(folder: Path, names: list[str]) -> str:
    """As a run does it: from each text's projection, to the new text and its projection."""
    pipeline = Pipeline(FUNCTIONS, [SET_IMAGE])
    texts = []
    for name in names:
        text, projection = (folder / name).read_text(), (folder / f"{name}.json").read_text()
        after = pipeline.run(stored_config(K8S, text, projection), {}).config
        assert IMAGE in project(after)
        texts.append(after.text)
    return "---\n".join(texts)


def yq(folder: Path, names: list[str]) -> str:
    return output_of([program("yq"), YQ_EXPRESSION, *names], folder)


def kustomize(folder: Path, names: list[str]) -> str:
    repository, _, tag = IMAGE.rpartition(":")
    images = [{"name": f"{repository}-[0-9]+", "newName": repository, "newTag": tag}]
    (folder / "kustomization.yaml").write_text(json.dumps({"resources": names, "images": images}))
    return output_of([program("kustomize"), "build"], folder)


def compare() -> bool:
    seconds = {}
    with tempfile.TemporaryDirectory() as scratch:
        names = write_fleet(Path(scratch), COUNT)
        for path in (Path(scratch) / name for name in names):
            Path(f"{path}.json").write_text(project(parse_config(K8S, path.read_text())))
        print(f"set-image on {COUNT} manifests of {len(manifest(0))} bytes")
        for tool, repeats in ((hedgerow, 5), (projected, 5), (yq, 5), (kustomize, 1)):
            seconds[tool] = cpu_seconds(partial(checked, tool, Path(scratch), names), repeats)
            print(f"  {tool.__name__:<10} {seconds[tool]:6.2f} s of CPU  {seconds[tool] / seconds[hedgerow]:5.1f}x")
    return seconds[projected] <= seconds[hedgerow] <= seconds[yq]


def checked(tool: Callable[[Path, list[str]], str], folder: Path, names: list[str]) -> None:
    assert tool(folder, names).count(IMAGE) == len(names), f"{tool.__name__} did not set every image"


def run(text: str, *invocations: FunctionInvocation) -> Callable[[], Outcome]:
    def work() -> Outcome:
        outcome = Pipeline(FUNCTIONS, invocations).run(parse_config(K8S, text), {})
        assert len(outcome.mutators) == len(invocations), outcome.errors
        return outcome

    return work


def documents(count: int) -> str:
    return "---\n".join(map(manifest, range(count)))


def list_items(count: int) -> str:
    items = ("-" + textwrap.indent(manifest(number), "  ")[1:] for number in range(count))
    return "apiVersion: v1\nkind: List\nitems:\n" + "".join(items)


def config_map(keys: int) -> str:
    data = "".join(f"  key-{number}: old.example.com/{number}\n" for number in range(keys))
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: hosts\ndata:\n{data}"


GROWTH: dict[str, tuple[int, Callable[[int], Callable[[], Outcome]]]] = {
    "documents in a unit": (100, lambda n: run(documents(n), SET_IMAGE)),
    "items in a List, each gaining a label": (100, lambda n: run(list_items(n), invocation("set-label", "a", "b"))),
    "edits in one map": (2000, lambda n: run(config_map(n), invocation("search-replace", "old", "new"))),
    "invocations": (10, lambda n: run(documents(5), *(invocation("set-image", "web", f"a:{i}") for i in range(n)))),
}


def ten_times(work: Callable[[], object]) -> None:
    for _ in range(10):
        work()


def growth() -> bool:
    print("Ten times the input")
    worst = 0.0
    for name, (size, make) in GROWTH.items():
        small, large = make(size), make(10 * size)
        # Both take equally long, since the best of several short runs is luckier than the best of several long ones.
        time = 10 * cpu_seconds(large) / cpu_seconds(partial(ten_times, small))
        memory = peak_bytes(large) / peak_bytes(small)
        print(f"  {size:>5} to {10 * size:>5} {name:<40} {time:5.1f}x the time  {memory:5.1f}x the memory")
        worst = max(worst, time, memory)
    return worst <= MOST_GROWTH


if __name__ == "__main__":
    settle_collector()  # as workers and web servers do
    sys.exit(not all([compare(), growth()]))

"""The functions that Kubernetes adds to CEL, with its answers. These run only inside the sandbox.

An error never quotes the value: it becomes a gate's reason, which travels further than the text does.
"""

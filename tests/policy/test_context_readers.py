"""A trigger whose function reads the context must be marked, or its result would outlive a change to the context."""

import inspect

from functions.catalog import FUNCTIONS
from units.policy.services.triggers import CONTEXT_READERS

BY_ARGUMENT = {"functions.catalog.expressions"}  # only where the expression names functionContext


def test_every_module_that_reads_the_context_is_listed():
    modules = {inspect.getmodule(function.run) for function in FUNCTIONS.values()}
    assert {
        each.__name__ for each in modules if "unit.context" in inspect.getsource(each)
    } == CONTEXT_READERS | BY_ARGUMENT

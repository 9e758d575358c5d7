"""The table from the name of a Mosaic operation to the rule that translates it."""

from collections.abc import Callable

from tpusim.pallas.translate.writer import Rule

RULES: dict[str, Rule] = {}


def rule(*names: str) -> Callable[[Rule], Rule]:
    """Registers the translation of Mosaic operations. It returns the operation's result, if there is just one."""

    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register

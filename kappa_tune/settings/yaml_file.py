"""YAML files (search spaces and jobs) to plain values, within limits."""

import re
from pathlib import Path
from typing import Any

import yaml

from kappa_tune.errors import InputError

MAX_BYTES = 100_000
MAX_DEPTH = 20
MAX_VALUES = 10_000  # counted with every alias expanded


class _Loader(yaml.SafeLoader):
    """Checks the limits while composing, before any alias or merge key is expanded."""

    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        self._depth = 0
        self._value_count = 0
        self._sizes: dict[yaml.Node, int] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        if self._depth > MAX_DEPTH:
            raise _create_error(
                f"nesting is past the limit of {MAX_DEPTH} levels", event.start_mark
            )
        previous_count = self._value_count
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if isinstance(event, yaml.AliasEvent):
            # A node has no size yet if the alias is inside it, and then it expands without end.
            self._value_count += self._sizes.get(node, MAX_VALUES)
        else:
            self._value_count += 1
            self._sizes[node] = self._value_count - previous_count
            _validate_unique_keys(node)
        if self._value_count > MAX_VALUES:
            problem = f"the file is past the limit of {MAX_VALUES:,} values, aliases included"
            raise _create_error(problem, event.start_mark)
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError) as error:  # such as !!int text
            type_name = node.tag.rpartition(":")[2]
            problem = (
                f'"{node.value!s:.40}" is not a valid {type_name}. Put it in quotes if it is text'
            )
            raise _create_error(problem, node.start_mark) from error


class _TextLoader(_Loader):
    """Reads every scalar without a tag as its text."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        tag = super().resolve(kind, value, implicit)
        is_text = kind is yaml.ScalarNode and not tag.endswith(":merge")
        return self.DEFAULT_SCALAR_TAG if is_text else tag


# YAML 1.1, which PyYAML follows, has types that no setting has, and that would replace a name or a
# range: dates, the key "=", and numbers in base 60 or 8, such as 20:50 and 010.
_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(("bool", "null", "merge"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:int",
    re.compile(r"[-+]?(0|[1-9][\d_]*|0x[\da-fA-F]+)$"),
    list("-+0123456789"),
)
# It also requires a dot and a signed exponent, and so takes 1e-3 for text.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"[-+]?(\d[\d_]*\.\d*|\.\d+|\d+(?=[eE]))([eE][-+]?\d+)?$"),
    list("-+.0123456789"),
)


def read_yaml(path: Path, *, as_text: bool = False) -> dict[str, object]:
    """Return the mapping in a YAML file, which may be empty. `as_text` keeps scalars as typed."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_BYTES:,} bytes for a YAML file")
    try:
        document = yaml.load(content, _TextLoader if as_text else _Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        location = f"{path}, line {mark.line + 1}, column {mark.column + 1}" if mark else path
        problem = ", ".join(filter(None, [error.context, error.problem]))
        raise InputError(f"{location}: {problem}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not UTF-8 or UTF-16 text. Save it as UTF-8.") from error
    if document is None:
        return {}
    if not isinstance(document, dict):
        raise InputError(f'{path} must hold lines of the form "name: value"')
    return {str(key): value for key, value in document.items()}


def _validate_unique_keys(node: yaml.Node) -> None:
    if not isinstance(node, yaml.MappingNode):
        return
    line_numbers: dict[str, int] = {}
    for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
        if key.value in line_numbers:
            problem = (
                f'"{key.value}" is already set on line {line_numbers[key.value]}. Keep one of them'
            )
            raise _create_error(problem, key.start_mark)
        line_numbers[key.value] = key.start_mark.line + 1


def _create_error(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)

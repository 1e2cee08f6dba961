"""Settings from a YAML file."""

from collections.abc import Collection
from pathlib import Path

import yaml

from contra_cli.errors import InputError
from contra_cli.inputs import limits
from contra_cli.inputs.text import read_blocks
from contra_cli.wording import did_you_mean, shown

_NULL = "tag:yaml.org,2002:null"
_PLAIN_TAGS = {
    f"tag:yaml.org,2002:{name}" for name in ("null", "str", "int", "float", "bool", "timestamp", "value")
}


def read_config(path: str | Path, known: Collection[str]) -> dict[str, object]:
    """Map snake_case keys to the text typed, a list of such text, or None.

    The safe loader stops at the node tree, so YAML never turns `007` into 7 or `NO` into False.
    """
    root = _compose(path)
    if root is None:
        return {}
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path} holds no settings; write one `option: value` a line, such as `fdr: 0.05`.")
    settings: dict[str, object] = {}
    for key_node, value in root.value:
        place = f"{path} line {key_node.start_mark.line + 1}"
        typed = _scalar(key_node, place) or ""
        key = typed.strip().lstrip("-").replace("-", "_").lower()
        if key not in known:
            hint = did_you_mean(key.replace("_", "-"), (name.replace("_", "-") for name in known), 0)
            raise InputError(f"{place}: {shown(typed)} is no option; {hint}")
        if key in settings:
            raise InputError(f"{place}: {shown(typed)} is set twice; keep one.")
        if isinstance(value, yaml.SequenceNode):
            settings[key] = [text for item in value.value if (text := _scalar(item, place)) is not None]
        else:
            settings[key] = _scalar(value, place)
    return settings


def _scalar(node: yaml.Node, place: str) -> str | None:
    if not isinstance(node, yaml.ScalarNode) or node.tag not in _PLAIN_TAGS:
        raise InputError(f"{place} is nested or tagged; give each option a plain value or a flat list.")
    return None if node.tag == _NULL else node.value.rstrip("\n")


def _compose(path: str | Path) -> yaml.Node | None:
    text = ""
    for _, block in read_blocks(path, limits.YAML_SIZE):
        text += block + "\n"
        limits.YAML_SIZE.check(len(text), path)
    try:
        _check_structure(text, path)
        return yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{path} line {line} is not valid YAML ({error.problem}); write one `option: value` a line, "
            "indent with spaces, and put odd values in single quotes."
        ) from None
    except yaml.YAMLError:
        raise InputError(f"{path} has a control character, which YAML forbids; remove it.") from None


def _check_structure(text: str, path: str | Path) -> None:
    aliases = depth = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        aliases += isinstance(event, yaml.AliasEvent)
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        limits.YAML_ALIASES.check(aliases, path)
        limits.YAML_DEPTH.check(depth, path)

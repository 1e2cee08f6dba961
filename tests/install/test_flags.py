"""Click's releases differ in how they read flags, so each is tried on the oldest that we allow too."""

from dataclasses import fields

import pytest

from contra_cli.cli.main import main
from contra_cli.config import Settings, flag_of

FLAGS = [setting for setting in fields(Settings) if setting.metadata["kind"] is bool]


@pytest.mark.parametrize("setting", FLAGS, ids=lambda setting: setting.name)
def test_a_flag_changes_its_setting(setting, tmp_path):
    flag, changed = flag_of(setting), not setting.default
    config = tmp_path / "run.yaml"
    config.write_text(f"{setting.name}: {changed}\n")
    command = next(
        command
        for command in main.commands.values()
        if setting.name in {option.name for option in command.params}
    )

    def parsed(*words):
        return command.make_context(command.name, list(words)).params[setting.name]

    assert parsed() is setting.default
    assert parsed(flag if changed else f"--no-{flag[2:]}") is changed
    assert parsed("--config", str(config)) is changed

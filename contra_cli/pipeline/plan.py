"""A run's settings, recorded so that jobs elsewhere, and later releases, can carry it out."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from contra_cli.config import Settings
from contra_cli.errors import InputError
from contra_cli.genotypes.fileset import file_fingerprint
from contra_cli.pipeline.encoding import fingerprint
from contra_cli.pipeline.loading import Inputs, load_analysis
from contra_cli.pipeline.stages import STAGES
from contra_cli.pipeline.store import FORMAT, RunDirectory
from contra_cli.pipeline.study import Study


@dataclass(frozen=True)
class Plan:
    """The fields of plan.json."""

    settings: dict[str, Any]
    inputs: list[str]  # a fingerprint of each file
    evidence: dict[str, str]  # each trait's folder
    format: int = FORMAT

    @classmethod
    def of(cls, study: Study) -> "Plan":
        inputs = study.inputs
        names = [trait.name for trait in inputs.traits]
        evidence = dict(zip(names, study.keys(STAGES[-1]), strict=True))
        return cls(inputs.settings.portable(), _fingerprints(inputs), evidence)

    @property
    def id(self) -> str:
        # Naming the directory that it lies in does not make it another plan.
        return fingerprint(self.settings | {"work_dir": None}, self.inputs, self.evidence)

    def load_inputs(self, directory: Path, **own_settings: Any) -> Inputs:
        settings: dict[str, Any] = self.settings | own_settings | {"work_dir": directory}
        inputs = load_analysis(Settings(**settings))
        if _fingerprints(inputs) != self.inputs:
            raise InputError(f"The inputs have changed since {directory} was planned; plan it again.")
        return inputs


def _fingerprints(inputs: Inputs) -> list[str]:
    return [
        *inputs.fileset.fingerprint(),
        *(file_fingerprint(Path(path)) for path in inputs.settings.input_files),
    ]


def save_plan(directory: RunDirectory, plan: Plan) -> None:
    directory.save_plan(asdict(plan))


def planned_settings(directory: RunDirectory) -> dict[str, Any]:
    """In today's form, from a plan of any format."""
    return Settings(**directory.load_plan()["settings"]).portable()


def stored_plan_id(directory: RunDirectory) -> str | None:
    """None for a plan of format 1."""
    stored = directory.load_plan()
    return Plan(**stored).id if "format" in stored else None


def load_plan(directory: RunDirectory) -> Plan:
    """A plan of format 1 has the same settings, but keys of results that this release cannot use."""
    stored = directory.load_plan()
    if "format" in stored:
        return Plan(**stored)
    settings = Settings(**stored["settings"])
    plan = Plan.of(Study(load_analysis(settings), directory))
    directory.create()
    save_plan(directory, plan)
    return plan

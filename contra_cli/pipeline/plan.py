"""A run's settings, recorded so that jobs elsewhere, and later releases, can carry it out."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from contra_cli.config import SPLITS_ALONE, Settings
from contra_cli.errors import InputError
from contra_cli.genotypes.fileset import file_fingerprint
from contra_cli.pipeline.encoding import fingerprint
from contra_cli.pipeline.loaded import Inputs
from contra_cli.pipeline.loading import load_analysis
from contra_cli.pipeline.stages import EVIDENCE
from contra_cli.pipeline.store import RunDirectory
from contra_cli.pipeline.study import Study


@dataclass(frozen=True)
class Plan:
    """The fields of plan.json."""

    settings: dict[str, Any]
    inputs: list[str]  # a fingerprint of each file; none in a plan of format 1
    evidence: dict[str, str]  # each trait's folder
    id: str  # of the settings and inputs that the evidence is for

    @classmethod
    def of(cls, study: Study) -> Plan:
        settings = study.inputs.settings.portable()
        inputs = _fingerprints(study.inputs)
        names = [trait.name for trait in study.inputs.traits]
        return cls(
            settings, inputs, dict(zip(names, study.keys(EVIDENCE), strict=True)), _identify(settings, inputs)
        )

    def changed_settings(self, other: Plan) -> list[str]:
        """Naming the directory that it lies in does not make it another plan."""
        ours, theirs = (Settings(**plan.settings).portable() for plan in (self, other))
        if ours.get("splits") == SPLITS_ALONE:  # Plans of 0.4.0 and before state this default.
            theirs.setdefault("splits", SPLITS_ALONE)
        return sorted(
            name for name in (ours | theirs).keys() - {"work_dir"} if ours.get(name) != theirs.get(name)
        )

    def load_inputs(self, directory: Path, **own_settings: Any) -> Inputs:
        settings: dict[str, Any] = self.settings | own_settings | {"work_dir": directory}
        inputs = load_analysis(Settings(**settings))
        if self.inputs and _fingerprints(inputs) != self.inputs:
            raise InputError(f"The inputs have changed since {directory} was planned; plan it again.")
        return inputs

    def study(self, inputs: Inputs, directory: RunDirectory) -> Study:
        """With the plan's splits, and the evidence that it already has, whichever release made it."""
        inputs = replace(inputs, settings=replace(inputs.settings, splits=self.settings.get("splits")))
        is_unedited = self.id == _identify(self.settings, self.inputs)
        stored = {name: key for name, key in self.evidence.items() if is_unedited and directory.has(key, 0)}
        return Study(inputs, directory, stored)

    def continued_by(self, study: Study) -> Plan:
        """With the folders in which this release will leave the evidence that is still to come."""
        current = Plan.of(study)
        return replace(current, settings=self.settings, id=_identify(self.settings, current.inputs))


def _identify(settings: dict[str, Any], inputs: list[str]) -> str:
    return fingerprint(settings | {"work_dir": None}, inputs)


def _fingerprints(inputs: Inputs) -> list[str]:
    tables = [file_fingerprint(Path(path)) for path in inputs.settings.input_files]
    return [*inputs.fileset.fingerprint(), *tables]


def save_plan(directory: RunDirectory, plan: Plan) -> None:
    directory.save_plan(asdict(plan))


def load_plan(directory: RunDirectory) -> Plan:
    """Of format 1, only the settings are of use: its keys name results of another layout."""
    stored = directory.load_plan()
    try:
        plan = Plan(stored["settings"], [], {}, id="") if "keys" in stored else Plan(**stored)
        Settings(**plan.settings)
    except KeyError, TypeError:
        raise directory.damaged_plan() from None
    return plan

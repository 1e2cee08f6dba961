"""The YAML file that describes an exported scan."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import yaml

_NOT_REPORTED = "NR"
_COLUMN_NOTES = (
    "Below 1e-300, p-values are computed from beta / standard_error. "
    "Below 1e-305, p_value is an upper bound that keeps the variants' order; use neg_log_10_p_value. "
    "n counts a variant's calls. other_allele is the input's REF, unchecked against the assembly."
)


@dataclass(frozen=True)
class Declared:
    """What the standard asks for, and no run knows."""

    assembly: str | None
    ancestry: Sequence[str]
    technology: Sequence[str]


def write_metadata(
    path: Path, data: Path, version: str, trait: dict[str, Any], declared: Declared, notes: Sequence[str]
) -> None:
    """`trait` is from the summary of a run by this `version`."""
    with data.open("rb") as file:
        md5 = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
    samples = {
        "sample_ancestry_category": list(declared.ancestry) or [_NOT_REPORTED],
        "sample_size": trait["samples"],
        "case_control_study": trait["binary"],
    }
    if trait["binary"]:
        samples |= {"case_count": trait["cases"], "control_count": trait["samples"] - trait["cases"]}
    fields = {
        "date_metadata_last_modified": date.today(),
        "trait_description": [trait["name"]],
        "genome_assembly": declared.assembly or _NOT_REPORTED,
        "coordinate_system": "1-based",
        "genotyping_technology": list(declared.technology) or [_NOT_REPORTED],
        "samples": [samples],
        "data_file_name": data.name,
        "file_type": "GWAS-SSF v1.1",
        "data_file_md5sum": md5,
        "analysis_software": f"contra-gwas {version}",
        # A text covariate is listed once, without its levels.
        "adjusted_covariates": list(dict.fromkeys(name.partition("=")[0] for name in trait["covariates"])),
        "is_harmonised": False,
        "is_sorted": True,
        "author_notes": " ".join([_describe_model(trait), _COLUMN_NOTES, *notes]),
    }
    path.write_text(yaml.safe_dump(fields, sort_keys=False, allow_unicode=True), encoding="utf-8")


def _describe_model(trait: dict[str, Any]) -> str:
    if trait["binary"]:
        model = (
            "Logistic score test of each variant, with a saddlepoint p-value and a full fit where its "
            "approximations are poor; beta is a log odds ratio."
        )
    else:
        model = "Linear regression on each variant, with a t test; beta is in the trait's units."
    if "kin_share" not in trait:  # It came with the mixed model, in 0.3.0.
        return f"{model} The model has no random effect, and does not allow for relatives."
    return (
        f"{model} A random effect allows for any relatives, "
        "and standard errors are widened if the markers show structure that it misses."
    )

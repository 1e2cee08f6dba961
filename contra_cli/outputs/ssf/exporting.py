"""From the files of a finished run to its exported scans."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from contra_cli.outputs.atomic import check_outputs, staged_files
from contra_cli.outputs.names import export_files
from contra_cli.outputs.saved import SavedRun
from contra_cli.outputs.ssf.layout import MISSING, misfits, rows_as_typed, standard_chromosomes, standard_rows
from contra_cli.outputs.ssf.metadata import Declared, write_metadata
from contra_cli.outputs.ssf.small_p import count_stuck, minus_log10_p
from contra_cli.outputs.tsv import write_tsv
from contra_cli.status import ARTEFACTS
from contra_cli.wording import counted

log = logging.getLogger(__name__)

_NUMBERS = ["POS", "A1_FREQ", "OBS_CT", "BETA", "SE", "P_MARGINAL"]


def export_scans(prefix: str, names: Sequence[str], declared: Declared) -> None:
    """Export the named traits, or else all."""
    run = SavedRun(prefix)
    run.require_traits(names)
    traits = list(dict.fromkeys(names or run.traits))
    check_outputs([path for name in traits for path in export_files(run.stem(name))], [])
    with staged_files() as stage:
        messages = [message for name in traits for message in _export_trait(run, name, declared, stage)]
    for level, text in messages:  # Only now is it true that the files were written.
        log.log(level, "%s", text)
    if not declared.assembly:
        log.info("The metadata has no genome assembly; give --assembly before you share the files.")


def _read_scan(run: SavedRun, name: str) -> tuple[pd.DataFrame, int]:
    """The tested variants that are not suspected artefacts, and the count of those that are."""
    snps = run.table(name, "snps", ["CHROM", "ID", "REF", "A1", "STATUS", *_NUMBERS])
    snps["NUMBER"] = standard_chromosomes(snps, run.summary)
    is_suspect = snps.pop("STATUS").isin(ARTEFACTS)
    scan = snps[snps[_NUMBERS].notna().all(axis=1) & ~is_suspect]
    trait = run.traits[name]
    freedom = None if trait["binary"] else trait["samples"] - len(trait["covariates"]) - 2
    z = (scan["BETA"] / scan["SE"]).fillna(0).to_numpy()
    heights = minus_log10_p(scan["P_MARGINAL"].to_numpy(), z, freedom)
    return scan.assign(Z=z, HEIGHT=heights), int(is_suspect.sum())


def _export_trait(
    run: SavedRun, name: str, declared: Declared, stage: Callable[[Path], Path]
) -> list[tuple[int, str]]:
    """Return what to tell the user, at its logging level."""
    files = export_files(run.stem(name))
    scan, suspects = _read_scan(run, name)
    reasons = misfits(scan)
    fits = ~np.any(list(reasons.values()), axis=0)
    notes = [f"Left out {counted(suspects, 'variant')} with suspected calling errors."] if suspects else []
    warnings = []
    if not fits.all():
        write_tsv(rows_as_typed(scan[~fits]), stage(files.rest), MISSING)
        counts = ", ".join(f"{mask.sum():,} {reason}" for reason, mask in reasons.items() if mask.any())
        warnings.append(f"{files.rest.name} has the variants that GWAS-SSF does not allow: {counts}.")
    if stuck := count_stuck(scan["P_MARGINAL"].to_numpy(), scan["HEIGHT"].to_numpy()):
        warnings.append(
            f"For {counted(stuck, 'variant')} the run kept only that p is about 1e-300 or less, so they tie."
        )
    write_tsv(standard_rows(scan[fits]), stage(files.data), MISSING)
    version, trait = run.summary["version"], run.traits[name]
    write_metadata(stage(files.metadata), stage(files.data), version, trait, declared, notes + warnings)
    wrote = f"Wrote {counted(int(fits.sum()), 'variant')} to {files.data}, with its metadata."
    return [
        (logging.INFO, " ".join([wrote, *notes])),
        *((logging.WARNING, f"{name}: {text}") for text in warnings),
    ]

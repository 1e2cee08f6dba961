"""M draws give no p-value below 1 / (M + 1), which may be too large for a lone selection."""

import logging
import math

from contra_cli.config import Settings
from contra_cli.inference.fdr import dependence_penalty
from contra_cli.inference.methods import METHODS
from contra_cli.inference.randomization import REWEIGHTED_DRAWS

log = logging.getLogger(__name__)


def warn_if_out_of_reach(settings: Settings, *, n_hypotheses: int, n_tests: int) -> None:
    """`n_tests` is how many of the hypotheses share the error budget."""
    fdr = settings.fdr
    draws = settings.resamples or (REWEIGHTED_DRAWS if METHODS[settings.method].reweighted else None)
    needed = n_tests * dependence_penalty(n_hypotheses, settings.correction) / fdr
    if draws and draws + 1 < needed:
        log.warning(
            f"With {draws} draws and about {n_tests} tests, --fdr {fdr:g} selects either nothing or at least "
            f"{math.ceil(needed / (draws + 1))}. For a single one to be reachable, use --resamples "
            f"{math.ceil(needed)}, or leave the option out."
        )

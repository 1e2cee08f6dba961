"""`contra-gwas table`: from a file of features to a file of results."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from contra_cli.config import Settings
from contra_cli.errors import InputError
from contra_cli.inputs.features import read_features
from contra_cli.outputs.atomic import check_outputs, staged_files
from contra_cli.outputs.names import output_path
from contra_cli.outputs.tsv import write_tsv
from contra_cli.tabular.dataset import Features, Response
from contra_cli.tabular.feature_selection import select_features

log = logging.getLogger(__name__)


def select_from_file(
    settings: Settings,
    *,
    data: str,
    target: str,
    group: str | None,
    ignore: Sequence[str],
    categorical: Sequence[str],
    response_model: str,
    conditional: str,
) -> None:
    path = output_path(settings.out, "features.tsv")
    check_outputs([path], [data])
    table = read_features(data, target, ignore=ignore, categorical=categorical, group=group)
    try:
        response = Response.of(table.target, table.target_is_nominal)
        kind = f"has {response.n_classes} classes" if response.n_classes else "is quantitative"
        log.info("%d samples and %d features; %s %s.", *table.values.shape, target, kind)
        features = Features(table.values, table.nominal, group_labels=table.groups)
        found = select_features(
            features,
            response,
            settings,
            response_model=response_model,
            conditional=conditional,
            names=table.names,
        )
    except InputError as error:
        raise InputError(f"{data}: {error}") from None
    selected = (found.q <= settings.fdr).astype(np.int8)
    with staged_files() as stage:
        results = {"FEATURE": table.names, "P": found.p, "Q": found.q, "SELECTED": selected}
        write_tsv(pd.DataFrame(results), stage(path))
    log.info("Selected %d at an FDR of %g. Wrote %s.", selected.sum(), settings.fdr, path)

"""The readers of tables, taking one path or several."""

from contra_cli.inputs import covariates, phenotypes


def _as_list(paths):
    return [paths] if isinstance(paths, str) else paths or []


def read_traits(paths, names, samples, **coding):
    return phenotypes.read_traits(_as_list(paths), names, samples, phenotypes.Coding(**coding))


def read_covariates(paths, names, samples):
    return covariates.read_covariates(_as_list(paths), names, samples)

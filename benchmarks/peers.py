"""Peers of the paper's recipe, on a fileset and one thread: `peers.py d0crt PREFIX` or `knockpy PREFIX`."""

import sys

import numpy as np
from sklearn.linear_model import Lasso
from threadpoolctl import threadpool_limits

from contra_cli.genotypes.calls import DOSAGE
from contra_cli.genotypes.sources import GenotypeFiles


def d0crt(x, y, alpha):
    """It tests only the 2% of features that a lasso ranks first, a fifth of its default."""
    from hidimstat import D0CRT

    lasso = {"fit_intercept": False, "tol": 1e-3}
    test = D0CRT(
        Lasso(alpha, **lasso),
        lasso_screening=Lasso(alpha / 2, **lasso),
        model_distillation_x=Lasso(alpha, **lasso),
        screening_threshold=2,
        centered=False,
    )
    test.fit_importance(x, y)
    return test.pvalues_ < 1e-4


def knockpy(x, y, alpha):
    """Equicorrelated Gaussian knockoffs need no optimisation, and one lasso no cross-validation."""
    from knockpy import knockoffs
    from knockpy.knockoff_stats import data_dependent_threshhold

    sigma = x.T @ x / len(x)
    copies = knockoffs.GaussianSampler(x, Sigma=sigma, method="equicorrelated").sample_knockoffs()
    sizes = np.abs(Lasso(alpha / 2, fit_intercept=False, tol=1e-3).fit(np.c_[x, copies], y).coef_)
    statistics = sizes[: x.shape[1]] - sizes[x.shape[1] :]
    return statistics >= data_dependent_threshhold(statistics, 0.1)


def main():
    peer, prefix = sys.argv[1:]
    fileset = GenotypeFiles.find(bfile=[prefix]).open()
    every = np.arange(len(fileset.variants))
    x, y = DOSAGE[fileset.as_stored(every).read(every).calls(every)].T, np.loadtxt(f"{prefix}.fam", usecols=5)
    x = x[:, x.std(axis=0) > 0]
    x, y = ((values - values.mean(axis=0)) / values.std(axis=0) for values in (x, y))
    with threadpool_limits(1):  # A fixed penalty spares both peers their cross-validation.
        print({"d0crt": d0crt, "knockpy": knockpy}[peer](x, y, 3 / np.sqrt(len(y))).sum(), "selected")


if __name__ == "__main__":
    main()

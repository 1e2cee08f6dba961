"""hidimstat's D0CRT on a fileset, on one thread, as a peer for the paper's recipe."""

import sys

import numpy as np
from hidimstat import D0CRT
from sklearn.linear_model import Lasso
from threadpoolctl import threadpool_limits

from contra_cli.genetics import packed
from contra_cli.inputs.fileset import open_fileset

fileset = open_fileset([sys.argv[1]], [])
x = packed.DOSAGE[packed.unpack(fileset.read(np.arange(len(fileset.variants))), len(fileset.samples))].T
y = np.loadtxt(f"{sys.argv[1]}.fam", usecols=5)
x = x[:, x.std(axis=0) > 0]
# Fixed penalties spare it cross-validation. Screening fewer features than its default would be faster still.
alpha = 3 / np.sqrt(len(y))
with threadpool_limits(1):
    test = D0CRT(
        Lasso(alpha * y.std()), lasso_screening=Lasso(alpha * y.std() / 2), model_distillation_x=Lasso(alpha)
    )
    test.fit_importance(x, y - y.mean())
print((test.pvalues_ < 1e-4).sum(), "features below 1e-4")

"""Small studies, each built to take the method down certain paths."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

CHROMOSOMES = np.array([1, 3, 4, 6])
RUN = 3  # variants in strong LD, which lie close together


@dataclass
class Study:
    calls: np.ndarray  # of ALT
    chromosomes: np.ndarray
    positions: np.ndarray
    founders: np.ndarray  # those whose parents the .fam leaves out
    households: np.ndarray  # the true families
    populations: np.ndarray
    covariates: np.ndarray | None = None
    trait: np.ndarray | None = None
    binary: bool = False

    def write(self, prefix):
        """Write the fileset, and return the options that name its trait and covariates."""
        n_variants, n_samples = self.calls.shape
        codes = np.array([3, 2, 0, 1], np.uint8)[np.nan_to_num(self.calls, nan=3).astype(int)]
        bits = np.stack([codes & 1, codes >> 1], axis=2).reshape(n_variants, -1)
        rows = np.packbits(bits, axis=1, bitorder="little")
        prefix.with_suffix(".bed").write_bytes(b"\x6c\x1b\x01" + rows.tobytes())
        names = [f"snp{k}" for k in range(n_variants)]
        bim = {"CHROM": self.chromosomes, "ID": names, "CM": 0, "POS": self.positions, "ALT": "A", "REF": "C"}
        ids = {"FID": "all", "IID": [f"person{k}" for k in range(n_samples)]}
        parents = {name: np.where(self.founders, "0", name) for name in ("father", "mother")}
        tables = {
            "bim": bim,
            "fam": ids | parents | {"SEX": 0, "Y": -9},
            "pheno": ids | {"TRAIT": self.trait + 1 if self.binary else self.trait},
            "covar": ids | {f"C{k}": column for k, column in enumerate(self.covariates.T)},
        }
        for suffix, columns in tables.items():
            header = suffix in ("pheno", "covar")
            path = prefix.with_suffix(f".{suffix}")
            pd.DataFrame(columns).to_csv(path, sep="\t", header=header, index=False, na_rep="NA")
        return {"pheno": str(prefix.with_suffix(".pheno")), "covar": str(prefix.with_suffix(".covar"))}


def haplotypes(rng, populations, n_runs, drift):
    """(variants, 2, samples): a Gaussian chain, cut at thresholds that differ between populations."""
    thresholds = rng.uniform(-0.8, 0.8, (n_runs, 1)) + drift * rng.normal(
        size=(n_runs, populations.max() + 1)
    )
    chain = rng.normal(size=(2, len(populations)))
    alleles = []
    for run in range(n_runs):
        for link in [rng.choice([0, 0, 0.5, 0.9]), *rng.choice([0.9, 0.95, 0.995], RUN - 1)]:
            chain = link * chain + np.sqrt(1 - link**2) * rng.normal(size=chain.shape)
            alleles.append(chain > thresholds[run, populations])
    return np.array(alleles)


def gamete(rng, parent):
    strand = np.cumsum(rng.random(len(parent)) < 0.03) % 2
    return parent[np.arange(len(parent)), strand ^ rng.integers(2)]


def people(rng, households, n_runs, n_populations=1, drift=0.0):
    """`households` maps a size to a count. A household's first two people are the others' parents."""
    sizes = np.repeat(list(households), list(households.values()))
    household = np.repeat(np.arange(len(sizes)), sizes)
    father = np.searchsorted(household, household)
    founders = np.arange(len(household)) - father < 2
    populations = household % n_populations
    alleles = haplotypes(rng, populations, n_runs, drift)
    for child in np.flatnonzero(~founders):
        for side in range(2):
            alleles[:, side, child] = gamete(rng, alleles[:, :, father[child] + side])
    calls = alleles.sum(axis=1).astype(float)
    gaps = rng.integers(2_000, 20_000, (n_runs, RUN))
    gaps[:, 0] += rng.integers(0, 500_000, n_runs)
    positions = np.cumsum(gaps.reshape(len(CHROMOSOMES), -1), axis=1).ravel()
    chromosomes = np.repeat(CHROMOSOMES, len(calls) // len(CHROMOSOMES))
    return Study(calls, chromosomes, positions, founders, household, populations)


def standardised(values):
    return (values - values.mean()) / values.std()


def liability(rng, study, effects, shared):
    """Additive effects by variant, and noise of which a household has a share in common."""
    genetic = sum(size * standardised(study.calls[variant]) for variant, size in effects.items())
    common = rng.normal(size=study.households.max() + 1)[study.households]
    return genetic + np.sqrt(shared) * common + np.sqrt(1 - shared) * rng.normal(size=len(common))


def blank(rng, values, share):
    values[rng.random(values.shape) < share] = np.nan


def add_mhc(rng, study):
    """An old haplotype that runs through chromosome 6 from 25 to 35 Mb. Returns its dosage."""
    region = (study.chromosomes == 6) & (study.positions >= 25e6) & (study.positions <= 35e6)
    haplotype = (rng.random((2, study.calls.shape[1])) < 0.3).sum(axis=0)
    copied = rng.random(study.calls[region].shape) < 0.6
    study.calls[region] = np.where(copied, haplotype, study.calls[region])
    return haplotype


def spoil_calls(rng, calls, cases):
    """One variant for each guard, and one variant or sample for each filter of QC."""

    def some(share):
        return rng.random(len(cases)) < share

    calls[250, cases & some(0.25)] = 2
    calls[550, cases & some(0.12)] = np.nan
    calls[850, (calls[850] == 1) & some(0.6)] = 0
    calls[1150, cases & some(0.25) & (calls[1150] < 2)] += 1
    calls[1200, cases & some(0.25) & (calls[1200] > 0)] -= 1
    calls[10] = 0
    calls[20] = some(0.005)
    calls[30, some(0.2)] = np.nan
    blank(rng, calls[:, 5], 0.2)


def case_control(seed):
    """Three populations, small families, an MHC, calling errors, and a signal with no LD to confirm it."""
    rng = np.random.default_rng(seed)
    study = people(rng, {1: 700, 4: 125}, n_runs=600, n_populations=3, drift=0.27)
    n = len(study.households)
    study.calls[1000] = (rng.random((2, n)) < 0.4).sum(axis=0)
    age = rng.normal(50, 10, n).round(1)
    risk = liability(rng, study, {100: 0.4, 400: 0.3, 700: 0.25, 1000: 0.25, 1300: 0.2}, shared=0.6)
    risk += 0.1 * standardised(add_mhc(rng, study)) + 0.3 * standardised(age) + 0.2 * study.populations
    cases = risk > np.quantile(risk, 0.6)
    spoil_calls(rng, study.calls, cases)
    study.trait = 1.0 * cases
    study.binary = True
    study.covariates = np.c_[age, rng.integers(2, size=n)]
    blank(rng, study.calls, 0.01)
    blank(rng, study.trait, 0.03)
    blank(rng, study.covariates, 0.01)
    return study


def quantitative(seed):
    """More people than LD is measured on, a skewed trait, a recessive locus and two signals in a block."""
    rng = np.random.default_rng(seed)
    study = people(rng, {1: 2150}, n_runs=400, n_populations=2, drift=0.2)
    calls = study.calls
    calls[301] = np.where(rng.random(calls.shape[1]) < 0.7, calls[300], rng.permutation(calls[300]))
    value = liability(rng, study, {100: 0.15, 300: 0.25, 301: 0.2, 700: 0.1, 1000: 0.1}, shared=0)
    value += 0.25 * standardised(calls[500] == 2) + 0.3 * study.populations
    study.trait = np.exp(value / 2).round(2)
    study.covariates = np.c_[study.populations, calls[900]]
    blank(rng, calls[:900], 0.01)
    blank(rng, study.trait, 0.03)
    return study


def pedigree(seed):
    """Sibships too large to be kept whole, whose members share much of the trait."""
    rng = np.random.default_rng(seed)
    study = people(rng, {1: 150, 6: 40, 14: 15, 25: 8}, n_runs=600)
    study.trait = liability(rng, study, {100: 0.4, 400: 0.3, 700: 0.3, 1000: 0.25}, shared=0.4).round(4)
    study.covariates = rng.normal(size=(len(study.trait), 1)).round(4)
    blank(rng, study.calls, 0.01)
    return study


def ascertained(seed):
    """Cases are oversampled, so a recessive risk allele with no LD is in equilibrium only in controls."""
    rng = np.random.default_rng(seed)
    study = people(rng, {1: 800}, n_runs=400)
    n = len(study.households)
    cases = liability(rng, study, {100: 0.4, 700: 0.4, 1000: 0.3}, shared=0) > 0
    study.calls[500] = (rng.random((2, n)) < 0.25).sum(axis=0)
    study.calls[500, cases & (rng.random(n) < 0.4)] = 2
    study.trait = 1.0 * cases
    study.binary = True
    study.covariates = rng.normal(size=(n, 1)).round(4)
    blank(rng, study.calls, 0.01)
    return study


def villages(seed):
    """Many small populations that share some of the trait, and that no covariate stands for."""
    rng = np.random.default_rng(seed)
    study = people(rng, {1: 900}, n_runs=600, n_populations=60, drift=0.2)
    value = liability(rng, study, {100: 0.4, 400: 0.3, 700: 0.3, 1000: 0.3}, shared=0)
    study.trait = (value + 0.7 * rng.normal(size=60)[study.populations]).round(4)
    study.covariates = rng.normal(size=(len(value), 1)).round(4)
    return study

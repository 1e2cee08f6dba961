from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special
from studies import Files, centred, finished_study, needs_plink, plink, read_tsv, succeed, table_bytes

from contra_cli.genotypes import view
from contra_cli.gwas.cohort import kinship
from contra_cli.pipeline import stages
from contra_cli.simulation.cohort import CohortDesign, simulate_cohort
from contra_cli.simulation.traits import TraitDesign

pytestmark = needs_plink


@pytest.fixture(scope="module")
def awkward(small, tmp_path_factory):
    """With non-founders, copies, a monomorphic and an uncalled variant, chromosome 0, X, Y and MT."""
    files = Files(small).take(samples=slice(700))
    files.fam["PAT"] = np.where(files.fam.index < 100, "someone", "0")
    files.dosages[[5, 6]], files.dosages[20], files.dosages[30] = files.dosages[4], 0, np.nan
    files.bim.loc[:2, "CHROM"] = "0"
    for name, start in (("X", 1800), ("Y", 2200), ("MT", 2300)):
        files.bim.loc[start:, "CHROM"] = name
    haploid = (
        np.outer(files.bim["CHROM"] == "X", files.fam["SEX"] == 1)
        | files.bim["CHROM"].isin(["Y", "MT"]).to_numpy()[:, None]
    )
    files.dosages[haploid & (files.dosages == 1)] = 2
    return files.write(tmp_path_factory.mktemp("awkward") / "study")


@pytest.mark.parametrize(
    ("window", "step", "r2", "filters"),
    [
        ("500kb", 1, 0.2, []),
        ("30kb", 1, 0.5, []),
        ("50", 5, 0.2, []),
        ("200", 200, 0.1, []),
        ("10", 1, 0.8, ["--chr", "1-3", "--maf", 0.05, "--geno", 0.025, "--hwe", 0.01, "--mind", 0.025]),
    ],
)
@pytest.mark.parametrize("chunk", [4096, 64])
def test_prune_gives_plinks_lists(awkward, tmp_path, monkeypatch, window, step, r2, filters, chunk):
    monkeypatch.setattr(view, "chunk_rows", lambda _: chunk)
    source = awkward
    if not filters:  # On X and Y, PLINK 2.00a3.5's lists change if the file merely contains non-founders.
        plink("--bfile", awkward, "--keep-founders", "--make-bed", "--out", source := tmp_path / "founders")
    plink("--bfile", source, *filters, "--indep-pairwise", window, step, r2, "--out", tmp_path / "plink")
    succeed(
        "prune",
        "--bfile",
        awkward,
        *filters,
        "--window",
        window,
        "--step",
        step,
        "--r2",
        r2,
        "--out",
        tmp_path / "ours",
    )
    for suffix in ("prune.in", "prune.out"):
        assert (tmp_path / f"ours.{suffix}").read_text().split() == (
            tmp_path / f"plink.{suffix}"
        ).read_text().split()


@pytest.mark.parametrize("threshold", [0.5, 0.05, 1e-4])
def test_hwe_on_x_y_and_mt_is_plinks(awkward, tmp_path, threshold):
    files = Files(awkward).take(slice(1700, None))
    files.fam["PAT"] = "0"
    files.fam.loc[:19, "SEX"] = 0
    files.dosages[100:500:9, files.fam["SEX"] == 1] = 0  # Only the males show these.
    files.dosages[101:500:9, 30:40] = 1
    common = ["--bfile", files.write(tmp_path / "s"), "--hwe", threshold]
    plink(*common, "--write-snplist", "--out", tmp_path / "plink")
    succeed("prune", *common, "--out", tmp_path / "ours")
    ours = [name for kind in ("in", "out") for name in (tmp_path / f"ours.prune.{kind}").read_text().split()]
    assert set(ours) == set((tmp_path / "plink.snplist").read_text().split()) != set(files.bim["ID"])


def test_missing_calls_on_y_count_for_males_only(awkward, tmp_path):
    files = Files(awkward).take(slice(1700, None))
    files.fam["PAT"] = "0"
    files.dosages[np.outer(files.bim["CHROM"] == "Y", files.fam["SEX"] == 2)] = np.nan
    common = ["--bfile", files.write(tmp_path / "s"), "--mind", 0.025, "--geno", 0.025]
    plink(*common, "--write-snplist", "--make-just-fam", "--out", tmp_path / "plink")
    succeed("prune", *common, "--make-bed", "--out", tmp_path / "ours")
    ours = [name for kind in ("in", "out") for name in (tmp_path / f"ours.prune.{kind}").read_text().split()]
    assert set(ours) == set((tmp_path / "plink.snplist").read_text().split())
    assert (tmp_path / "ours.fam").read_text() == (tmp_path / "plink.fam").read_text()


def test_a_haploid_genome_is_pruned_as_plink_does(small, tmp_path):
    plink("--bfile", small, "--chr-set", -4, "--make-pgen", "--out", tmp_path / "s")
    (tmp_path / "s.pvar").write_text(
        (tmp_path / "s.pvar").read_text().replace("Ct=4", "Ct=24").replace("\n4\t", "\n24\t")
    )
    common = ["--pfile", tmp_path / "s", "--hwe", 0.5]
    plink(*common, "--indep-pairwise", "500kb", 0.2, "--out", tmp_path / "plink")
    succeed("prune", *common, "--out", tmp_path / "ours")
    assert (tmp_path / "ours.prune.in").read_text().split() == (
        tmp_path / "plink.prune.in"
    ).read_text().split()


@pytest.mark.parametrize("option", ["--bpfile", "--pfile"])
def test_a_pgen_with_a_bim_and_fam(small, reference_tables, tmp_path, option):
    plink("--bfile", small, "--make-bpgen", "--out", tmp_path / "s")
    succeed("run", option, tmp_path / "s", "--out", tmp_path / "o")
    assert table_bytes(tmp_path / "o") == reference_tables


def test_make_bed_takes_the_first_numeric_trait(small, tmp_path):
    files = Files(small)
    traits = files.write_columns(tmp_path / "y", SITE="York", Y=np.where(files.fam.index % 5, 1.25, np.nan))
    plink("--bfile", small, "--no-psam-pheno", "--pheno", traits, "--make-pgen", "--out", tmp_path / "s")
    succeed("prune", "--pfile", tmp_path / "s", "--make-bed", "--out", tmp_path / "ours")
    plink("--pfile", tmp_path / "s", "--make-bed", "--out", tmp_path / "plink")
    assert (tmp_path / "ours.fam").read_bytes() == (tmp_path / "plink.fam").read_bytes()


def test_make_bed_writes_what_plink_would(small, tmp_path):
    Files(small).fam.iloc[::3, :2].to_csv(tmp_path / "drop", sep=" ", header=False, index=False)
    common = ["--bfile", small, "--remove", tmp_path / "drop", "--make-bed"]
    succeed("prune", *common, "--out", tmp_path / "ours")
    plink(*common, "--extract", tmp_path / "ours.prune.in", "--out", tmp_path / "plink")
    for suffix in ("bed", "bim", "fam"):
        assert (tmp_path / f"ours.{suffix}").read_bytes() == (tmp_path / f"plink.{suffix}").read_bytes()


def test_pcs_match_exact_ones_and_plink_reads_them(small, tmp_path):
    succeed("pca", "--bfile", small, "--out", tmp_path / "ours")
    files, ours = Files(small), read_tsv(tmp_path / "ours.eigenvec")
    dosages = files.dosages[files.bim["ID"].isin((tmp_path / "ours.pca.in").read_text().split())]
    means = np.nanmean(dosages, axis=1, keepdims=True)
    vectors, sizes, _ = np.linalg.svd(
        (centred(dosages) / np.sqrt(means * (1 - means / 2))).T, full_matrices=False
    )
    plink(
        "--bfile",
        small,
        "--extract",
        tmp_path / "ours.pca.in",
        "--pca",
        2,
        "meanimpute",
        "--out",
        tmp_path / "plink",
    )
    theirs = read_tsv(tmp_path / "plink.eigenvec")
    assert list(ours.columns[:4]) == list(theirs.columns)
    for k in range(2):
        assert abs(ours[f"PC{k + 1}"] @ vectors[:, k]) > 0.999
        assert abs(ours[f"PC{k + 1}"] @ theirs[f"PC{k + 1}"]) > 0.999
    values = np.loadtxt(tmp_path / "ours.eigenval")
    np.testing.assert_allclose(values, sizes[:10] ** 2 / len(dosages), rtol=0.01)
    np.testing.assert_allclose(values[:2], np.loadtxt(tmp_path / "plink.eigenval"), rtol=0.01)
    plink(
        "--bfile",
        small,
        "--covar",
        tmp_path / "ours.eigenvec",
        "--glm",
        "--chr",
        4,
        "--out",
        tmp_path / "scan",
    )


def test_kinship_is_king_robust(tmp_path):
    prefix = tmp_path / "families"
    cohort = CohortDesign(samples=400, snps=6000, spacing=100_000, relatives=0.5, missing=0.03, fst=0.02)
    simulate_cohort(prefix, cohort, TraitDesign())
    study = finished_study(prefix, splits=1)
    ids = study.inputs.variants(study.get(stages.passed).rows[study.get(stages.kinship_markers).rows])["ID"]
    Path(f"{prefix}.markers").write_text("\n".join(ids))
    plink(
        "--bfile",
        prefix,
        "--extract",
        f"{prefix}.markers",
        "--make-king-table",
        "--king-table-filter",
        0.1,
        "--out",
        prefix,
    )
    table = pd.read_csv(f"{prefix}.kin0", sep="\t")
    first, second = (table[column].str.removeprefix("person").astype(int) - 1 for column in ("IID2", "IID1"))
    theirs = dict(zip(zip(first, second, strict=True), table["KINSHIP"], strict=True))
    found = study.get(stages.families).related
    ours = {tuple(pair): value for pair, value in zip(found.pairs.tolist(), found.kinship, strict=True)}
    assert set(theirs) == {(k, k + 100) for k in range(100)}
    assert {pair: ours[pair] for pair in theirs} == pytest.approx(theirs, abs=1e-5)
    assert len(ours) < 110 and min(ours.values()) > kinship.THIRD_DEGREE
    supplied = finished_study(prefix, splits=1, kinship=f"{prefix}.kin0").get(stages.families).related
    assert {tuple(sorted(pair)) for pair in supplied.pairs.tolist()} == set(theirs)


@pytest.mark.parametrize("binary", [True, False])
def test_scan_agrees_with_glm(small, tmp_path, binary):
    files, rng = Files(small), np.random.default_rng(0)
    files.dosages = np.where(np.isnan(files.dosages), 0, files.dosages)
    prefix, n = files.write(tmp_path / "study"), len(files.fam)
    age = rng.normal(50, 10, n) + 3 * files.fam["Y"]
    y = np.where(rng.random(n) < 0.1, np.nan, files.fam["Y"] + (0 if binary else rng.normal(0, 0.5, n)))
    common = ["--bfile", prefix, "--pheno", files.write_columns(tmp_path / "y", Y=y), "--maf", 0.05]
    succeed("pca", "--bfile", prefix, "--pcs", 2, "--out", tmp_path / "p")  # Or we would allow for structure.
    pcs = read_tsv(tmp_path / "p.eigenvec")[["PC1", "PC2"]] * 100
    common += ["--covar", files.write_columns(tmp_path / "c", AGE=age, SEX=files.fam["SEX"], **pcs)]
    succeed("run", *common, "--pcs", 0, "--splits", 1, "--out", tmp_path / "ours")
    plink(*common, "--glm", "hide-covar", "omit-ref", "--out", tmp_path / "plink")
    theirs = read_tsv(next(tmp_path.glob("plink.Y.glm*"))).set_index("ID")
    ours = read_tsv(tmp_path / "ours.Y.snps.tsv").set_index("ID").loc[theirs.index]
    assert (ours["OBS_CT"] == theirs["OBS_CT"]).all() and (ours["A1"] == theirs["A1"]).all()
    beta, se = (np.log(theirs["OR"]), theirs["LOG(OR)_SE"]) if binary else (theirs["BETA"], theirs["SE"])
    tolerance = 0.13 if binary else 1e-3  # A score test is not quite a Wald test.
    np.testing.assert_allclose(ours["BETA"], beta, rtol=tolerance, atol=1e-4)
    np.testing.assert_allclose(ours["SE"], se, rtol=tolerance)
    np.testing.assert_allclose(
        special.ndtri(ours["P_MARGINAL"] / 2), special.ndtri(theirs["P"] / 2), rtol=tolerance, atol=1e-3
    )
    strongest = theirs["P"].idxmin()
    assert ours.loc[strongest, "BETA"] == pytest.approx(beta[strongest], rel=2e-3)

"""Labels that the genotypes contradict: sex, chromosome numbers, kinship and positions."""

import json

import numpy as np
import pandas as pd
import pytest
from studies import Files, read_tsv, succeed, table_bytes

from contra_cli import run_gwas


def summary_of(out):
    return json.loads(out.with_name(f"{out.name}.summary.json").read_text())


@pytest.fixture
def with_x(small):
    """Males have one copy of chromosome 4, and the trait differs by sex."""
    files, rng = Files(small), np.random.default_rng(0)
    male = (files.fam["SEX"] == 1).to_numpy()
    # On so short a chromosome a female can be homozygous throughout, and pass for a male.
    files.dosages[1800::6] = rng.binomial(2, 0.5, (100, len(male)))
    lone = np.outer(files.bim["CHROM"] == "4", male) & (files.dosages == 1)
    files.dosages[lone] = 2 * rng.integers(2, size=lone.sum())
    files.fam["Y"] = 2 * male + rng.normal(size=len(male))
    return files


@pytest.mark.parametrize(
    ("name", "codes", "contradicted"),
    [
        ("X", (2, 2), "males"),
        ("X", (2, 1), "all"),
        ("23", (1, 0), "none"),
        ("Z", (2, 1), "none"),
        ("4", (0, 0), "none"),
    ],
)
def test_wrong_labels_give_the_result_of_right_ones(with_x, tmp_path, name, codes, contradicted):
    on_x, male = with_x.bim["CHROM"] == "4", with_x.fam["SEX"] == 1
    with_x.bim.loc[on_x, "CHROM"] = "X"
    right = run_gwas(with_x.write(tmp_path / "right"), splits=5)["PHENO1"].snps
    with_x.bim.loc[on_x, "CHROM"], with_x.fam["SEX"] = name, np.where(male, *codes)
    succeed("run", "--bfile", with_x.write(tmp_path / "s"), "--splits", 5, "--out", tmp_path / "o")
    found = read_tsv(tmp_path / "o.snps.tsv")
    for column in ("A1_FREQ", "P_MARGINAL"):
        np.testing.assert_allclose(found[column], right[column], rtol=1e-4)
    assert not found["SELECTED"].any()
    count = {"males": male.sum(), "all": len(male), "none": 0}[contradicted]
    for page in ("log", "report.html"):
        assert f"contradict the recorded sex of {count:,} samples" in (tmp_path / f"o.{page}").read_text()
    assert bool(summary_of(tmp_path / "o")["warnings"]) == bool(count)


def test_a_pseudoautosomal_region_left_on_x_is_tested_as_diploid(small, with_x, tmp_path):
    region = slice(1800, 1950)
    with_x.dosages[region] = diploid = Files(small).dosages[region]
    with_x.bim.loc[with_x.bim["CHROM"] == "4", "CHROM"] = "X"
    snps = (
        run_gwas(with_x.write(tmp_path / "s"), splits=2, maf=0)["PHENO1"].snps[region].dropna(subset="OBS_CT")
    )
    assert len(snps) > 140 and not (snps["STATUS"] == "geno").any()
    np.testing.assert_allclose(snps["A1_FREQ"], np.nanmean(diploid[snps.index - 1800], axis=1) / 2)


@pytest.mark.parametrize("inbred", [False, True])
@pytest.mark.parametrize("numbers", [("21", "22", "23", "24"), ("22", "23", "25", "26")])
def test_numbers_that_both_sexes_carry_twice_are_autosomes(small, tmp_path, numbers, inbred):
    files = Files(small)
    if inbred:
        files.dosages[files.dosages == 1] = 2
    files.bim["CHROM"] = files.bim["CHROM"].map(dict(zip("1234", numbers, strict=True)))
    options = ["--bfile", files.write(tmp_path / "s"), "--splits", 2]
    succeed("run", *options, "--out", tmp_path / "found")
    succeed("run", *options, "--chr-set", 26, "--out", tmp_path / "told")
    assert table_bytes(tmp_path / "found") == table_bytes(tmp_path / "told")


@pytest.mark.parametrize("name", ["24", "X"])
def test_an_x_after_23_autosomes_is_found_without_recorded_sex(with_x, tmp_path, name):
    male = with_x.fam["SEX"] == 1
    with_x.bim["CHROM"], with_x.fam["SEX"] = with_x.bim["CHROM"].replace({"3": "23", "4": name}), 0
    snps = run_gwas(with_x.write(tmp_path / "s"), splits=2)["PHENO1"].snps
    copies = np.where(np.outer(snps["#CHROM"] == name, male), 1, 2) * ~np.isnan(with_x.dosages)
    expected = np.nansum(with_x.dosages * copies / 2, axis=1) / copies.sum(axis=1)
    tested = snps["A1_FREQ"].notna()
    assert tested.mean() > 0.85
    np.testing.assert_allclose(snps["A1_FREQ"][tested], expected[tested])


def test_a_persons_numbered_x_y_and_mt_stay_what_they_are(with_x, tmp_path):
    with_x.bim["CHROM"] = with_x.bim["CHROM"].replace({"3": "22", "4": "23"})
    with_x.bim.loc[2200:2299, "CHROM"], with_x.bim.loc[2300:, "CHROM"] = "24", "26"
    with_x.dosages[2200:2300, with_x.fam["SEX"] == 2] = np.nan
    with_x.dosages[2300:][with_x.dosages[2300:] == 1] = 0
    snps = run_gwas(with_x.write(tmp_path / "s"), splits=2)["PHENO1"].snps
    assert (snps["STATUS"][2200:] == "y_or_mt").all()


@pytest.mark.parametrize("shared_fid", [True, False])
def test_relatives_that_kinship_leaves_out_are_found(small, tmp_path, shared_fid):
    files = Files(small)
    files.dosages[:, 1400:1440] = files.dosages[:, 1440:1480]
    files.fam.loc[1400:1439, "FID"] = files.fam["FID"][1440:1480].to_numpy() if shared_fid else "other"
    prefix, ids = files.write(tmp_path / "s"), files.fam["IID"].to_numpy()
    twins = pd.DataFrame({"ID1": ids[1400:1440], "ID2": ids[1440:1480], "Kinship": 0.5})
    twins.to_csv(tmp_path / "king.kin", sep="\t", index=False)
    others = pd.DataFrame({"ID1": ids[:, None].repeat(1501), "ID2": np.tile(ids, 1501)})
    genotypes = np.nan_to_num(files.dosages - np.nanmean(files.dosages, axis=1, keepdims=True))
    others["Kinship"] = np.corrcoef(genotypes.T).ravel() / 2
    others[others["Kinship"].between(0.06, 0.45)].to_csv(tmp_path / "king.kin0", sep="\t", index=False)

    def run(*names):
        options = [word for name in names for word in ("--kinship", tmp_path / name)]
        succeed("run", "--bfile", prefix, *options, "--splits", 2, "--out", tmp_path / "o")
        return summary_of(tmp_path / "o")

    whole, partial = run("king.kin0", "king.kin"), run("king.kin0")
    assert not whole["warnings"] and ".kin;" in partial["warnings"][0]
    assert partial["related_pairs"] >= whole["related_pairs"]


@pytest.mark.parametrize("positions", [np.zeros(2400, int), np.arange(2400) // 200, np.arange(2400)])
def test_file_order_stands_where_positions_tell_nothing(small, reference, tmp_path, positions):
    files, expected = Files(small), read_tsv(f"{reference}.snps.tsv")
    files.bim["ID"], files.bim["POS"] = np.random.default_rng(0).permutation(files.bim["ID"]), positions
    succeed("run", "--bfile", files.write(tmp_path / "s"), "--out", tmp_path / "o")
    snps = read_tsv(tmp_path / "o.snps.tsv")
    assert list(snps["ID"]) == list(files.bim["ID"])
    assert (snps["LOCUS_Q"][expected["Q"] < 1e-3] < 0.05).all()
    assert snps["LOCUS"].nunique() == pytest.approx(expected["LOCUS"].nunique(), rel=0.3)


@pytest.mark.parametrize("option", ["extract", "exclude"])
def test_lists_choose_what_is_tested_and_nothing_else(small, reference, tmp_path, option):
    whole, loci = read_tsv(f"{reference}.snps.tsv"), read_tsv(f"{reference}.loci.tsv").query("SELECTED == 1")
    chosen = whole["ID"].isin(loci["ID"]) | (whole.index % 100 == 0)
    (tmp_path / "list").write_text("\n".join(whole["ID"][chosen == (option == "extract")]))
    result = run_gwas(small, **{option: tmp_path / "list"})["PHENO1"]
    np.testing.assert_allclose(result.snps["P_MARGINAL"][chosen], whole["P_MARGINAL"][chosen], rtol=1e-5)
    assert (result.snps["STATUS"][~chosen] == "excluded").all() and result.loci["ID"].isin(
        whole["ID"][chosen]
    ).all()


def test_unlisted_variants_still_flank(small, tmp_path):
    options = {"joint_share": 0, "splits": 5}  # so that each lead is the variant that CONTRA tested
    loci = run_gwas(small, **options)["PHENO1"].loci.query("SELECTED == 1")
    (tmp_path / "list").write_text("\n".join(loci["ID"]))
    listed = run_gwas(small, extract=tmp_path / "list", **options)["PHENO1"].loci.set_index("ID")
    assert len(loci) >= 3
    np.testing.assert_allclose(listed["FLANK_R2"][loci["ID"]], loci["FLANK_R2"], rtol=1e-4)


def test_a_listed_snp_is_never_pruned_for_one_that_is_not_listed(small, tmp_path):
    listed = Files(small).bim["ID"][::100]
    (tmp_path / "list").write_text("\n".join(listed))
    snps = run_gwas(small, extract=tmp_path / "list", resolution="snp", splits=2, maf=0.05)["PHENO1"].snps
    assert set(snps["STATUS"][listed.index]) <= {"lead", "maf", "monomorphic"}

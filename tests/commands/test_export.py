"""`contra-gwas export`."""

import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import integrate, stats
from studies import ROOT, refusal, succeed

from contra_cli import run_gwas
from contra_cli.outputs.ssf.small_p import minus_log10_p, readable_p
from contra_cli.simulation.cohort import CohortDesign, simulate_cohort
from contra_cli.simulation.traits import TraitDesign

STORED = ROOT / "tests" / "cluster"
MANDATORY = [
    *("chromosome", "base_pair_location", "effect_allele", "other_allele"),
    *("beta", "standard_error", "effect_allele_frequency", "p_value"),
]


def read_text_table(path):
    return pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)


def metadata_of(out):
    return yaml.safe_load(Path(f"{out}.ssf.tsv.gz-meta.yaml").read_text())


def stored_run(folder, name="format_2"):
    for path in (STORED / name).glob("o.*.*"):
        shutil.copy(path, folder)
    return folder / "o"


def edited_run(folder, summary=None, **columns):
    """A run of as many variants as the columns have cells."""
    out = stored_run(folder)
    snps = read_text_table(f"{out}.snps.tsv").query("STATUS == 'lead'")
    snps = snps.head(len(next(iter(columns.values())))).rename(columns={"#CHROM": "CHROM"}).assign(**columns)
    snps.to_csv(f"{out}.snps.tsv", sep="\t", index=False)
    path = Path(f"{out}.summary.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | (summary or {})))
    return out


def exported(out):
    return succeed("export", "--out", out).stderr, read_text_table(f"{out}.ssf.tsv.gz")


@pytest.mark.parametrize(
    ("name", "mixed"), [("format_1", False), ("release_0.2.0", False), ("format_2", True)]
)
def test_a_stored_run_gives_its_scan_and_names_its_model(tmp_path, name, mixed):
    out = stored_run(tmp_path, name)
    _, table = exported(out)
    scan = read_text_table(f"{out}.snps.tsv").query("P_MARGINAL != 'NA'")
    assert list(table)[:8] == MANDATORY and len(table) == 285
    same = {"effect_allele": "A1", "other_allele": "REF", "beta": "BETA", "standard_error": "SE"}
    same |= {"effect_allele_frequency": "A1_FREQ", "p_value": "P_MARGINAL", "n": "OBS_CT", "input_id": "ID"}
    assert table[list(same)].to_numpy().tolist() == scan[list(same.values())].to_numpy().tolist()
    heights = table["neg_log_10_p_value"].astype(float)
    np.testing.assert_allclose(heights, -np.log10(scan["P_MARGINAL"].astype(float)), rtol=1e-5)
    metadata = metadata_of(out)
    (samples,) = metadata["samples"]
    assert [samples[key] for key in ("sample_size", "case_count", "control_count")] == [200, 62, 138]
    assert ("no random effect" not in metadata["author_notes"]) == mixed
    assert metadata["genome_assembly"] == "NR"


def test_the_metadata_names_the_file_whose_bytes_never_vary(tmp_path):
    out = stored_run(tmp_path)
    options = ("--assembly", "GRCh38", "--ancestry", "European", "--technology", "Exome array", "--quiet")
    assert succeed("export", "--out", out, *options).stderr == ""
    data, metadata = Path(f"{out}.ssf.tsv.gz").read_bytes(), metadata_of(out)
    assert metadata["data_file_name"] == "o.ssf.tsv.gz" and str(tmp_path) not in str(metadata)
    assert metadata["data_file_md5sum"] == hashlib.md5(data).hexdigest()
    assert (metadata["genome_assembly"], metadata["genotyping_technology"]) == ("GRCh38", ["Exome array"])
    assert metadata["samples"][0]["sample_ancestry_category"] == ["European"]
    exported(out)
    assert Path(f"{out}.ssf.tsv.gz").read_bytes() == data and data[4:8] == bytes(4)  # gzip's time


@pytest.mark.parametrize(
    ("freedom", "z"), [(None, 45), (300, 400), (6000, 70), (500_000, 38), (500_000, 300)]
)
def test_p_values_below_the_floor_match_the_integral_of_the_density(freedom, z):
    density = (stats.norm() if freedom is None else stats.t(freedom)).logpdf
    area = integrate.quad(lambda x: np.exp(density(x) - density(z)), z, np.inf)[0]
    expected = -(np.log(2 * area) + density(z)) / np.log(10)
    heights = minus_log10_p(np.array([1e-300, 2e-300]), np.array([z, -z]), freedom)
    np.testing.assert_allclose(heights, expected, atol=1e-4, rtol=0)


def test_readable_p_values_are_ordered_doubles_and_never_too_small():
    heights = np.array([300, 304, 305, 306, 450, 900, 1e5])
    written = -np.log10(readable_p(np.full(7, 1e-300), heights))
    assert written[:3] == pytest.approx(heights[:3])
    assert (np.diff(written) > 0).all() and (written[3:] < heights[3:]).all() and written[-1] < 307


def test_a_quantitative_trait_takes_students_t(tmp_path):
    trait = {
        "name": "Y",
        "binary": False,
        "samples": 6004,
        "covariates": ["A=x", "A=y"],
        "snps": "o.snps.tsv",
        "loci": "o.loci.tsv",
    }
    out = edited_run(tmp_path, {"traits": [trait]}, BETA=[7], SE=[0.1], P_MARGINAL=[1e-300])
    assert exported(out)[1]["neg_log_10_p_value"].tolist() == ["779.639"]
    assert "case_count" not in metadata_of(out)["samples"][0]
    assert metadata_of(out)["adjusted_covariates"] == ["A"]


def test_a_floor_that_the_effect_cannot_lift_is_reported(tmp_path):
    out = edited_run(tmp_path, BETA=[3, 5], SE=[0.1, 0.1], P_MARGINAL=[1e-300, 1e-300])
    printed, table = exported(out)
    assert table["p_value"][0] == "1e-300" and "For 1 variant the run kept only" in printed


@pytest.mark.parametrize(
    ("autosomes", "names", "numbers", "rest"),
    [
        (
            None,
            ["chr1", "22", "chrX", "23", "XY", "25", "scaffold_7"],
            [1, 22, 23, 23, 23, 23],
            ["scaffold_7"],
        ),
        (19, ["19", "20", "X"], [19, 23, 23], []),
        (29, ["22", "23", "29", "30"], [22, 23], ["23", "29"]),
        (None, ["22", "23", "24"], [22], ["23", "24"]),
        (None, ["1", "2", "150"], [], ["1", "2", "150"]),
    ],
)
def test_chromosomes_take_the_standards_numbers_or_go_beside_it(tmp_path, autosomes, names, numbers, rest):
    out = edited_run(tmp_path, {"autosomes": autosomes}, CHROM=names)
    printed, table = exported(out)
    assert table["chromosome"].astype(int).tolist() == numbers
    assert Path(f"{out}.rest.tsv.gz").exists() == ("Warning" in printed) == bool(rest)
    assert not rest or read_text_table(f"{out}.rest.tsv.gz")["chromosome"].tolist() == rest


def test_pseudoautosomal_variants_are_sorted_into_x(tmp_path):
    _, table = exported(edited_run(tmp_path, CHROM=["X", "PAR1", "PAR2"], POS=[3_000_000, 10, 155_000_000]))
    assert table["base_pair_location"].tolist() == ["10", "3000000", "155000000"]


def test_no_variant_is_lost_in_silence(tmp_path):
    out = edited_run(
        tmp_path,
        POS=[0, 1, 2, 3, 4, 5],
        A1=["A", "at", "I", "0", "A", "A"],
        REF=["G", "a", "D", "G", "B", "G"],
        STATUS=["lead"] * 5 + ["ld_contradicted"],
    )
    printed, table = exported(out)
    assert table["variant_id"].tolist() == ["1_1_A_AT"]
    assert read_text_table(f"{out}.rest.tsv.gz")["effect_allele"].tolist() == ["A", "I", "0", "A"]
    for text in (printed, metadata_of(out)["author_notes"]):
        assert "1 at position 0, 3 with alleles other than" in text and "Left out 1 variant with" in text


def test_ids_stay_text_and_only_rsids_pass_for_them(tmp_path):
    _, table = exported(edited_run(tmp_path, ID=["rs1", "rs1", ".", "rs2_G", "'=1+1", "@x", "007"]))
    assert table["rsid"].tolist() == ["rs1", "rs1", *["#NA"] * 5]
    assert table["input_id"].tolist() == ["rs1", "rs1", "#NA", "rs2_G", "'=1+1", "'@x", "007"]


def test_a_refusal_writes_nothing(tmp_path):
    assert "was not found" in refusal("export", "--out", tmp_path / "o")
    out = stored_run(tmp_path)
    assert "no trait 'BMI'" in refusal("export", "--out", out, "--pheno-name", "PHENO1,BMI")
    assert list(tmp_path.glob("*.gz*")) == []


def test_only_a_rerun_that_changes_the_tables_sets_the_export_aside(tmp_path):
    run = (
        "run",
        "--bfile",
        STORED / "format_2" / "s",
        "--out",
        tmp_path / "o",
        "--splits",
        2,
        "--threads",
        1,
    )
    succeed(*run)
    exported(tmp_path / "o")
    succeed(*run)
    assert len(list(tmp_path.glob("o.ssf.*"))) == 2
    succeed(*run, "--maf", 0.2)
    assert list(tmp_path.glob("o.ssf.*")) == [] and len(list(tmp_path.glob("o.stale/o.ssf.*"))) == 2


@pytest.mark.skipif(not shutil.which("plink1.9"), reason="needs plink1.9")
def test_plink_ranks_clumps_below_the_floor(tmp_path):
    out = edited_run(tmp_path, BETA=[5, -9, 7], SE=[0.1] * 3, P_MARGINAL=[1e-300] * 3)
    ids = exported(out)[1]["input_id"]
    clump = ["--clump", f"{out}.ssf.tsv.gz", "--clump-snp-field", "input_id", "--clump-field", "p_value"]
    resources = ["--memory", "500", "--threads", "1"]
    subprocess.run(
        ["plink1.9", "--bfile", STORED / "format_2" / "s", *clump, *resources, "--out", out],
        check=True,
        capture_output=True,
    )
    assert pd.read_csv(f"{out}.clumped", sep=r"\s+")["SNP"].tolist() == ids[[1, 2, 0]].tolist()


def test_a_binary_traits_z_score_goes_on_past_the_floor_of_its_p_value(tmp_path):
    simulate_cohort(
        tmp_path / "s", CohortDesign(samples=9000, snps=300), TraitDesign(causal=1, major=3), seed=1
    )
    best = run_gwas(tmp_path / "s", splits=1)["PHENO1"].snps.nsmallest(1, "P_MARGINAL").iloc[0]
    assert best["P_MARGINAL"] == 1e-300 and abs(best["BETA"] / best["SE"]) > 40

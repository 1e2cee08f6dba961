"""What earlier releases stored still opens, and what is durable outlasts an upgrade."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from studies import ROOT, Files, invoke, read_tsv, refusal, succeed, table_bytes

from contra_cli.pipeline import study
from contra_cli.pipeline.stages import STAGES


@pytest.fixture
def copy_of(tmp_path, monkeypatch):
    return lambda name: monkeypatch.chdir(shutil.copytree(Path(__file__).with_name(name), tmp_path / "copy"))


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def run_every_task(directory):
    for stage in STAGES:
        succeed("task", directory, stage.name, 0, "--of", 1)


@pytest.mark.parametrize(
    "first",
    [
        ["finish", "o.work"],
        ["task", "o.work", "tests", 0],
        ["run", "--config", "o.config.yaml"],
        ["plan", "--config", "o.config.yaml"],
    ],
)
def test_format_1_keeps_its_plan_and_files_and_says_what_must_run_again(copy_of, first):
    copy_of("format_1")
    before, stored = files_in("o.work"), read_tsv("o.loci.tsv")
    old_plan = json.loads(before.pop(Path("o.work/plan.json")))
    del before[Path("o.work/format.json")]
    said = invoke(*first).stderr
    assert (
        f"must run again, on the inputs as they now are: {', '.join(stage.name for stage in STAGES)}." in said
    )
    assert before.items() <= files_in("o.work").items()
    assert json.loads(Path("o.work/plan.format1.json").read_text()) == old_plan
    run_every_task("o.work")
    assert "must run again" not in succeed("finish", "o.work").stderr
    settings = json.loads(Path("o.work/plan.json").read_text())["settings"]
    assert all(
        settings[name] == value
        for name, value in old_plan["settings"].items()
        if name not in ("bfile", "out")
    )
    now = read_tsv("o.loci.tsv").set_index("LOCUS")["P"][stored["LOCUS"]]
    np.testing.assert_allclose(np.log(now), np.log(stored["P"]), atol=0.1)


def test_a_dry_run_leaves_format_1_as_it_is(copy_of):
    copy_of("format_1")
    before = files_in(".")
    succeed("plan", "--config", "o.config.yaml", "--dry-run")
    assert files_in(".") == before


@pytest.mark.parametrize("name", ["format_1", "release_0.2.0", "format_2", "format_3"])
def test_report_redraws_earlier_results(copy_of, name):
    copy_of(name)
    succeed("report", "--out", "o", "--fdr", 0.2, "--figures", "png")
    assert read_tsv("o.loci.tsv")["ID"][0] in Path("o.report.html").read_text()
    assert Path("o.manhattan.png").exists()


@pytest.mark.parametrize("name", ["format_2", "format_3"])
def test_the_plan_and_the_evidence_alone_give_the_tables(copy_of, name):
    copy_of(name)
    stored = {path: read_tsv(path) for path in Path().glob("o.*.tsv")}
    summary, evidence = json.loads(Path("o.summary.json").read_text()), files_in(next(Path().glob("*/evid*")))
    for table in stored:
        table.unlink()
    succeed("finish", "o.work")
    assert len(stored) >= 2 and evidence.items() <= files_in("o.work").items()
    assert all(read_tsv(path)[list(table)].equals(table) for path, table in stored.items())
    assert read_tsv("o.signals.tsv")["SIGNAL"].notna().any()
    written = json.loads(Path("o.summary.json").read_text())
    assert all(holds(written[name], summary[name]) for name in ("samples", "variants", "pcs", "traits"))
    assert set(summary["warnings"]) <= set(written["warnings"])


def holds(new, old):
    """Whether it is the same JSON, but for added keys."""
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    return (
        len(new) == len(old) and all(map(holds, new, old, strict=True))
        if isinstance(old, list)
        else new == old
    )


def test_the_docs_name_every_array_of_the_evidence():
    (file,) = Path(__file__).with_name("format_3").glob("o.work/evidence-*/0.npz")
    page = (ROOT / "docs" / "cluster.md").read_text()
    assert [name for name in np.load(file) if f"`{name.rpartition('.')[2]}`" not in page] == []


def stages_run(log):
    return re.findall(r"^([\w -]+): [\d.]+ s$", log, re.MULTILINE)[:-1]


def test_after_an_upgrade_a_plan_keeps_its_evidence_and_run_starts_again(small, tmp_path, monkeypatch):
    options = ["--bfile", small, "--splits", 2, "--out", tmp_path / "o"]
    succeed("plan", *options)
    succeed("task", tmp_path / "o.work", "samples", 0)
    monkeypatch.setattr(study, "_CODE", "a release with another tuned number")
    assert "Tasks are missing: samples 0" in refusal("finish", tmp_path / "o.work")
    run_every_task(tmp_path / "o.work")
    monkeypatch.setattr(study, "_CODE", "a third release")
    monkeypatch.setattr("contra_cli.commands.results.__version__", "9.9")
    assert "pending=''" in succeed("plan", *options, "--replace", "--shell").stdout
    assert "keeps evidence from contra-gwas" in succeed("finish", tmp_path / "o.work").stderr
    assert len(stages_run(succeed("run", *options).stderr)) == len(STAGES)


def test_a_plan_that_states_the_earlier_default_of_splits_stays_the_same_plan(small, tmp_path):
    def planned(out, *options):
        return succeed("plan", "--bfile", small, *options, "--out", tmp_path / out, "--shell").stdout

    stated = planned("o", "--splits", 30)
    assert "models\t6" in stated and planned("o") == stated
    assert "models\t2" in planned("default") and "models\t6" in planned("alone", "--joint-share", 0)


def test_an_edited_plan_is_not_answered_with_the_old_evidence(copy_of):
    copy_of("format_2")
    plan = Path("o.work/plan.json")
    plan.write_text(plan.read_text().replace('"maf": 0.01', '"maf": 0.2'))
    assert "Tasks are missing" in invoke("finish", "o.work").stderr


@pytest.mark.parametrize("name", ["format_1", "format_2"])
@pytest.mark.parametrize("content", ["{", "{}", '{"keys": [], "settings": {"unheard_of": 1}}'])
def test_a_damaged_plan_is_named_and_can_be_replaced(copy_of, name, content):
    copy_of(name)
    Path("o.work/plan.json").write_text(content)
    assert "plan.json is damaged; plan again, with --replace" in refusal("finish", "o.work")
    succeed("plan", "--bfile", "s", "--out", "o", "--replace")
    succeed("task", "o.work", "samples", 0)


def test_only_the_evidence_need_be_kept(small, tmp_path):
    options = ["--bfile", small, "--splits", 2, "--out", tmp_path / "o"]
    succeed("run", *options)
    tables = table_bytes(tmp_path / "o")
    for folder in (tmp_path / "o.work").glob("*/"):
        if not folder.name.startswith("evidence-"):
            shutil.rmtree(folder)
    assert stages_run(succeed("run", *options).stderr) == [] and table_bytes(tmp_path / "o") == tables


def test_adding_a_trait_runs_nothing_of_the_others_again(small, tmp_path, monkeypatch):
    options = ["--bfile", small, "--pheno", f"{small}.pheno", "--splits", 7]
    succeed("run", *options, "--pheno-name", "T2", "--out", tmp_path / "o")
    run, ran = study.Study._run, set()

    def recorded(self, stage, part, traits):
        ran.update(self.inputs.traits[trait].name for trait in traits)
        return run(self, stage, part, traits)

    with monkeypatch.context() as patched:
        patched.setattr(study.Study, "_run", recorded)
        succeed("run", *options, "--pheno-name", "T1,T2", "--out", tmp_path / "o")
    succeed("run", *options, "--pheno-name", "T1,T2", "--out", tmp_path / "fresh")
    assert ran == {"T1"} and table_bytes(tmp_path / "o") == table_bytes(tmp_path / "fresh")


def test_a_warning_from_any_task_reaches_the_report(small, tmp_path, monkeypatch):
    succeed("plan", "--bfile", small, "--splits", 2, "--out", tmp_path / "o")
    with monkeypatch.context() as patched:
        patched.setattr("contra_cli.gwas.training.lasso._MOST_ROUNDS", 1)
        patched.setattr("contra_cli.gwas.cohort.pca._MOST_ITERATIONS", 2)
        run_every_task(tmp_path / "o.work")
    succeed("finish", tmp_path / "o.work")
    page = (tmp_path / "o.report.html").read_text()
    assert page.count("An L1 fit did not converge") == page.count("search for PCs did not converge") == 1


def test_a_trait_that_sample_qc_leaves_too_small_is_refused_alone(small, tmp_path):
    files = Files(small)
    files.dosages[::2, :30] = np.nan
    pheno = files.write_columns(tmp_path / "y", RARE=1 + (files.fam.index < 33), Y=files.fam["Y"])
    succeed(
        "plan",
        "--bfile",
        files.write(tmp_path / "s"),
        "--pheno",
        pheno,
        "--splits",
        2,
        "--out",
        tmp_path / "o",
    )
    run_every_task(tmp_path / "o.work")
    assert "After --mind, RARE has 3 cases" in refusal("finish", tmp_path / "o.work")
    assert set(table_bytes(tmp_path / "o")) == {".Y.snps.tsv", ".Y.loci.tsv", ".signals.tsv"}

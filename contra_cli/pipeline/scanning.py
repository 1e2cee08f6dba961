"""The stage that runs the ordinary scan. It describes variants, and never chooses what is tested."""

import numpy as np

from contra_cli.genetics import packed
from contra_cli.genetics.dosages import Dosages
from contra_cli.genetics.genotypes import MALE
from contra_cli.genetics.hardy_weinberg import controls_share_departure
from contra_cli.models.genotype.artefacts import differential_missingness
from contra_cli.models.genotype.scan import Scan
from contra_cli.outputs.store import Result
from contra_cli.pipeline import covariates, qc, traits
from contra_cli.pipeline.stage import Study, derived_briefly, in_parts, stage


@derived_briefly
def _scans(study: Study, group: int) -> dict[int, tuple[traits.Response, Scan]]:
    basis = covariates.design(study).basis
    design = basis * np.sqrt(basis.shape[1])
    responses = {trait: traits.response(study, trait) for trait in traits.traits_of_group(study, group)}
    return {trait: (own, Scan(own.family, design, own.values, own.known)) for trait, own in responses.items()}


@stage(
    "Ordinary scan",
    covariates.projections,
    tasks=traits.group_tasks,
    reads=lambda study: tuple((trait.binary, trait.values) for trait in study.cohort.traits),
)
def scan(study: Study, task: int) -> Result:
    group, shard = divmod(task, qc.shard_count(study))
    passed = qc.passed(study)
    genotypes, span = passed.genotypes, qc.shard_rows(study, len(passed), shard)
    calls, parts = genotypes.read(span), {}
    dosages = Dosages.of(calls)
    for trait, (response, run_scan) in _scans(study, group).items():
        counts = passed.counts[span] if response.known.all() else packed.count_codes(calls, response.known)
        males = response.known & (genotypes.sex == MALE)
        lopsided, in_controls = np.zeros(len(calls), bool), np.ones(len(calls), bool)
        if response.family.binary:
            of_cases = packed.count_codes(calls, response.values == 1)
            lopsided = differential_missingness(of_cases, counts)
            in_controls = controls_share_departure(counts - of_cases, counts)
        parts[trait] = {
            **run_scan(calls, dosages, counts),
            "frequency": qc.allele_frequency(calls, counts, males, genotypes.male_haploid[span]),
            "called": packed.called(counts).astype(np.int32),
            "varies": packed.varies(counts),
            "departs_in_controls": in_controls,
            "lopsided": lopsided,
        }
    return in_parts(parts)


def scan_of(study: Study, trait: int) -> Result:
    return study.gather(scan, traits.shard_tasks_of(study, trait), trait)

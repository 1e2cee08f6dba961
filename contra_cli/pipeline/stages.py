"""The analysis, in the order of docs/method.md. `graph.py` explains the three kinds of line."""

from typing import cast

from contra_cli.errors import InputError
from contra_cli.genotypes.ld import Sketcher
from contra_cli.gwas.cohort.candidates import count_shards, group_sequences
from contra_cli.gwas.cohort.design import (
    build_design,
    deviations_of_calls,
    find_ancestry,
    join_projections,
    project_variants,
)
from contra_cli.gwas.cohort.families import join_families
from contra_cli.gwas.cohort.kinship import (
    among_kept,
    choose_kinship_markers,
    count_search_tasks,
    find_relatives,
    open_search,
    prepare_search,
)
from contra_cli.gwas.cohort.pca import choose_markers
from contra_cli.gwas.cohort.pruning import join_pruned, prune_sequences
from contra_cli.gwas.cohort.relationship import Relationship
from contra_cli.gwas.cohort.sample_qc import count_missing_calls, keep_samples
from contra_cli.gwas.cohort.sex_check import check_sexes
from contra_cli.gwas.cohort.structure import choose_components, find_structure, markers_of
from contra_cli.gwas.cohort.variant_qc import (
    as_nearest_calls,
    filter_variants,
    find_scope,
    tally_variants,
    with_ploidy,
)
from contra_cli.gwas.conditionals.neighbourhoods import Genome
from contra_cli.gwas.hypotheses.flanks import Flanks
from contra_cli.gwas.hypotheses.loci import cut_blocks, define_loci
from contra_cli.gwas.hypotheses.scaffolds import find_loose_ends
from contra_cli.gwas.joint.marginal import Marginals, TraitScan, scan_variants
from contra_cli.gwas.joint.null_factors import draw_null
from contra_cli.gwas.joint.random_effect import Spectra, relate_samples
from contra_cli.gwas.joint.specification import specify_model
from contra_cli.gwas.phenotype import carrying_samples, prepare_phenotype
from contra_cli.gwas.recipe import Recipe, Statistic
from contra_cli.gwas.selection.examination import Examiner, examine_variants
from contra_cli.gwas.selection.guards import find_unbalanced, judge_variants
from contra_cli.gwas.selection.overview import describe_cohort
from contra_cli.gwas.selection.vetting import fit_joint_model
from contra_cli.gwas.selection.weighing import weigh_evidence
from contra_cli.gwas.splits import BlindedTrait
from contra_cli.gwas.testing.held_out import HeldOutModels
from contra_cli.gwas.testing.relatedness import measure_relatedness
from contra_cli.gwas.training.anchors import fit_anchors, residuals_after
from contra_cli.gwas.training.baseline import fit_baselines
from contra_cli.gwas.training.models import fit_models
from contra_cli.gwas.training.scoring import Residuals, join_leads, score_variants
from contra_cli.gwas.training.terms import TermCoder
from contra_cli.pipeline.graph import PART, THREADS, TRAIT, Stage, StageOf, each, given, node, step

# What the files and settings give.
listing = given(lambda inputs: inputs.listing)
candidates = given(lambda inputs: inputs.candidates)
wanted = given(lambda inputs: inputs.wanted)
covariates = given(lambda inputs: inputs.covariates)
listed_kin = given(lambda inputs: inputs.kinship)
mind = given(lambda inputs: inputs.settings.mind)
test_hwe = given(lambda inputs: bool(inputs.settings.hwe))
filters = given(lambda inputs: inputs.filters)
pruning = given(lambda inputs: inputs.pruning)
single_variants = given(lambda inputs: inputs.settings.resolution == "snp")
preferred = given(lambda inputs: inputs.wanted if inputs.settings.resolution == "snp" else None)
n_pcs = given(lambda inputs: inputs.settings.pcs)
own_pcs = given(lambda inputs: inputs.covariates if inputs.settings.pcs == 0 else None)
recipe = given(lambda inputs: inputs.recipe)
seed = given(lambda inputs: inputs.settings.seed)
joint_share = given(lambda inputs: inputs.joint_share)
uses_joint = given(lambda inputs: inputs.joint_share > 0)
statistic = given(lambda inputs: Statistic(inputs.settings.method, inputs.settings.resamples))

# How the work divides.
shards = step(count_shards, candidates)
sequence_groups = step(group_sequences, candidates)
groups = step(len, sequence_groups)
searches = step(count_search_tasks, candidates)
batches = step(Recipe.count_batches, recipe)

# QC.
missing = StageOf("samples", "Sample QC", shards).in_parts(count_missing_calls, PART, candidates, wanted)
kept = step(keep_samples, candidates, missing, wanted, mind)
ploidy = StageOf("sexes", "Sex and ploidy").whole(check_sexes, candidates, kept, THREADS)
genotypes = step(with_ploidy, candidates, kept, ploidy)
tallies = StageOf("variants", "Variant QC", shards).in_parts(
    tally_variants, PART, candidates, missing, genotypes, kept, test_hwe
)
passed = step(filter_variants, candidates, genotypes, ploidy, tallies, filters)
rounded = step(as_nearest_calls, passed)
in_scope = step(find_scope, passed, wanted)

# Pruning and PCs.
staying = StageOf("prune", "LD pruning", groups).in_parts(
    prune_sequences, PART, sequence_groups, passed, kept, pruning, preferred
)
pruned_in = step(join_pruned, staying)
offered_markers = step(choose_markers, candidates, passed, pruned_in)
structure = StageOf("pca", "Principal components").whole(
    find_structure, candidates, rounded, offered_markers, n_pcs, THREADS
)
markers = step(markers_of, structure)

# Kinship.
supplied = step(among_kept, listed_kin, kept)
kinship_markers = step(choose_kinship_markers, passed, markers)
search_space = StageOf("markers", "Kinship markers").whole(
    prepare_search, passed, kinship_markers, supplied, THREADS
)
pairs = StageOf("kinship", "Kinship", searches).in_parts(
    find_relatives, PART, step(open_search, search_space)
)
families = step(join_families, passed, pairs, supplied, kinship_markers)

# Covariates.
components = step(choose_components, structure, n_pcs, families)
ancestry = step(find_ancestry, components, kept, own_pcs)
design = step(build_design, components, ancestry, covariates, kept, passed, in_scope)
loadings = StageOf("projections", "Covariate projections", shards).in_parts(
    project_variants, PART, passed, design
)
projections = step(join_projections, passed, loadings)
relationship = step(Relationship, families, passed, kinship_markers, design, projections, THREADS)

# Blocks, and what conditionals are fitted from.
sketcher = step(Sketcher, ancestry)
blocks = StageOf("blocks", "LD blocks", groups).in_parts(
    cut_blocks, PART, sequence_groups, passed, in_scope, sketcher, single_variants, uses_joint
)
loci = step(define_loci, blocks, pruned_in, in_scope, single_variants)
flanks = step(Flanks, passed, loci, step(find_loose_ends, passed, sketcher), single_variants)
genome = step(Genome, passed, design, projections, sketcher, flanks)

# Training, which sees a trait only as `blinded`.
phenotype = step(prepare_phenotype, TRAIT, covariates, candidates, kept)
blinded = step(BlindedTrait, phenotype, families, recipe)
coder = step(TermCoder, passed, projections, recipe)
deviations = step(deviations_of_calls, passed, projections)
baselines = StageOf("baseline", "Covariate models", batches).in_parts(
    fit_baselines, PART, blinded, design, recipe
)
scores = StageOf("scores", "Training scores", shards).shared_by_traits(
    score_variants, PART, each(step(Residuals.of, baselines)), rounded, deviations, loci, recipe
)
first_leads = step(join_leads, scores, loci)
anchors = StageOf("anchors", "Strongest loci", batches).in_parts(
    fit_anchors, PART, blinded, baselines, first_leads, design, coder, loci, recipe
)
rescores = StageOf("rescores", "Scores after the strongest", shards).shared_by_traits(
    score_variants, PART, each(step(residuals_after, anchors)), rounded, deviations, loci, recipe
)
leads = step(join_leads, rescores, loci, first_leads)
models = StageOf("models", "Sparse models", batches).in_parts(
    fit_models, PART, blinded, baselines, anchors, leads, design, coder, relationship, loci, recipe
)

# The scan.
kin = StageOf("relationship", "Relationship matrix").whole(
    relate_samples, passed, families, kinship_markers, ancestry, THREADS
)
regression = step(specify_model, phenotype, design, step(Spectra, kin), n_pcs, THREADS)
scan = step(TraitScan, phenotype, regression, relationship)
scanned = StageOf("scan", "Scan", shards).shared_by_traits(scan_variants, PART, each(scan), passed)
marginals = step(Marginals.joined, scanned)

# CONTRA's tests, and the guards against calling errors.
moments = StageOf("relatedness", "Allowance for relatives", batches).in_parts(
    measure_relatedness, PART, phenotype, models, relationship
)
held_out = step(HeldOutModels, phenotype, models, moments, families, passed, projections, loci)
unbalanced = step(find_unbalanced, passed, design, projections)
carriers = step(carrying_samples, phenotype, design, seed)
examiner = step(Examiner.of, held_out, scan, marginals, unbalanced, carriers)
examinations = StageOf("tests", "Randomization tests", shards).shared_by_traits(
    examine_variants, PART, each(examiner), genome, recipe, statistic, THREADS
)
verdict = step(judge_variants, marginals, examinations, unbalanced, loci)

# The joint test.
null_draws = StageOf("draws", "Null Bayes factors").whole(
    draw_null, passed, projections, loci, seed, uses_joint
)
joint = StageOf("joint", "Joint model").whole(
    fit_joint_model, regression, marginals, verdict, genome, loci, relationship, null_draws, THREADS
)

# Combining splits and tests. The FDR comes last, in `discoveries.select_loci`, so it can change at no cost.
overview = step(describe_cohort, listing, candidates, kept, passed, components, families, loci)
evidence = StageOf("evidence", "Evidence").whole(
    weigh_evidence,
    phenotype,
    marginals,
    examinations,
    verdict,
    joint,
    joint_share,
    listing,
    genome,
    loci,
    recipe,
    overview,
)

STAGES = [value for value in list(globals().values()) if isinstance(value, Stage)]
EVIDENCE = cast(Stage, evidence)  # The one durable result.


def stages_for(*values: object) -> list[Stage]:
    """Those that the values need, in order."""
    needed = {stage for value in values for stage in node(value).stages()}
    return [stage for stage in STAGES if stage in needed]


def stage_named(name: str) -> Stage:
    for stage in STAGES:
        if stage.name == name:
            return stage
    raise InputError(f"There is no stage {name}; the stages are {', '.join(stage.name for stage in STAGES)}.")

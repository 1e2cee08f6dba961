"""Everything that a command reads and checks before any long step."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.config import Settings
from contra_cli.errors import InputError
from contra_cli.genotypes.chunk import dosages_of
from contra_cli.genotypes.decoding.decoder import affordable_processes
from contra_cli.genotypes.fileset import Fileset
from contra_cli.genotypes.prefixes import read_prefix_list
from contra_cli.genotypes.sources import GenotypeFiles
from contra_cli.gwas.cohort.candidates import Candidates, Sites
from contra_cli.gwas.cohort.kinship import SuppliedKinship
from contra_cli.gwas.cohort.numbering import autosomes_by_calls
from contra_cli.gwas.phenotype import find_refusal
from contra_cli.gwas.selection.overview import Listing
from contra_cli.inputs.chromosomes import are_scaffolds, canonical
from contra_cli.inputs.covariates import read_covariates
from contra_cli.inputs.identities import read_sample_lists
from contra_cli.inputs.kinship_files import read_kinship
from contra_cli.inputs.phenotypes import Coding, read_traits
from contra_cli.inputs.sample_columns import TableSource
from contra_cli.inputs.samples import Samples
from contra_cli.inputs.variant_lists import conditioned_variants, listed_variants, select_chromosomes
from contra_cli.inputs.variants import chromosome_names, chromosome_numbers
from contra_cli.observations import Covariates, Kind, Trait
from contra_cli.pipeline.loaded import Inputs
from contra_cli.resources import usable_cores, usable_memory_mb
from contra_cli.status import Status, describe_left_out, first_reason
from contra_cli.transcript import report
from contra_cli.wording import counted

log = logging.getLogger(__name__)

DECODED = "decoded"  # the folder, in a run directory
_WORRYING_LOSS = 0.1  # of the samples


def load_analysis(
    settings: Settings,
    fileset: Fileset | None = None,
    *,
    pheno: Sequence[TableSource] = (),
    covar: Sequence[TableSource] = (),
) -> Inputs:
    """With the traits. A refused one is set aside while another remains."""
    source = fileset or find_genotypes(settings)
    traits, unreadable = _read_traits(settings, source.samples, pheno)
    if not traits:
        raise InputError(describe_refusals(unreadable))
    inputs = replace(load_cohort(settings, source, covar=covar), traits=traits, refused_traits=unreadable)
    _report_missing_covariates(inputs)
    refused = dict(inputs.refused_traits)
    for trait in inputs.traits:
        if reason := find_refusal(trait, inputs.covariates, inputs.chosen):
            refused[trait.name] = InputError(reason)
    usable = [trait for trait in inputs.traits if trait.name not in refused]
    if not usable:
        raise InputError(describe_refusals(refused))
    return replace(inputs, traits=usable, refused_traits=refused)


def describe_refusals(refused: dict[str, InputError]) -> str:
    first = str(next(iter(refused.values()), "No trait was found; give one with --pheno."))
    if len(refused) <= 1:
        return first
    return f"{first} {counted(len(refused) - 1, 'more trait was', 'more traits were')} refused too."


def _read_traits(
    settings: Settings, samples: Samples, pheno: Sequence[TableSource] = ()
) -> tuple[list[Trait], dict[str, InputError]]:
    """`pheno` stands in for the files of the settings."""
    coding = Coding(settings.one_is_case, settings.zero_is_missing, settings.minus_nine)
    return read_traits(pheno or settings.pheno, settings.pheno_name, samples, coding)


def with_traits(inputs: Inputs) -> Inputs:
    traits, unreadable = _read_traits(inputs.settings, inputs.fileset.samples)
    return replace(inputs, traits=traits, refused_traits=unreadable)


def load_cohort(
    settings: Settings,
    fileset: Fileset | GenotypeFiles | None = None,
    *,
    covar: Sequence[TableSource] = (),
    whole_file: bool = True,
    like_plink: bool = False,
) -> Inputs:
    """All but the traits. `covar` stands in for the files of the settings.

    With `whole_file`, excluded variants still serve for PCs, relatives and flanks, on which the FDR rests.
    """
    source = fileset or find_genotypes(settings)
    samples = source.samples
    chosen = read_sample_lists(settings.keep, samples) if settings.keep else np.ones(len(samples), bool)
    chosen &= ~read_sample_lists(settings.remove, samples, may_name_nobody=True)
    if chosen.sum() < 2:
        raise InputError(
            f"Only {chosen.sum()} of {len(samples)} samples are left; check --keep and --remove."
        )
    covariates = read_covariates(
        covar or settings.covar, settings.covar_name, samples, minus_nine=settings.minus_nine
    )
    if isinstance(source, GenotypeFiles):  # Decoding can be long, so all else that can goes first.
        if source.slow and (absent := [path for path in settings.input_files if not Path(path).exists()]):
            raise InputError(f"{absent[0]} was not found; check its path.")
        source = source.open(
            settings.chr_set, decoding_folder(settings), decoding_processes(settings, len(samples))
        )
    fileset = _with_checked_numbers(source)
    kind = ", with dosages" if fileset.has_dosages else ""
    log.info(
        "Read %s and %s%s.", counted(len(samples), "sample"), counted(len(fileset.variants), "variant"), kind
    )
    listing = _list_variants(settings, fileset, whole_file=whole_file, like_plink=like_plink)
    return Inputs(
        settings=settings,
        fileset=fileset,
        listing=listing,
        candidates=_candidates(fileset, listing.place[listing.candidates], chosen, like_plink),
        covariates=_with_conditioned(
            covariates, fileset, listing.place[listing.status == Status.conditioned]
        ),
        kinship=SuppliedKinship(read_kinship(settings.kinship, samples), samples.fid)
        if settings.kinship
        else None,
    )


def find_genotypes(settings: Settings) -> GenotypeFiles:
    def with_listed(given: Sequence[str], lists: Sequence[str]) -> list[str]:
        return [*given, *(prefix for path in lists for prefix in read_prefix_list(path))]

    return GenotypeFiles.find(
        bfile=with_listed(settings.bfile, settings.bfile_list),
        pfile=with_listed(settings.pfile, settings.pfile_list),
        bpfile=settings.bpfile,
        vcf=with_listed(settings.vcf, settings.vcf_list),
        bgen=with_listed(settings.bgen, settings.bgen_list),
        sample=settings.sample,
        chr_set=settings.chr_set,
    )


def work_folder(settings: Settings) -> Path:
    return Path(settings.work_dir or f"{settings.out}.work")


def decoding_folder(settings: Settings) -> Path:
    return work_folder(settings) / DECODED


def decoding_processes(settings: Settings, n_samples: int) -> int:
    memory = settings.memory or usable_memory_mb()
    return affordable_processes(n_samples, settings.threads or usable_cores(), memory)


def _with_checked_numbers(fileset: Fileset) -> Fileset:
    everything = fileset.as_stored(np.arange(len(fileset.variants))).as_called()
    has_named_x = "X" in map(canonical, chromosome_names(fileset.variants))
    numbers = chromosome_numbers(fileset.variants)
    if fileset.human and (autosomes := autosomes_by_calls(everything, numbers, has_named_x)):
        report(
            log, f"By their calls, the chromosomes numbered 23 to {autosomes} are not a person's X, Y or MT."
        )
        return fileset.with_autosomes(autosomes)
    return fileset


def _list_variants(settings: Settings, fileset: Fileset, *, whole_file: bool, like_plink: bool) -> Listing:
    variants = fileset.variants
    wanted = ~listed_variants(settings.exclude, variants, "--exclude")
    if settings.chr:
        wanted &= select_chromosomes(variants, ",".join(settings.chr), fileset.autosomes)
    if settings.extract:
        wanted &= listed_variants(settings.extract, variants, "--extract")
    kinds = variants["KIND"].cat.codes.to_numpy()
    unusable = {
        Status.unplaced: kinds == Kind.unplaced,
        Status.y_or_mt: np.isin(kinds, [] if like_plink else [Kind.Y, Kind.MT]),
        Status.multiallelic: variants["MULTIALLELIC"].to_numpy() if like_plink else _are_unsplit(variants),
    }
    conditioned = conditioned_variants(settings.condition_list, variants)
    status = first_reason({Status.conditioned: conditioned, Status.excluded: ~wanted, **unusable})
    if Status.pruned not in status:
        raise InputError(
            f"No variant is left ({describe_left_out(status)}); check the chromosomes and ID lists."
        )
    if (status != Status.pruned).any():
        log.info("Not to be tested: %s.", describe_left_out(status))
    for_qc = first_reason({Status.conditioned: conditioned, **unusable}) if whole_file else status
    # Among equal positions the file's order stands, as it may be all that is known of the map.
    order = np.lexsort((variants["POS"].to_numpy(), variants["CODE"].to_numpy()))
    return Listing(
        place=order, status=status[order], candidates=np.flatnonzero(for_qc[order] == Status.pruned)
    )


def _are_unsplit(variants: pd.DataFrame) -> Array:
    """A .bim may list several ALT alleles, though its .bed cannot tell them apart."""
    unsplit = variants["MULTIALLELIC"].to_numpy().copy()
    unsplit[unsplit] = variants["ALT"][unsplit].str.contains(",").to_numpy(bool)
    return unsplit


def _candidates(fileset: Fileset, places: Array, chosen: Array, like_plink: bool) -> Candidates:
    variants = fileset.variants
    sequences = variants["CODE"].to_numpy()
    sites = Sites(
        sequence=sequences,
        position=variants["POS"].to_numpy(),
        kind=variants["KIND"].cat.codes.to_numpy(),
        on_scaffold=are_scaffolds(sequences),
    ).where(places)
    numbers, firsts = np.unique(sites.sequence, return_index=True)
    genotypes = fileset.as_stored(places, chosen)
    return Candidates(
        genotypes=genotypes.as_called() if like_plink else genotypes,
        sites=sites,
        sequence_names=dict(zip(numbers.tolist(), variants["CHROM"].iloc[places[firsts]], strict=True)),
        founder=fileset.samples.founder,
        human=fileset.human,
        haploid=fileset.haploid,
        like_plink=like_plink,
    )


def _with_conditioned(covariates: Covariates, fileset: Fileset, places: Array) -> Covariates:
    """A missing call stays missing: with the mean in its place, neighbours would take up the signal."""
    if not len(places):
        return covariates
    dosages = dosages_of(fileset.as_stored(places).read(slice(None)))
    return Covariates(
        [*covariates.names, *fileset.variants["ID"].iloc[places]], np.c_[covariates.values, dosages.T]
    )


def _report_missing_covariates(inputs: Inputs) -> None:
    missing = np.isnan(inputs.covariates.values[inputs.chosen])
    if lost := int(missing.any(axis=1).sum()):
        worst = inputs.covariates.names[missing.sum(axis=0).argmax()].partition("=")[0]
        lacking = counted(lost, "sample lacks", "samples lack")
        message = f"{lacking} a covariate, most often {worst}, and {'is' if lost == 1 else 'are'} not tested."
        report(log, message, warn=lost > _WORRYING_LOSS * len(missing))

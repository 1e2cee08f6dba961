"""All that the stages are given: the checked settings, and what the files hold."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from contra_cli.arrays import Array
from contra_cli.config import JOINT_SHARE, SPLITS, SPLITS_ALONE, Settings
from contra_cli.errors import InputError
from contra_cli.genotypes.fileset import Fileset
from contra_cli.gwas.cohort.candidates import Candidates
from contra_cli.gwas.cohort.kinship import SuppliedKinship
from contra_cli.gwas.cohort.pruning import Pruning
from contra_cli.gwas.cohort.variant_qc import Filters
from contra_cli.gwas.recipe import Recipe, is_published_recipe
from contra_cli.gwas.selection.overview import Listing
from contra_cli.inputs.genes import Genes, read_genes
from contra_cli.inputs.variants import chromosome_names
from contra_cli.observations import Covariates, Trait
from contra_cli.status import Status


@dataclass(frozen=True, eq=False)
class Inputs:
    settings: Settings
    fileset: Fileset
    listing: Listing
    candidates: Candidates
    covariates: Covariates
    kinship: SuppliedKinship | None
    traits: list[Trait] = field(default_factory=list)
    refused_traits: dict[str, InputError] = field(default_factory=dict)

    @property
    def chosen(self) -> Array:
        """The samples that --keep and --remove leave."""
        return self.candidates.genotypes.kept

    @property
    def wanted(self) -> Array:
        """The candidates that the user's lists leave to test."""
        return self.listing.status[self.listing.candidates] == Status.pruned

    @property
    def paths(self) -> list[Path]:
        return [*self.fileset.paths, *map(Path, self.settings.input_files)]

    @property
    def filters(self) -> Filters:
        return Filters(
            maf=self.settings.maf,
            geno=self.settings.geno,
            hwe=self.settings.hwe,
            min_info=self.settings.min_info,
        )

    @property
    def pruning(self) -> Pruning:
        return Pruning(*self.settings.window_size, step=self.settings.step, r2=self.settings.r2)

    @property
    def recipe(self) -> Recipe:
        settings = self.settings
        splits = settings.splits or (SPLITS if self.joint_share else SPLITS_ALONE)
        return Recipe(splits, settings.train_fraction, screen=settings.screen, seed=settings.seed)

    @property
    def joint_share(self) -> float:
        """Whoever asks for the paper's recipe, single SNPs or another statistic means that test alone."""
        settings = self.settings
        if settings.joint_share is not None:
            return settings.joint_share
        as_published = is_published_recipe(settings.splits, screen=settings.screen)
        is_special = as_published or settings.resolution == "snp" or settings.method != "contra"
        return 0.0 if is_special else JOINT_SHARE

    def read_genes(self) -> Genes | None:
        """On demand, as tasks have no use for them."""
        names = chromosome_names(self.fileset.variants)
        return read_genes(self.settings.genes, names, self.fileset.autosomes) if self.settings.genes else None

    def variants(self, candidates: Array | slice = slice(None)) -> pd.DataFrame:
        """These candidates' rows of the variant file."""
        return self.fileset.variants.iloc[self.candidates.genotypes.variants[candidates]]

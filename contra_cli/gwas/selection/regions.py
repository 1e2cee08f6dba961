"""The LD around the best loci, which regional plots show."""

import numpy as np

from contra_cli.genotypes.ld import sketch_r2
from contra_cli.gwas.conditionals.neighbourhoods import Genome
from contra_cli.gwas.selection.evidence import LocusEvidence, PartnerEvidence

REGIONS = 6
LEAST_R2 = 0.2
_LEAST_MARGIN = 250_000


def region_around(start: float, end: float) -> tuple[float, float]:
    margin = max(_LEAST_MARGIN, (end - start) / 2)
    return max(start - margin, 0), end + margin


def find_partners(loci: LocusEvidence, genome: Genome) -> PartnerEvidence:
    """Variants are numbered among the passed ones. LD is within ancestries, on a subsample."""
    sites = genome.passed.sites
    found = [PartnerEvidence.none()]
    for row in loci.listed()[:REGIONS]:
        lead, (low, high) = loci.lead[row], region_around(loci.start[row], loci.end[row])
        is_near = (
            (sites.sequence == sites.sequence[lead]) & (sites.position >= low) & (sites.position <= high)
        )
        variants = np.union1d(np.flatnonzero(is_near), lead)
        sketch = genome.sketcher.of_all(genome.passed.genotypes.take(variants))
        r2 = np.empty(len(variants))
        sketch_r2(sketch, int(variants.searchsorted(lead)), np.arange(len(variants)), r2)
        near = PartnerEvidence(
            np.full(len(r2), loci.number[row]), variants, r2.clip(max=1).astype(np.float32)
        )
        found.append(near.where(r2 >= LEAST_R2))
    return PartnerEvidence.joined(found)

"""GTF, GFF3 and BED files, as the spans of genes."""

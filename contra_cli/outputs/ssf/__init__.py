"""The scan in GWAS-SSF 1.1, the summary statistics format of the GWAS Catalog."""

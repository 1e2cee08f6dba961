# Written by contra-gwas. Rerun with: contra-gwas run --config THIS_FILE
bfile:
- s
one-is-case: false
maf: 0.01
geno: 0.1
mind: 0.1
window: 500kb
step: 1
r2: 0.2
fdr: 0.05
pcs: 2
resolution: locus
method: contra
correction: bh
splits: 2
train-fraction: 0.8
screen: true
seed: 1
out: o

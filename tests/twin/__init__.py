"""The default method of docs/method.md, written plainly in dense numpy. Start at `method.py` for CONTRA,
and at `joint.py` for the joint test.

Calls are arrays of (variants, samples), holding 0, 1, 2 or NaN. Every fit runs to convergence.
Left out: X, scaffolds, `--hwe`, conditionals on a subset, the bounds of loci,
the joint test of recessive effects,
and the caps that only large inputs reach (on markers, on a person's relatives and on a block's size).
"""

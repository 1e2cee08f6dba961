"""The default method of docs/method.md, written plainly in dense numpy. Start at `method.py`.

Calls are arrays of (variants, samples), holding 0, 1, 2 or NaN. Every fit runs to convergence.
Left out: X, scaffolds, `--hwe`, and the caps that only large inputs reach (on markers, on a
person's relatives and on a block's size).
"""

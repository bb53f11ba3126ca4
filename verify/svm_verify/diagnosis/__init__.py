"""Why a judgement failed: try known mistakes, and name the one that fits.

- Bias: negated, missing, averaged over the wrong rows, taken from a bounded vector or from signs,
  or outside its interval. A nu-SVC's margin.
- Kernel: γ as σ, halved, doubled, automatic, or the value that fits best; the distance not squared;
  the logistic function for tanh; another degree, coef0 or kernel; scaling; a dropped feature;
  features cast to integers.
- Settings: another C, ν or ε; weights ignored or swapped; dropped rows; a rescaled or whole
  target; mixed-up labels.
- Objective: a penalised or missing bias; a squared loss.
- Storage: swapped signs, shifted indices, too few digits, edited or dropped coefficients, or any
  beside the optimum's bias; memory that was never written.
- Outputs: the same mistakes made only when scoring; shifted columns; a wrong w; batches; the layout
  of class pairs.
- The solver, tried last: a wrong start, clipping, equality, order of rows, gradient or error
  cache; an early stop.
"""

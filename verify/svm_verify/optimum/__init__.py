"""The certified optimum at real size.

- `smo`: over-relaxed SMO on a Gram matrix finds out which β are free.
- `newton`: Newton steps on the free β land on the optimum to rounding. A row that meets its bound
  or starts to violate costs one Cholesky update.
- `gram`: the two take turns, by their measured progress and cost.
- `ascent`, `working_set`: past 600 rows, each round solves the free rows with a few hundred
  violators, and updates all residuals from kernel tiles. Rows that have settled are set aside.
- `binary`: early RBF rounds use float32 tiles, and so does a large last set, corrected in float64.
  The certificate uses float64, and if it fails the solver restarts from its residual.
- `standard_form`, `hessian`: two equalities fix each side's sum, so both methods work within a
  side. With no equality, one more β stands for the bias. A regression's two halves share their
  kernel values.
- `primal`, `primal_loops`: a linear kernel past a few hundred rows needs no Gram matrix. Rows with
  up to 2,048 features take Newton steps in the primal.
- `coordinates`: wide sparse rows take coordinate descent, and conjugate gradients once that slows.
- `many`, `lazy`: ten or more class pairs, of up to 3,000 rows each, are solved in compiled batches.
  RBF rows are computed as SMO needs them, and other kernels share one matrix of up to 5,792 rows.

The tiles come from `svm_verify.kernels`. Each is one matrix product, an exp and a sum, all in
cache, and entries far from the data's centre are recomputed from differences. For RBF with up to 72
features, or mostly zeros, the three are one compiled loop. `certify` and `audit` use that loop only
after half a billion kernel values, so that they need not wait for it to compile.
"""

// A plain SMO, for the manual's test to run on. GAMMA_FACTOR seeds a fault.
const factor = Number(process.env.GAMMA_FACTOR ?? 1);
const sum = (values) => values.reduce((a, b) => a + b, 0);

export function train({ kernel, C, gamma, degree, coef0, X, y, sample_weight, class_weight }) {
  const dot = (z, j) => sum(z.map((v, k) => v * X[j][k]));
  const k = {
    linear: dot,
    rbf: (z, j) => Math.exp(-factor * gamma * sum(z.map((v, k) => (v - X[j][k]) ** 2))),
    poly: (z, j) => (factor * gamma * dot(z, j) + coef0) ** degree,
    sigmoid: (z, j) => Math.tanh(factor * gamma * dot(z, j) + coef0),
    precomputed: (z, j) => z[j],
  }[kernel];
  const rows = [...y.keys()];
  const K = X.map((x) => rows.map((j) => k(x, j)));
  const box = rows.map((i) => C * (sample_weight?.[i] ?? 1) * (class_weight?.[+(y[i] > 0)] ?? 1));
  const lo = rows.map((i) => (y[i] < 0 ? -box[i] : 0));
  const hi = rows.map((i) => (y[i] > 0 ? box[i] : 0));
  const [beta, r] = [y.map(() => 0), [...y]];
  for (;;) {
    const i = rows.filter((i) => beta[i] < hi[i]).reduce((a, b) => (r[b] > r[a] ? b : a));
    const j = rows.filter((j) => beta[j] > lo[j]).reduce((a, b) => (r[b] < r[a] ? b : a));
    if (r[i] - r[j] <= 1e-3) {
      const bias = (r[i] + r[j]) / 2;
      return { bias, score: (z) => bias + sum(rows.map((j) => beta[j] * k(z, j))) };
    }
    const eta = Math.max(K[i][i] + K[j][j] - 2 * K[i][j], 1e-12);
    const t = Math.min((r[i] - r[j]) / eta, hi[i] - beta[i], beta[j] - lo[j]);
    beta[i] += t;
    beta[j] -= t;
    for (const m of rows) r[m] -= t * (K[m][i] - K[m][j]);
  }
}

// npm's ml-svm as an svm-verify target, installed in the current folder or globally.
const path = require("node:path");
const readline = require("node:readline");

const paths = [process.cwd(), path.resolve(process.execPath, "../../lib")];
const load = (name) => require(require.resolve(name, { paths }));
const SVM = load("ml-svm");

const kernelOptions = {
  linear: () => ({}),
  rbf: (task) => ({ sigma: Math.sqrt(1 / (2 * task.gamma)) }),
  poly: (task) => ({ scale: task.gamma, degree: task.degree, constant: task.coef0 }),
  sigmoid: (task) => ({ alpha: task.gamma, constant: task.coef0 }),
};

function describe() {
  const { version } = load("ml-svm/package.json");
  return { protocol: 1, kernels: Object.keys(kernelOptions), version };
}

// Math.random takes no seed, so this is the Park-Miller generator.
function seeded(seed) {
  let state = (seed % 2147483646) + 1;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

function train({ task, probes, seed, tol }) {
  const svm = new SVM({
    C: task.C,
    kernel: task.kernel,
    kernelOptions: kernelOptions[task.kernel](task),
    tol,
    whitening: false,
    random: seeded(seed),
  });
  svm.train(task.X, task.y);
  const alpha = task.y.map(() => 0);
  svm.supportVectors().forEach((row, s) => (alpha[row] = svm.alphas[s]));
  return { alpha, bias: svm.b, scores: svm.margin(probes), labels: svm.predict(probes) };
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const request = JSON.parse(line);
  let reply;
  try {
    reply = request.ask === "describe" ? describe() : train(request);
  } catch (error) {
    reply = { error: error.message };
  }
  console.log(JSON.stringify({ id: request.id, ...reply }));
});

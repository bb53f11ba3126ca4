# R's kernlab::ksvm as an svm-verify target.
library(kernlab)
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
source(file.path(dirname(gsub("~+~", " ", script, fixed = TRUE)), "serve.R"))

kernels <- list(
  linear = function(task) vanilladot(),
  rbf = function(task) rbfdot(sigma = task$gamma),
  poly = function(task) polydot(degree = task$degree, scale = task$gamma, offset = task$coef0),
  sigmoid = function(task) tanhdot(scale = task$gamma, offset = task$coef0)
)
own_types <- setNames(c("C-svc", "nu-svc", "eps-svr", "nu-svr", "one-svc"), types)

train <- function(request) {
  task <- request$task
  model <- do.call(ksvm, c(
    list(task$X, targets_of(task), type = own_types[[type_of(task)]], scaled = FALSE),
    list(kernel = kernels[[task$kernel]](task), class.weights = class_weights_of(task), tol = request$tol),
    task[intersect(names(task), c("C", "nu", "epsilon"))]
  ))
  output <- if (regresses(task)) "response" else "decision"
  # A classifier's f = sum - b is positive for the second level.
  c(
    list(support = unlist(alphaindex(model)) - 1, coef = c(unlist(coef(model))), bias = -b(model)),
    list(labels = labels_of(task, predict(model, request$probes))),
    scores_of(request, function(Z) c(predict(model, Z, type = output)))
  )
}

serve(list(types = types, kernels = names(kernels), class_weight = TRUE, version = packageDescription("kernlab")$Version), train)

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

train <- function(request) {
  task <- request$task
  model <- ksvm(
    task$X, factor(task$y),
    type = "C-svc", kernel = kernels[[task$kernel]](task), C = task$C, scaled = FALSE,
    class.weights = class_weights_of(task), tol = request$tol
  )
  # f = sum - b is positive for the second level.
  c(
    list(support = alphaindex(model)[[1]] - 1, coef = coef(model)[[1]], bias = -b(model)),
    list(labels = as.numeric(as.character(predict(model, request$probes)))),
    scores_of(request, function(Z) c(predict(model, Z, type = "decision")))
  )
}

serve(list(kernels = names(kernels), class_weight = TRUE, version = packageDescription("kernlab")$Version), train)

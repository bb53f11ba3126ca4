# R's e1071::svm as an svm-verify target.
library(e1071)
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
source(file.path(dirname(gsub("~+~", " ", script, fixed = TRUE)), "serve.R"))

kernels <- c(linear = "linear", rbf = "radial", poly = "polynomial", sigmoid = "sigmoid")
own_types <- setNames(
  c("C-classification", "nu-classification", "eps-regression", "nu-regression", "one-classification"), types
)

train <- function(request) {
  task <- request$task
  if (!is.null(task$class_weight) && type_of(task) != "c-svc") {
    return(list(unsupported = "LIBSVM has class weights for C-SVC only"))
  }
  model <- do.call(svm, c(
    list(task$X, targets_of(task), type = own_types[[type_of(task)]], kernel = kernels[[task$kernel]]),
    list(scale = FALSE), cost = task[["C"]],
    list(class.weights = class_weights_of(task), tolerance = request$tol),
    task[intersect(names(task), c("gamma", "degree", "coef0", "nu", "epsilon"))]
  ))
  # A classifier's f = sum - rho is positive for the first label that it met.
  sign <- if (classifies(task)) as.numeric(model$levels[model$labels[1]]) else 1
  score <- function(Z) {
    predicted <- predict(model, Z, decision.values = TRUE)
    unname(sign * c(if (regresses(task)) predicted else attr(predicted, "decision.values")))
  }
  c(
    list(support = model$index - 1, coef = sign * c(model$coefs), bias = -sign * model$rho),
    list(labels = labels_of(task, predict(model, request$probes))),
    scores_of(request, score)
  )
}

serve(list(types = types, kernels = names(kernels), class_weight = TRUE, version = packageDescription("e1071")$Version), train)

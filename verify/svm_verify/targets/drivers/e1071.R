# R's e1071::svm as an svm-verify target.
library(e1071)
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
source(file.path(dirname(gsub("~+~", " ", script, fixed = TRUE)), "serve.R"))

kernels <- c(linear = "linear", rbf = "radial", poly = "polynomial", sigmoid = "sigmoid")

train <- function(request) {
  task <- request$task
  model <- do.call(svm, c(
    list(task$X, factor(task$y), kernel = kernels[[task$kernel]], cost = task$C, scale = FALSE),
    list(class.weights = class_weights_of(task), tolerance = request$tol),
    task[intersect(names(task), c("gamma", "degree", "coef0"))]
  ))
  # f = sum - rho is positive for the first label that it met.
  sign <- as.numeric(model$levels[model$labels[1]])
  score <- function(Z) sign * c(attr(predict(model, Z, decision.values = TRUE), "decision.values"))
  c(
    list(support = model$index - 1, coef = sign * c(model$coefs), bias = -sign * model$rho),
    list(labels = as.numeric(as.character(predict(model, request$probes)))),
    scores_of(request, score)
  )
}

serve(list(kernels = names(kernels), class_weight = TRUE, version = packageDescription("e1071")$Version), train)

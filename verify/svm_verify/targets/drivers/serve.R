# The svm-verify protocol in R. `train` takes a request and returns the reply as a list.
serve <- function(description, train) {
  input <- file("stdin", "r")
  while (length(line <- readLines(input, n = 1)) > 0) {
    request <- jsonlite::fromJSON(line)
    reply <- if (request$ask == "describe") {
      c(list(protocol = 1), description)
    } else {
      set.seed(request$seed)
      tryCatch(train(request), error = function(e) list(error = conditionMessage(e)))
    }
    # By default jsonlite would round to four decimals.
    text <- jsonlite::toJSON(c(list(id = request$id), Filter(Negate(is.null), reply)), auto_unbox = TRUE, digits = I(17))
    cat(text, "\n", sep = "")
    flush(stdout())
  }
}

# The scores of the probes in one batch, and of the first few one at a time.
scores_of <- function(request, score) {
  alone <- function(i) score(request$probes[i, , drop = FALSE])
  list(scores = score(request$probes), row_scores = lapply(seq_len(request$single_rows), alone))
}

types <- c("c-svc", "nu-svc", "epsilon-svr", "nu-svr", "one-class")
type_of <- function(task) if (is.null(task$type)) "c-svc" else task$type
classifies <- function(task) endsWith(type_of(task), "svc")
regresses <- function(task) endsWith(type_of(task), "svr")
targets_of <- function(task) if (classifies(task)) factor(task$y) else task[["y"]]

# Predictions as numbers. Those of a one-class model are TRUE for an inlier.
labels_of <- function(task, predicted) {
  if (classifies(task)) as.numeric(as.character(predicted)) else if (!regresses(task)) 2 * c(predicted) - 1
}

class_weights_of <- function(task) {
  if (!is.null(task$class_weight)) setNames(task$class_weight, c(-1, 1))
}

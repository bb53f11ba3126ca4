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
    text <- jsonlite::toJSON(c(list(id = request$id), reply), auto_unbox = TRUE, digits = I(17))
    cat(text, "\n", sep = "")
    flush(stdout())
  }
}

# The scores of the probes in one batch, and of the first few one at a time.
scores_of <- function(request, score) {
  alone <- function(i) score(request$probes[i, , drop = FALSE])
  list(scores = score(request$probes), row_scores = lapply(seq_len(request$single_rows), alone))
}

class_weights_of <- function(task) {
  if (!is.null(task$class_weight)) setNames(task$class_weight, c(-1, 1))
}

# Compare a lasso that is trained in R with a forest that is trained by the service, on the same splits.
# Rscript examples/glmnet.R [URL]. Where the service has keys, set DOUBLELOOP_API_KEY.
library(httr2)

url <- c(commandArgs(trailingOnly = TRUE), "http://127.0.0.1:8000")[1]
key <- Sys.getenv("DOUBLELOOP_API_KEY")

api <- function(...) {
  req <- request(url) |>
    req_url_path_append("v1", ...) |>
    req_error(body = function(response) resp_body_json(response, check_type = FALSE)$detail)
  if (nzchar(key)) req_auth_bearer_token(req, key) else req
}
answer_to <- function(req) resp_body_json(req_perform(req))
as_csv <- function(frame) {
  write.csv(frame, file <- tempfile(fileext = ".csv"), row.names = FALSE)
  file
}

# Diabetes among Pima women, from the package MASS.
women <- rbind(MASS::Pima.tr, MASS::Pima.te)
rownames(women) <- women$id <- sprintf("W%03d", seq_len(nrow(women)))
invisible(api("datasets") |>
  req_body_multipart(file = curl::form_file(as_csv(women)), name = "pima women", target = "type", sample_id = "id") |>
  answer_to())

experiment <- api("experiments") |>
  req_body_json(list(
    name = "glmnet and a forest",
    datasets = list("pima women"),
    methods = list(list(name = "glmnet", estimator = "external"), list(name = "forest", estimator = "random_forest")),
    metrics = list("roc_auc", "brier_score")
  )) |>
  answer_to()
route <- function(...) api("experiments", experiment$id, ...)

splits <- route("splits") |>
  req_url_query(layout = "long", inner = "false", format = "csv") |>
  req_perform() |>
  resp_body_string() |>
  read.csv(text = _)

# The penalty is tuned on the training rows alone, as the service would do it.
set.seed(1)
x <- as.matrix(women[setdiff(names(women), c("type", "id"))])
predictions <- do.call(rbind, lapply(split(splits, splits$split), function(rows) {
  train <- rows$sample_id[rows$role == "train"]
  test <- rows$sample_id[rows$role == "test"]
  model <- glmnet::cv.glmnet(x[train, ], women[train, "type"], family = "binomial", nfolds = 5)
  risk <- predict(model, x[test, ], s = "lambda.min", type = "response")[, 1]
  data.frame(split = rows$split[1], sample_id = test, scores.Yes = risk)
}))

invisible(route("predictions") |>
  req_url_query(method = "glmnet") |>
  req_body_file(as_csv(predictions), type = "text/csv") |>
  req_method("PUT") |>
  answer_to())

invisible(route() |> req_url_query(wait = 300) |> answer_to())
cat(strwrap(answer_to(route("answer"))$items[[1]]$verdict), sep = "\n")

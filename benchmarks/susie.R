# susieR on each region of a folder: Rscript susie.R FOLDER SAMPLES
# K.in holds y'y, X'y and X'X as doubles. K.out gets each variant's PIP and set.
arguments <- commandArgs(trailingOnly = TRUE)
for (path in Sys.glob(file.path(arguments[1], "*.in"))) {
  values <- readBin(path, "double", file.size(path) / 8)
  m <- floor(sqrt(length(values)))
  fit <- susieR::susie_suff_stat(
    XtX = matrix(tail(values, m * m), m), Xty = values[1 + seq_len(m)], yty = values[1],
    n = as.integer(arguments[2]), L = 10
  )
  set <- rep(NA, m)
  for (k in seq_along(fit$sets$cs)) set[fit$sets$cs[[k]]] <- k
  write.table(data.frame(PIP = fit$pip, SET = set), sub("in$", "out", path), sep = "\t", row.names = FALSE)
}

# Rscript caret.R TABLE METHOD: the seconds that caret's search takes. TABLE has y, fold and the predictors.
suppressMessages({library(caret); library(glmnet); library(randomForest)})
arguments <- commandArgs(TRUE)
table <- read.csv(arguments[1])
x <- table[setdiff(names(table), c("y", "fold"))]
y <- factor(table$y, labels = c("no", "yes"))
control <- trainControl("cv", index = lapply(unique(table$fold), function(fold) which(table$fold != fold)))
length <- if (arguments[2] == "rf") ncol(x) else 15
invisible(getModelInfo(arguments[2]))
invisible(capture.output(took <- system.time(train(x, y, arguments[2], trControl = control, tuneLength = length))))
cat(took[["elapsed"]])
